#pragma once

#include <algorithm>
#include <bit>

#include "base/spin_lock.hpp"
#include "datatype/layout.hpp"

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
// Both count their releases, for readers that take no lock.
struct RangeLocks {
    struct alignas(cache_line) Stripe {
        SpinLock lock;
        std::atomic<std::uint32_t> releases;  // its store releases the data, just before the lock's does

        void unlock() {
            releases.store(releases.load(std::memory_order_relaxed) + 1, std::memory_order_release);
            lock.unlock();
        }
    };
    static constexpr std::uint64_t one_release = std::uint64_t{1} << Striping::most;

    alignas(cache_line) std::atomic<std::uint64_t> claimed;  // a bit for each stripe, under the releases
    Stripe stripes[Striping::most];                          // only as many as the window has exist

    bool is_claimed(unsigned stripe) const { return (claimed.load() >> stripe & 1U) != 0; }
    static Bytes bytes_for(Striping striping) { return (striping.last + 2) * Bytes{cache_line}; }
};

// A target's accumulate locks, and the window offsets that an operation touches.
struct Protection {
    RangeLocks& locks;
    Striping striping;
    Range range;

    unsigned first_stripe() const { return range.begin >> striping.shift & striping.last; }
    Bytes further_stripes() const {
        return ((range.end - 1) >> striping.shift) - (range.begin >> striping.shift);
    }
    [[gnu::always_inline]] std::uint32_t stripes() const {
        if (further_stripes() == 0) [[likely]]
            return 1U << first_stripe();
        const std::uint64_t run = (std::uint64_t{2} << std::min<Bytes>(further_stripes(), striping.last)) - 1;
        const std::uint64_t all = (std::uint64_t{2} << striping.last) - 1;
        return static_cast<std::uint32_t>(
            (run << first_stripe() | run << first_stripe() >> (striping.last + 1)) & all);
    }
};

// Holds the accumulate lock for a range of offsets. A holder never waits for anything.
class RangeGuard {
public:
    [[gnu::always_inline]] explicit RangeGuard(const Protection& protection) : locks_(protection.locks) {
        if (protection.further_stripes() == 0) [[likely]] {
            const unsigned stripe = protection.first_stripe();
            narrow_ = &locks_.stripes[stripe];
            const bool holds_it = narrow_->lock.try_lock();
            if (!holds_it || locks_.is_claimed(stripe)) [[unlikely]]
                contend(locks_, stripe, holds_it);
        } else {
            claim(locks_, wide_ = protection.stripes());
        }
        // A reader without the lock that sees any of the holder's stores must also see the lock held.
        std::atomic_thread_fence(std::memory_order_release);
    }

    [[gnu::always_inline]] ~RangeGuard() {
        if (narrow_ != nullptr) [[likely]]
            narrow_->unlock();
        else
            locks_.claimed.fetch_add(RangeLocks::one_release - wide_, std::memory_order_release);
    }

    RangeGuard(const RangeGuard&) = delete;
    RangeGuard& operator=(const RangeGuard&) = delete;

private:
    static void contend(RangeLocks& locks, unsigned stripe, bool holds_it);
    static void claim(RangeLocks& locks, std::uint32_t stripes);

    RangeLocks& locks_;
    RangeLocks::Stripe* narrow_ = nullptr;
    std::uint32_t wide_ = 0;
};

// Grows with every release of these stripes, and is odd while any is held.
[[gnu::always_inline]] inline std::uint64_t version_of(const RangeLocks& locks, std::uint32_t stripes) {
    const std::uint64_t claimed = locks.claimed.load(std::memory_order_acquire);
    std::uint64_t releases = claimed / RangeLocks::one_release;
    bool held = (claimed & stripes) != 0;
    for (; stripes != 0; stripes &= stripes - 1) {
        const RangeLocks::Stripe& stripe = locks.stripes[std::countr_zero(stripes)];
        held |= stripe.lock.held();
        releases += stripe.releases.load(std::memory_order_acquire);
    }
    return 2 * releases + (held ? 1 : 0);
}

// Runs `step` so that it is atomic among accumulates. One that only reads is first tried without the lock,
// and so without a store: ranks that only read then never take a cache line from each other.
template <class Step>
[[gnu::always_inline]] inline void atomically(const Protection& protection, bool only_reads, Step step) {
    if (only_reads) {
        const std::uint32_t stripes = protection.stripes();
        if (const std::uint64_t before = version_of(protection.locks, stripes); before % 2 == 0) [[likely]] {
            step();
            std::atomic_thread_fence(std::memory_order_acquire);  // the data is read before the version
            if (version_of(protection.locks, stripes) == before) [[likely]]
                return;
        }
    }
    const RangeGuard guard(protection);
    step();
}

}  // namespace sidewire
