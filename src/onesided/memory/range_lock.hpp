#pragma once

#include <algorithm>
#include <bit>

#include "datatype/layout.hpp"
#include "device/spin_lock.hpp"

namespace sidewire {

// How a window's offsets fall into stripes: a power of two of them, each 2^shift bytes, repeating.
struct Striping {
    static constexpr unsigned most = 32;

    std::uint8_t shift;
    std::uint8_t last;  // the number of stripes, less one

    static Striping for_size(Bytes size) {
        constexpr int least_shift = 8;
        const int size_bits = std::bit_width(static_cast<std::uint64_t>(std::max<Bytes>(size, 1) - 1));
        const int shift = std::max(least_shift, size_bits - std::countr_zero(most));
        return {static_cast<std::uint8_t>(shift),
                static_cast<std::uint8_t>((1U << std::max(0, size_bits - shift)) - 1)};
    }
    static Striping for_addresses() { return {14, most - 1}; }
};

// The locks that make accumulates atomic, in shared memory. An access within one stripe takes that
// stripe's lock, which has a cache line to itself. A wider one claims all its stripes at once, in one
// word, so that its cost does not grow with their number. Each kind announces itself and then looks
// for the other, with sequentially consistent operations, so at least one of them sees the conflict.
struct RangeLocks {
    struct alignas(cache_line) Stripe {
        SpinLock lock;
    };

    alignas(cache_line) std::atomic<std::uint32_t> claimed;
    Stripe stripes[Striping::most];  // only as many as the window has exist

    bool is_claimed(unsigned stripe) const { return (claimed.load() >> stripe & 1U) != 0; }
    static Bytes bytes_for(Striping striping) { return (striping.last + 2) * Bytes{cache_line}; }
};

// Holds the accumulate lock for a range of offsets. A holder never waits for anything.
class RangeGuard {
public:
    [[gnu::always_inline]] RangeGuard(RangeLocks& locks, Striping striping, Range range) : locks_(locks) {
        const Bytes first = range.begin >> striping.shift;
        const Bytes further = ((range.end - 1) >> striping.shift) - first;
        const unsigned stripe = first & striping.last;
        if (further == 0) [[likely]] {
            narrow_ = &locks.stripes[stripe].lock;
            const bool holds_it = narrow_->try_lock();
            if (!holds_it || locks.is_claimed(stripe)) [[unlikely]]
                contend(locks, stripe, holds_it);
        } else {
            wide_ = claim(locks, striping, stripe, further);
        }
    }

    [[gnu::always_inline]] ~RangeGuard() {
        if (narrow_ != nullptr) [[likely]]
            narrow_->unlock();
        else
            locks_.claimed.fetch_and(~wide_, std::memory_order_release);
    }

    RangeGuard(const RangeGuard&) = delete;
    RangeGuard& operator=(const RangeGuard&) = delete;

private:
    static void contend(RangeLocks& locks, unsigned stripe, bool holds_it);
    static std::uint32_t claim(RangeLocks& locks, Striping striping, unsigned stripe, Bytes further);

    RangeLocks& locks_;
    SpinLock* narrow_ = nullptr;
    std::uint32_t wide_ = 0;
};

}  // namespace sidewire
