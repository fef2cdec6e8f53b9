#include "onesided/memory/range_lock.hpp"

#include "device/node/stall.hpp"

namespace sidewire {

void RangeGuard::contend(RangeLocks& locks, unsigned stripe, bool holds_it) {
    SpinLock& lock = locks.stripes[stripe].lock;
    for (Stall stall;; holds_it = lock.try_lock()) {
        if (holds_it && !locks.is_claimed(stripe)) return;
        if (holds_it) lock.unlock();
        while (lock.held() || locks.is_claimed(stripe)) stall.pause();
    }
}

std::uint32_t RangeGuard::claim(RangeLocks& locks, Striping striping, unsigned stripe, Bytes further) {
    const std::uint64_t run = (std::uint64_t{2} << std::min<Bytes>(further, striping.last)) - 1;
    const std::uint64_t all = (std::uint64_t{2} << striping.last) - 1;
    const auto mask =
        static_cast<std::uint32_t>((run << stripe | run << stripe >> (striping.last + 1)) & all);

    Stall stall;
    for (std::uint32_t seen = 0; !locks.claimed.compare_exchange_weak(seen, seen | mask);)
        for (; (seen & mask) != 0; seen = locks.claimed.load(std::memory_order_relaxed)) stall.pause();
    try {
        for (std::uint32_t rest = mask; rest != 0; rest &= rest - 1)
            while (locks.stripes[std::countr_zero(rest)].lock.held()) stall.pause();
    } catch (const NeighbourDied&) {
        locks.claimed.fetch_and(~mask);
        throw;
    }
    return mask;
}

}  // namespace sidewire
