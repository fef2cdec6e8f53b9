// Active-target synchronisation: signals, and post, start, complete and wait.

#include "onesided/window.hpp"

namespace sidewire {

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
        messenger_.signal(remote(rank), wire::Kind::signal, index);
}

bool Window::reached(int index, std::uint32_t count) {
    const std::uint32_t now =
        exposure_.control->signal(exposure_.striping, index).load(std::memory_order_acquire);
    return static_cast<std::int32_t>(now - count) >= 0;
}

void Window::await(int index, std::uint32_t count, const Vigil& vigil) {
    wait_until(device_, vigil, [&] { return reached(index, count); });
}

void Window::end_active_epoch() {
    if (messenger_.has_work(Completion::local)) messenger_.flush_all(Completion::local);
    messenger_.report_failure();
}

// Neighbours count a rank's posts by its place among them, so that no table has an entry for every rank.
int Window::post_signal_of(int neighbour) const {
    const std::span<const int> all = team_->neighbours();
    return exposure_.signals.post(static_cast<int>(std::ranges::lower_bound(all, neighbour) - all.begin()));
}

void Window::await_post(int rank, std::uint32_t count) {
    const Vigil vigil{team_.get(), rank, true};
    if (targets_[rank].control != nullptr) return await(post_signal_of(rank), count, vigil);
    Device::Guard guard = device_.lock();
    const std::uint32_t& posts = exposure_.posts[rank];
    wait_until(device_, guard, vigil, [&] { return static_cast<std::int32_t>(posts - count) >= 0; });
}

void Window::post(std::span<const int> origins, bool checked) {
    if (posted_) fail(ErrorClass::rma_sync, "cannot post again before MPI_Win_wait");
    posted_ = true;
    post_lookout_ = {};
    post_group_.assign(origins.begin(), origins.end());
    completes_expected_ += origins.size();
    if (!checked) return;
    for (const int rank : origins) {
        if (targets_[rank].control != nullptr)
            signal(rank, post_signal_of(team_->rank()));
        else
            messenger_.signal(remote(rank), wire::Kind::post, team_->rank());
    }
}

void Window::start(std::span<const int> targets, bool checked) {
    require_no_access_epoch("start");
    enter(Epoch::none);
    started_ = true;
    start_group_.assign(targets.begin(), targets.end());
    for (const int rank : targets) {
        Target& to = targets_[rank];
        if (checked) await_post(rank, ++to.posts_used);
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
    pace();
}

void Window::wait() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot wait without MPI_Win_post");
    await(Signals::completes(), completes_expected_, {team_.get(), any_rank, true, &post_group_});
    posted_ = false;
    device_.host_progress().drain();
}

bool Window::test() {
    if (!posted_) fail(ErrorClass::rma_sync, "cannot test without MPI_Win_post");
    if (!reached(Signals::completes(), completes_expected_)) device_.breathe();
    posted_ = !reached(Signals::completes(), completes_expected_);
    if (posted_) {
        const Device::Guard guard = device_.lock();
        post_lookout_.check(device_, {team_.get(), any_rank, true, &post_group_}, Clock::now());
    } else {
        device_.host_progress().drain();
    }
    return !posted_;
}

}  // namespace sidewire
