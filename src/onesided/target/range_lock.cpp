#include "onesided/target/range_lock.hpp"

#include "base/prefetch.hpp"
#include "device/shm/stall.hpp"

namespace sidewire {

void RangeGuard::contend(RangeLocks& locks, unsigned stripe, bool holds_it) {
    SpinLock& lock = locks.stripes[stripe].lock;
    for (Stall stall;; holds_it = lock.try_lock()) {
        if (holds_it && !locks.is_claimed(stripe)) return;
        if (holds_it) lock.unlock();
        do stall.pause();
        while (lock.held() || locks.is_claimed(stripe));
    }
}

void RangeGuard::claim(RangeLocks& locks, std::uint32_t stripes) {
    Stall stall;
    prefetch_to_write(&locks.claimed);
    std::uint64_t seen = locks.claimed.load(std::memory_order_relaxed);
    do
        for (; (seen & stripes) != 0; seen = locks.claimed.load(std::memory_order_relaxed)) stall.pause();
    while (!locks.claimed.compare_exchange_weak(seen, seen | stripes));
    try {
        for (std::uint32_t rest = stripes; rest != 0; rest &= rest - 1)
            while (locks.stripes[std::countr_zero(rest)].lock.held()) stall.pause();
    } catch (const NeighbourDied&) {
        locks.claimed.fetch_sub(stripes);
        throw;
    }
}

}  // namespace sidewire
