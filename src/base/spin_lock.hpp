#pragma once

#include <hwy/cache_control.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstddef>

namespace sidewire {

inline constexpr std::size_t cache_line = 64;

using Clock = std::chrono::steady_clock;

// For waits on a holder who needs nothing from us, but may need our core. Each look takes the lock's cache
// line from the holder, so the looks grow rarer.
class Backoff {
public:
    void pause() {
        if (spins_ > 64) {
            sched_yield();
            return;
        }
        for (int spin = 0; spin < spins_; ++spin) hwy::Pause();
        spins_ *= 2;
    }

private:
    int spins_ = 1;
};

// Costs one atomic instruction where std::mutex costs two, and works between processes.
class SpinLock {
public:
    // Sequentially consistent: a load that follows cannot pass it, which RangeLocks relies on.
    bool try_lock() { return !held_.exchange(true); }
    void lock() {
        if (!try_lock()) [[unlikely]]
            contend();
    }
    void unlock() { held_.store(false, std::memory_order_release); }
    bool held() const { return held_.load(); }

private:
    [[gnu::noinline]] void contend() {
        for (Backoff backoff; held() || !try_lock();) backoff.pause();
    }

    std::atomic<bool> held_{false};
};

// For threads that hold a lock most of the time. The one that is running would always get it back first,
// so it steps aside while any other waits. A strict queue would instead switch threads on every use.
class PoliteLock {
public:
    bool try_lock() { return !wanted() && lock_.try_lock(); }
    void lock() {
        if (!try_lock()) [[unlikely]]
            contend();
    }
    void unlock() { lock_.unlock(); }
    bool wanted() const { return waiters_.load(std::memory_order_relaxed) != 0; }

private:
    [[gnu::noinline]] void contend() {
        if (wanted()) sched_yield();
        if (lock_.try_lock()) return;
        waiters_.fetch_add(1, std::memory_order_relaxed);
        lock_.lock();
        waiters_.fetch_sub(1, std::memory_order_relaxed);
    }

    SpinLock lock_;
    std::atomic<int> waiters_{0};  // orders nothing
};

}  // namespace sidewire
