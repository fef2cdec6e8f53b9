#pragma once

#include <hwy/cache_control.h>
#include <sched.h>

#include <atomic>
#include <chrono>
#include <cstddef>

namespace sidewire {

inline constexpr std::size_t cache_line = 64;

using Clock = std::chrono::steady_clock;

// For waits on a holder who needs nothing from us, but may need our core.
class Backoff {
public:
    void pause() {
        if (++spins_ < 64)
            hwy::Pause();
        else
            sched_yield();
    }

private:
    std::uint64_t spins_ = 0;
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

}  // namespace sidewire
