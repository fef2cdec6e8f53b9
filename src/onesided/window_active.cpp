// Active-target synchronisation: fence, and post, start, complete and wait.

#include "onesided/window.hpp"

namespace sidewire {
namespace {

// A few ranks on one node all signal each other at once: where they share cores, each round of a barrier
// would cost a switch between processes.
constexpr int most_in_one_round = 8;

}  // namespace

// A fence may end an epoch without opening one, which shows only in what comes next.
void Window::begin_fence_epoch(int rank) {
    if (epoch() == Epoch::none) fail(ErrorClass::rma_sync, "no access epoch is open to rank ", rank);
    enter(Epoch::fence_in_use);
}

void Window::require_no_access_epoch(const char* call) {
    if (epoch() == Epoch::fence_in_use)
        fail(ErrorClass::rma_sync, "cannot ", call, " before a fence has ended the epoch");
    if (started_) fail(ErrorClass::rma_sync, "cannot ", call, " before MPI_Win_complete");
    if (locked_all() || locks_held_.load(std::memory_order_relaxed) > 0)
        fail(ErrorClass::rma_sync, "cannot ", call, " while holding a lock");
}

// The signal arrives after our operations at that rank have been applied.
void Window::signal(int rank, int index) {
    Target& to = targets_[rank];
    Remote* earlier = to.remote.load(std::memory_order_acquire);
    if (to.control != nullptr && (earlier == nullptr || messenger_.all_applied(*earlier)))
        to.control->signal(to.striping, index).fetch_add(1, std::memory_order_release);
    else
        messenger_.signal(remote(rank), index);
}

bool Window::reached(int index, std::uint32_t count) {
    const std::uint32_t now =
        exposure_.control->signal(exposure_.striping, index).load(std::memory_order_acquire);
    return static_cast<std::int32_t>(now - count) >= 0;
}

void Window::await(int index, std::uint32_t count, const Vigil& vigil) {
    wait_until(device_, vigil, [&] { return reached(index, count); });
}

void Window::barrier() {
    const Dissemination pattern{team_->rank(), ranks_};
    ++barriers_;
    if (ranks_ > 2 && ranks_ <= most_in_one_round && !team_->has_remote()) {
        // A rank may be one barrier ahead of another, so two counters take turns.
        const int index = Signals::round(static_cast<int>(barriers_ % 2));
        for (int step = 1; step < ranks_; ++step) signal((pattern.rank + step) % ranks_, index);
        return await(index, arrivals_[barriers_ % 2] += ranks_ - 1, {team_.get(), any_rank, true});
    }
    for (int round = 0; round < pattern.rounds(); ++round) {
        signal(pattern.to(round), Signals::round(round));
        await(Signals::round(round), barriers_, {team_.get(), pattern.from(round), true});
    }
}

void Window::end_active_epoch() {
    if (messenger_.has_work(Completion::local)) messenger_.flush_all(Completion::local);
    messenger_.report_failure();
}

void Window::fence(bool epoch_follows) {
    if (epoch() == Epoch::fence_in_use) enter(Epoch::fenced);
    require_no_access_epoch("fence");
    // With two ranks the signal follows the operations to the only rank that could see them. With
    // more, a third could overtake them, as could a load from a shared window.
    const bool signal_suffices = ranks_ == 2 && spec_.flavour != Flavour::shared;
    if (!signal_suffices && messenger_.has_work(Completion::remote)) messenger_.flush_all(Completion::remote);
    barrier();
    enter(epoch_follows ? Epoch::fenced : Epoch::none);
    end_active_epoch();
}

void Window::post(std::span<const int> origins, bool checked) {
    if (posted_) fail(ErrorClass::rma_sync, "cannot post again before MPI_Win_wait");
    posted_ = true;
    post_lookout_ = {};
    post_group_.assign(origins.begin(), origins.end());
    completes_expected_ += origins.size();
    if (!checked) return;
    for (const int rank : origins) signal(rank, exposure_.signals.post(team_->rank()));
}

void Window::start(std::span<const int> targets, bool checked) {
    require_no_access_epoch("start");
    enter(Epoch::none);
    started_ = true;
    start_group_.assign(targets.begin(), targets.end());
    for (const int rank : targets) {
        Target& to = targets_[rank];
        if (checked) await(exposure_.signals.post(rank), ++to.posts_used, {team_.get(), rank, true});
        to.epoch.store(TargetEpoch::started, std::memory_order_relaxed);
    }
}

void Window::complete() {
    if (!started_) fail(ErrorClass::rma_sync, "cannot complete without MPI_Win_start");
    started_ = false;
    for (const int rank : start_group_) {
        targets_[rank].epoch.store(TargetEpoch::none, std::memory_order_relaxed);
        signal(rank, Signals::completes());
    }
    end_active_epoch();
}

void Window::wait() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot wait without MPI_Win_post");
    await(Signals::completes(), completes_expected_, {team_.get(), any_rank, true, post_group_});
    posted_ = false;
}

bool Window::test() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot test without MPI_Win_post");
    if (!reached(Signals::completes(), completes_expected_)) device_.breathe();
    posted_ = !reached(Signals::completes(), completes_expected_);
    if (posted_) {
        const Device::Guard guard = device_.lock();
        post_lookout_.check(device_, {team_.get(), any_rank, true, post_group_}, Clock::now());
    }
    return !posted_;
}

void Window::close() {
    require_no_access_epoch("free the window");
    if (posted_) fail(ErrorClass::rma_sync, "cannot free the window before MPI_Win_wait");
    messenger_.drain();
    barrier();
}

}  // namespace sidewire
