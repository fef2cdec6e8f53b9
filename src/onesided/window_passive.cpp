// Passive-target synchronisation. Neighbours' locks are taken at once, in shared memory; remote ones
// are the messenger's.

#include "onesided/window.hpp"

namespace sidewire {

void Window::acquire(int rank, LockMode mode) {
    EpochLock& lock = targets_[rank].control->lock;
    const EpochLock::Ticket ticket = lock.enqueue(mode);
    wait_until(device_, {team_.get(), rank, true},
               [&] { return lock.try_enter(mode, ticket, team_->has_remote()); });
}

void Window::lock(int rank, LockMode mode, bool checked) {
    Target& to = target(rank);
    {
        const Device::Guard guard = guard_epochs();
        if (locked(to)) fail(ErrorClass::rma_sync, "rank ", rank, " is locked already");
        const int held = locks_held_.load(std::memory_order_relaxed);
        if (held == 0) require_no_access_epoch("lock");
        enter(Epoch::none);
        locks_held_.store(held + 1, std::memory_order_relaxed);
        const TargetEpoch kind = mode == LockMode::shared ? TargetEpoch::shared : TargetEpoch::exclusive;
        to.epoch.store(checked ? kind : TargetEpoch::unchecked, std::memory_order_relaxed);
    }
    if (!checked) return;
    messenger_.take_deferred_lock();
    if (to.control != nullptr)
        acquire(rank, mode);
    else
        messenger_.want_lock(remote(rank), mode);
}

void Window::unlock(int rank) {
    Target& to = target(rank);
    const TargetEpoch kind = to.epoch.load(std::memory_order_relaxed);
    if (kind < TargetEpoch::shared)
        fail(ErrorClass::rma_sync, "rank ", rank, " was not locked by MPI_Win_lock");
    Remote* remote = to.remote.load(std::memory_order_acquire);
    if (remote != nullptr) messenger_.unlock(*remote);
    if (kind != TargetEpoch::unchecked && to.control != nullptr)
        to.control->lock.leave(kind == TargetEpoch::shared ? LockMode::shared : LockMode::exclusive,
                               team_->has_remote());
    {
        const Device::Guard guard = guard_epochs();
        to.epoch.store(TargetEpoch::none, std::memory_order_relaxed);
        locks_held_.store(locks_held_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    }
    finish_flush(Completion::remote);
    messenger_.report_failure();
}

void Window::lock_all(bool checked) {
    require_no_access_epoch("lock all ranks");
    if (checked) {
        messenger_.take_deferred_lock();
        messenger_.wait_behind_writers();
        for (const int rank : neighbours_) acquire(rank, LockMode::shared);
    }
    enter(checked ? Epoch::locked_all : Epoch::locked_all_unchecked);
}

void Window::unlock_all() {
    if (!locked_all()) fail(ErrorClass::rma_sync, "the window was not locked by MPI_Win_lock_all");
    messenger_.unlock_all();
    if (epoch() == Epoch::locked_all)
        for (const int rank : neighbours_)
            targets_[rank].control->lock.leave(LockMode::shared, team_->has_remote());
    enter(Epoch::none);
    finish_flush(Completion::remote);
    messenger_.report_failure();
}

// A rank that is busy with its own memory looks for requests more often while it finds some.
void Window::make_progress() {
    const int gap = pacer_.gap();
    const bool found = device_.serving() && device_.progress();
    pacer_.restart(std::min(device_.host_progress().pace(gap), found ? 0 : calls_per_poll_));
    if (!device_.oversubscribed()) return;
    const int calls = calls_since_yield_.load(std::memory_order_relaxed) + gap + 1;
    calls_since_yield_.store(calls > calls_per_poll_ ? 0 : calls, std::memory_order_relaxed);
    if (calls > calls_per_poll_) sched_yield();
}

// Programs spin on this while they wait for a rank's operation, or for a rank that needs this core.
void Window::sync() {
    if (messenger_.has_work(Completion::local)) messenger_.flush_all(Completion::local);
    if (device_.oversubscribed())
        device_.breathe();
    else if (device_.serving())
        device_.progress();
    store_order::fence();
    finish_flush(Completion::local);
}

}  // namespace sidewire
