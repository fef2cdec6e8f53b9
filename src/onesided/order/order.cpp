#include "onesided/order/order.hpp"

#include <algorithm>

namespace sidewire {

void Order::before_message(Device::Guard& guard, TargetState& state) {
    wait_until(device_, guard, state.dependency, [&] {
        return !needs_gates(state) || state.stream.try_gates(targets_.engine().fences_left());
    });
}

void Order::before_bypass(Device::Guard& guard, TargetState& state) {
    before_message(guard, state);
    await_answer(guard, {&state, state.stream.horizon(state)});
}

bool Order::all_applied(int rank) {
    const TargetState* state = targets_.state_if_any(rank);
    if (state == nullptr) return true;
    const Device::Guard guard = device_.lock();
    return state->stream.outbox().answered() >= state->last_issued && !Rdma::in_flight(*state);
}

void Order::await_copies(Device::Guard& guard, TargetState& state) {
    wait_until(device_, guard, state.dependency, [&] { return Rdma::try_finish(state); });
}

// Only the answer tells whether a target that checks ranges itself took an operation.
Order::Pending Order::demand(Device::Guard& guard, TargetState& state, Completion completion) {
    before_notice(guard, state);
    const PacketNumber packet =
        completion == Completion::local && !state.unchecked ? state.last_fetch : state.last_issued;
    state.stream.outbox().poll_answer(packet);
    state.stream.outbox().push();
    return {&state, packet};
}

void Order::await_answer(Device::Guard& guard, Pending pending) {
    TargetState& state = *pending.first;
    Outbox& outbox = state.stream.outbox();
    wait_until(device_, guard, state.dependency, [&] { return outbox.poll_answer(pending.second); });
    if (state.stream.take_refusal()) [[unlikely]] {
        targets_.failure.note(refusal(state));
        device_.failure_detector().require_all_alive(targets_.team());
    }
}

void Order::complete(Device::Guard& guard, TargetState& state, Completion completion) {
    await_answer(guard, demand(guard, state, completion));
}

void Order::complete(TargetState& state, Completion completion) {
    Device::Guard guard = device_.lock();
    complete(guard, state, completion);
}

// It starts at all targets before it waits for any, and works on a copy, as other threads change the list
// meanwhile.
void Order::complete_all(Completion completion) {
    Device::Guard guard = device_.lock();
    std::vector<Pending> all = std::move(spare_);
    all.clear();
    for (TargetState* state : active_) all.emplace_back(state, 0);
    for (Pending& pending : all) pending = demand(guard, *pending.first, completion);
    for (const Pending& pending : all) await_answer(guard, pending);
    spare_ = std::move(all);
    review_work();
}

void Order::review_work() {
    bool local = false;
    std::erase_if(active_, [&](TargetState* state) {
        const Outbox& outbox = state->stream.outbox();
        const bool fetching = Rdma::in_flight(*state) || outbox.answered() < state->last_fetch;
        local |= fetching || outbox.sent() < state->last_issued;
        state->listed = fetching || std::max(outbox.answered(), state->last_fenced) < state->last_issued;
        return !state->listed;
    });
    has_work_[static_cast<std::size_t>(Completion::local)].store(local, std::memory_order_relaxed);
    has_work_[static_cast<std::size_t>(Completion::remote)].store(!active_.empty(),
                                                                  std::memory_order_relaxed);
}

// No other thread may use the window during a fence, so the list stays as it is.
void Order::complete_for_fence(bool for_loads) {
    if (!has_work(for_loads ? Completion::remote : Completion::local)) return;
    const bool pointers = windows_with_pointers_.load(std::memory_order_relaxed) > 0;
    const auto answered = [&](const TargetState& state) {
        return state.stream.outbox().poll_answer(for_loads && (pointers || state.mapped) ? state.last_issued
                                                                                         : state.last_fetch);
    };
    Device::Guard guard = device_.lock();
    for (const TargetState* state : active_) answered(*state);
    for (const TargetState* state : active_)
        wait_until(device_, guard, {&targets_.team(), state->dependency.rank, true},
                   [&] { return answered(*state); });
}

void Order::drain() {
    if (!targets_.has_states()) return;
    Device::Guard guard = device_.lock();
    for (const auto& state : targets_.states()) state->stream.outbox().poll_answer(state->last_issued);
    for (const auto& state : targets_.states()) await_answer(guard, {state.get(), state->last_issued});
}

void Order::throw_failure() {
    const Device::Guard guard = device_.lock();
    if (const std::optional<Error> error = targets_.failure.take()) throw Error(*error);
}

}  // namespace sidewire
