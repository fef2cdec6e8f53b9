// Fence, and the barrier within it.
//
// In a gated fence, an origin does not wait for its operations to be acknowledged;
// the target makes sure that it has them all:
// - what neighbours have sent lies in its rings once the barrier is over;
// - a remote origin follows its operations with a signal, and the barrier's own messages carry a notice
//   that tells the target to wait for that signal.
// So a rank may leave while a remote one is still waiting, and its next operations there must not overtake
// the missing ones. They are sent behind a gate, at which the target holds them until it has left too. Loads
// and stores pass no gate, so a rank does wait for its neighbours to leave.
//
// A get may bring its result into a window, so it must be over before the next epoch is let in.

#include "onesided/window.hpp"

namespace sidewire {
namespace {

// A few ranks on one node all signal each other at once: where they share cores, each round of a barrier
// would cost a switch between processes.
constexpr int most_in_one_round = 8;

}  // namespace

// A notice takes the steps that add up to its distance, shortest first.
void Window::pass_notices_on(int round, int rank) {
    const int parity = static_cast<int>(barriers_ % 2);
    const int step = 1 << round;
    passed_on_.clear();
    {
        const Device::Guard guard = device_.lock();
        std::erase_if(exposure_.notices[parity], [&](wire::Notice notice) {
            if ((notice.left & step) != 0) passed_on_.push_back({notice.distance, notice.left - step});
            return (notice.left & step) != 0;
        });
    }
    if (!passed_on_.empty()) messenger_.pass_on(remote(rank), parity, passed_on_);
}

// The caller has counted it in barriers_.
void Window::barrier() {
    const Dissemination pattern{team_->rank(), ranks_};
    if (ranks_ > 2 && ranks_ <= most_in_one_round && !team_->has_remote()) {
        // A rank may be one barrier ahead of another, so two counters take turns.
        const int index = Signals::round(static_cast<int>(barriers_ % 2));
        for (int step = 1; step < ranks_; ++step) signal((pattern.rank + step) % ranks_, index);
        return await(index, arrivals_[barriers_ % 2] += ranks_ - 1, {team_.get(), any_rank, true});
    }
    for (int round = 0; round < pattern.rounds(); ++round) {
        if (fence_style_ == FenceStyle::gated && team_->has_remote())
            pass_notices_on(round, pattern.to(round));
        signal(pattern.to(round), Signals::round(round));
        await(Signals::round(round), barriers_, {team_.get(), pattern.from(round), true});
    }
}

void Window::await_remote_origins() {
    origins_.clear();
    {
        const Device::Guard guard = device_.lock();
        std::vector<wire::Notice>& notices = exposure_.notices[barriers_ % 2];
        for (const wire::Notice notice : notices)
            origins_.push_back((team_->rank() + ranks_ - notice.distance) % ranks_);
        notices.clear();
    }
    await(Signals::epoch_ends(), epoch_ends_ += origins_.size(), {team_.get(), any_rank, true, &origins_});
}

void Window::gated_fence() {
    const std::uint64_t number = fence_key_ + barriers_;
    const auto fence = static_cast<wire::Fence>(number);
    try {
        messenger_.enter_fence(*team_, fence, (team_->rank() + 1) % ranks_, exposure_.notices[barriers_ % 2]);
        barrier();
        if (team_->has_remote()) await_remote_origins();
        if (messenger_.has_work(Completion::local)) messenger_.await_answers(*team_, &Route::last_fetch);
    } catch (...) {
        messenger_.leave_fence(*team_, fence);
        throw;
    }
    messenger_.leave_fence(*team_, fence);
    for (const int rank : neighbours_) {
        const Mailbox& mailbox = team_->peer(rank).neighbour->mailbox();
        wait_until(device_, {team_.get(), rank, true},
                   [&] { return mailbox.fence.load(std::memory_order_acquire) != number; });
    }
}

// Even at the only other rank, a direct access in the next epoch could overtake a detour, and a load through
// a shared window any message.
void Window::answered_fence() {
    const bool exposed =
        detoured_.load(std::memory_order_relaxed) || shared_windows_.load(std::memory_order_relaxed) > 0;
    detoured_.store(false, std::memory_order_relaxed);
    if (fence_style_ == FenceStyle::flushed && messenger_.has_work(Completion::remote))
        messenger_.flush_all(Completion::remote);
    else if (messenger_.has_work(exposed ? Completion::remote : Completion::local))
        messenger_.await_answers(*team_, exposed ? &Route::last_issued : &Route::last_fetch);
    barrier();
}

void Window::fence(bool epoch_follows) {
    if (epoch() == Epoch::fence_in_use) enter(Epoch::fenced);
    require_no_access_epoch("fence");
    if (device_.node().mailbox().asked_to_serve.load(std::memory_order_relaxed)) device_.start_serving();
    
    ++barriers_;
    if (fence_style_ == FenceStyle::gated)
        gated_fence();
    else
        answered_fence();
    enter(epoch_follows ? Epoch::fenced : Epoch::none);
    end_active_epoch();
    device_.host_progress().drain();
}

void Window::close() {
    require_no_access_epoch("free the window");
    if (posted_) fail(ErrorClass::rma_sync, "cannot free the window before MPI_Win_wait");
    messenger_.drain();
    ++barriers_;
    barrier();
    device_.host_progress().drain();
}

}  // namespace sidewire
