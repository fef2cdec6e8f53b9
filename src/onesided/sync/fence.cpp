#include "onesided/sync/fence.hpp"

namespace sidewire {
namespace {

// A few ranks on one node all signal each other at once: where they share cores, each round of a barrier
// would cost a switch between processes.
constexpr int most_in_one_round = 8;

}  // namespace

FenceStyle Fence::style_needed(bool shared_window) const {
    // A shared window has no gates, and what UCX has queued moves only while something polls.
    const bool remote = targets_.team().has_remote();
    if (shared_window || (remote && !device_.is_attended())) return FenceStyle::flushed;
    // Two threads' fences could each wait at the other's gate.
    if (targets_.size() > 2) return device_.host().threads ? FenceStyle::flushed : FenceStyle::gated;
    return remote && !device_.host().threads ? FenceStyle::gated : FenceStyle::plain;
}

void Fence::use(FenceStyle style) {
    style_ = style;
    key_ = static_cast<std::uint64_t>(targets_.team().process(0).id) +
           (static_cast<std::uint64_t>(targets_.id_at(0)) << 32);
}

// A notice takes the steps that add up to its distance, shortest first.
void Fence::pass_notices_on(int round, int rank) {
    const int step = 1 << round;
    passed_on_.clear();
    Device::Guard guard = device_.lock();
    std::erase_if(notices(), [&](wire::Notice notice) {
        if ((notice.left & step) != 0) passed_on_.push_back({notice.distance, notice.left - step});
        return (notice.left & step) != 0;
    });
    if (passed_on_.empty()) return;
    guard.unlock();
    TargetState& state = targets_.state(rank);
    guard.lock();
    const wire::Message message =
        wire::control(wire::Kind::notices, state.window, static_cast<int>(barriers_ % 2));
    ByteView rest = std::as_bytes(std::span(passed_on_));
    wait_until(device_, guard, state.dependency, [&] { return state.stream.try_in_parts(message, rest); });
    // Keeps a signal through shared memory from overtaking them.
    if (state.stream.is_shared()) state.last_issued = state.stream.outbox().newest();
}

// The caller has counted it in barriers_.
void Fence::barrier() {
    const Team& team = targets_.team();
    const int ranks = targets_.size();
    const Dissemination pattern{team.rank(), ranks};
    if (ranks == 1) return device_.host_progress().poll();
    if (ranks > 2 && ranks <= most_in_one_round && !team.has_remote()) {
        // A rank may be one barrier ahead of another, so two counters take turns.
        const int index = Signals::round(static_cast<int>(barriers_ % 2));
        for (int step = 1; step < ranks; ++step) signaller_.signal((pattern.rank + step) % ranks, index);
        device_.host_progress().poll();
        return signaller_.await(index, arrivals_[barriers_ % 2] += ranks - 1, {&team, any_rank, true});
    }
    for (int round = 0; round < pattern.rounds(); ++round) {
        if (style_ == FenceStyle::gated && team.has_remote()) pass_notices_on(round, pattern.to(round));
        signaller_.signal(pattern.to(round), Signals::round(round));
        // Polling the host costs least here, while the signal is on its way.
        if (round == 0) device_.host_progress().poll();
        signaller_.await(Signals::round(round), barriers_, {&team, pattern.from(round), true});
    }
}

void Fence::await_remote_origins() {
    const int ranks = targets_.size();
    origins_.clear();
    {
        const Device::Guard guard = device_.lock();
        for (const wire::Notice notice : notices())
            origins_.push_back((targets_.team().rank() + ranks - notice.distance) % ranks);
        notices().clear();
    }
    signaller_.await(Signals::epoch_ends(), epoch_ends_ += origins_.size(),
                     {&targets_.team(), any_rank, true, &origins_});
}

// Holds back the next epoch's operations, sends this one's, and lists a notice for each remote target.
void Fence::enter(wire::Fence fence) {
    const int ranks = targets_.size();
    const int own = targets_.team().rank();
    Device::Guard guard = device_.lock();
    targets_.exposure.control->fence.store(fence, std::memory_order_relaxed);
    if (targets_.team().has_remote()) targets_.engine().server().close_gate(fence);
    for (TargetState* state : order_.active()) {
        Stream& stream = state->stream;
        order_.before_notice(guard, *state);
        const PacketNumber fenced = std::exchange(state->last_fenced, state->last_issued);
        if (state->last_issued <= std::max(stream.outbox().answered(), fenced)) continue;
        const int distance = (state->dependency.rank + ranks - own) % ranks;
        if (!stream.is_shared()) {
            notices().push_back({distance, distance});
            const wire::Message end = wire::control(wire::Kind::signal, state->window, Signals::epoch_ends());
            wait_until(device_, guard, state->dependency, [&] { return stream.try_control(end); });
        }
        // The packet to the next rank stays open for the barrier's first signal.
        if (distance != 1) stream.outbox().push();
    }
}

void Fence::leave(wire::Fence fence) {
    const Device::Guard guard = device_.lock();
    device_.node().serve_backlog();
    targets_.exposure.control->fence.store({}, std::memory_order_release);
    if (!targets_.team().has_remote()) return;
    targets_.engine().server().open_gate();
    device_.network().resume();
    targets_.engine().fences_left().add(targets_.team(), targets_.id(), fence);
}

void Fence::gated_fence() {
    const auto fence = static_cast<wire::Fence>(key_ + barriers_);
    try {
        enter(fence);
        barrier();
        if (targets_.team().has_remote()) await_remote_origins();
        order_.complete_for_fence(false);
    } catch (...) {
        leave(fence);
        throw;
    }
    leave(fence);
    for (const int rank : targets_.mapped_ranks) {
        const Control& control = *targets_[rank].control;
        wait_until(device_, {&targets_.team(), rank, true},
                   [&] { return control.fence.load(std::memory_order_acquire) != fence; });
    }
}

void Fence::announce_sends() {
    const std::uint64_t sends = host_sends();
    if (sends != own_sends_)
        sends_on_node().fetch_add(sends - std::exchange(own_sends_, sends), std::memory_order_relaxed);
}

// A host's own fence follows the messages that were sent before it, and programs probe for those afterwards.
void Fence::take_in_messages() {
    const std::uint32_t sends = sends_on_node().load(std::memory_order_relaxed);
    const std::uint32_t before = std::exchange(sends_seen_[barriers_ % 2], sends);
    if (sends != before) device_.host_progress().take_in(sends - before);
}

void Fence::fence(bool epoch_follows) {
    using Kind = AccessEpochs::Kind;
    if (epochs_.kind() == Kind::fence_in_use) epochs_.enter(Kind::fenced);
    epochs_.require_none("fence");
    device_.serve_if_asked();
    ++barriers_;
    announce_sends();
    if (style_ == FenceStyle::gated) {
        gated_fence();
    } else {
        if (style_ == FenceStyle::plain)
            order_.complete_for_fence(true);
        else if (order_.has_work(Completion::remote))
            order_.complete_all(Completion::remote);
        barrier();
    }
    epochs_.enter(epoch_follows ? Kind::fenced : Kind::none);
    if (order_.has_work(Completion::local)) order_.complete_all(Completion::local);
    order_.report_failure();
    take_in_messages();
}

void Fence::synchronise() {
    ++barriers_;
    barrier();
}

}  // namespace sidewire
