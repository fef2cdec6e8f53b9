#pragma once

#include <atomic>

#include "onesided/protocol/lock_mode.hpp"

namespace sidewire {

// The lock behind MPI_Win_lock, in shared memory: first come, first served, with neighbouring readers
// admitted together.
class EpochLock {
public:
    // How many readers (the high half) and writers (the low half) asked earlier.
    using Ticket = std::uint64_t;

    // Sequentially consistent, as is has_writer: see NodeLock.
    Ticket enqueue(LockMode mode) {
        Ticket seen = asked_.load(std::memory_order_relaxed);
        while (!asked_.compare_exchange_weak(seen, next(seen, mode), std::memory_order_seq_cst,
                                             std::memory_order_relaxed))
            continue;
        return seen;
    }

    // Acquires all that earlier holders did.
    bool may_enter(LockMode mode, Ticket ticket) const {
        const Ticket left = left_.load(std::memory_order_acquire);
        return mode == LockMode::shared ? writers(left) == writers(ticket) : left == ticket;
    }

    void leave(LockMode mode) {
        if (mode == LockMode::shared)
            left_.fetch_add(one_reader, std::memory_order_release);
        else
            left_.store(next(left_.load(std::memory_order_relaxed), mode), std::memory_order_release);
    }

    // Whether any that asked later has to wait for this ticket's holder.
    bool holds_up_others(LockMode mode, Ticket ticket) const {
        const Ticket asked = asked_.load(std::memory_order_relaxed);
        return mode == LockMode::shared ? writers(asked) != writers(ticket) : asked != next(ticket, mode);
    }

    std::uint32_t writers_left() const { return writers(left_.load(std::memory_order_relaxed)); }
    // Inside or queued. If there is none, acquires what the last one did.
    bool has_writer() const {
        const Ticket asked = asked_.load(std::memory_order_seq_cst);
        return writers(asked) != writers(left_.load(std::memory_order_acquire));
    }

private:
    static constexpr Ticket one_reader = Ticket{1} << 32;
    static std::uint32_t writers(Ticket ticket) { return static_cast<std::uint32_t>(ticket); }
    // Each half wraps without carrying into the other.
    static Ticket next(Ticket ticket, LockMode mode) {
        return mode == LockMode::shared ? ticket + one_reader
                                        : ticket - writers(ticket) + (writers(ticket) + 1U);
    }

    std::atomic<Ticket> asked_{0};
    std::atomic<Ticket> left_{0};
};

}  // namespace sidewire
