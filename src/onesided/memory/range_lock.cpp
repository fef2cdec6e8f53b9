#include "onesided/memory/range_lock.hpp"

namespace sidewire {

void RangeGuard::give_way(RangeLocks& locks, unsigned stripe) {
    const auto claimed = [&] { return (locks.claimed.load() >> stripe & 1U) != 0; };
    SpinLock& lock = locks.stripes[stripe].lock;
    for (Backoff backoff; claimed(); lock.lock()) {
        lock.unlock();
        while (claimed()) backoff.pause();
    }
}

std::uint32_t RangeGuard::claim(RangeLocks& locks, Striping striping, unsigned stripe, Bytes further) {
    const std::uint64_t run = (std::uint64_t{2} << std::min<Bytes>(further, striping.last)) - 1;
    const std::uint64_t all = (std::uint64_t{2} << striping.last) - 1;
    const auto mask =
        static_cast<std::uint32_t>((run << stripe | run << stripe >> (striping.last + 1)) & all);

    Backoff backoff;
    for (std::uint32_t seen = 0; !locks.claimed.compare_exchange_weak(seen, seen | mask);)
        for (; (seen & mask) != 0; seen = locks.claimed.load(std::memory_order_relaxed)) backoff.pause();
    for (std::uint32_t rest = mask; rest != 0; rest &= rest - 1)
        while (locks.stripes[std::countr_zero(rest)].lock.held()) backoff.pause();
    return mask;
}

}  // namespace sidewire
