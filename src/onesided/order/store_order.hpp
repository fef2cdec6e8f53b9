#pragma once

// A flushed store must be visible to others before any later read of ours. That takes a fence, which
// costs as much as a whole small operation. On x86 every read that MPI orders passes a locked
// instruction anyway, except a direct one that writes nothing; so the fence is left to that, if it follows a
// store.

#include <atomic>

namespace sidewire::store_order {

#ifdef __x86_64__
inline constexpr bool fence_can_wait = true;
#else
inline constexpr bool fence_can_wait = false;
#endif

// Once threads share it, it is never cleared, so it needs no ordering.
inline std::atomic<bool> unfenced{false};

inline void fence() { std::atomic_thread_fence(std::memory_order_seq_cst); }

inline void after_store() {
    if (!unfenced.load(std::memory_order_relaxed)) unfenced.store(true, std::memory_order_relaxed);
}

inline void before_read(bool threads) {
    if (!unfenced.load(std::memory_order_relaxed)) return;
    fence();
    if (!threads) unfenced.store(false, std::memory_order_relaxed);
}

// `loads_follow`: the program reads other ranks' memory with plain loads, through a pointer from
// MPI_Win_shared_query.
inline void at_flush(bool loads_follow) {
    if (loads_follow || !fence_can_wait)
        fence();
    else
        std::atomic_thread_fence(std::memory_order_acq_rel);
}

// A get's loads come before the program's later stores.
inline void at_local_flush() { std::atomic_thread_fence(std::memory_order_acquire); }

}  // namespace sidewire::store_order
