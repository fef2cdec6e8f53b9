#pragma once

#include <atomic>
#include <cstdint>

namespace sidewire {

enum class LockMode : std::uint8_t {
    shared,
    exclusive,
    // A share that a lock_all epoch takes at a remote target on first access. The epoch may hold other
    // targets by then, so queueing behind a writer could close a cycle that locking every rank up
    // front would not. A guest therefore waits only for a writer that holds the lock.
    guest,
};

// The lock behind MPI_Win_lock, in shared memory: first come, first served, with neighbouring readers
// admitted together. `guests` says whether the window has remote ranks, and is the same for all users.
class EpochLock {
public:
    // How many readers (the high half) and writers (the low half) asked earlier.
    using Ticket = std::uint64_t;

    Ticket enqueue(LockMode mode) {
        if (mode == LockMode::guest) return 0;
        Ticket seen = asked_.load(std::memory_order_relaxed);
        while (!asked_.compare_exchange_weak(seen, next(seen, mode), std::memory_order_relaxed)) continue;
        return seen;
    }

    // Acquires all that earlier holders did. Not to be called again once it has returned true.
    bool try_enter(LockMode mode, Ticket ticket, bool guests) {
        if (mode == LockMode::guest) return change_guests([](std::int32_t now) { return now >= 0; }, 1);
        const Ticket left = left_.load(std::memory_order_acquire);
        if (mode == LockMode::shared) return writers(left) == writers(ticket);
        return left == ticket && (!guests || change_guests([](std::int32_t now) { return now == 0; }, -1));
    }

    void leave(LockMode mode, bool guests) {
        if (mode == LockMode::guest) {
            guests_.fetch_sub(1, std::memory_order_release);
        } else if (mode == LockMode::shared) {
            left_.fetch_add(one_reader, std::memory_order_release);
        } else {
            if (guests) guests_.store(0, std::memory_order_release);
            left_.store(next(left_.load(std::memory_order_relaxed), mode), std::memory_order_release);
        }
    }

    bool has_writer() const {
        return writers(asked_.load(std::memory_order_relaxed)) !=
               writers(left_.load(std::memory_order_relaxed));
    }

private:
    static constexpr Ticket one_reader = Ticket{1} << 32;

    static std::uint32_t writers(Ticket ticket) { return static_cast<std::uint32_t>(ticket); }
    // Each half wraps without carrying into the other.
    static Ticket next(Ticket ticket, LockMode mode) {
        return mode == LockMode::shared ? ticket + one_reader
                                        : ticket - writers(ticket) + (writers(ticket) + 1U);
    }

    template <class Allowed>
    bool change_guests(Allowed allowed, std::int32_t by) {
        std::int32_t now = guests_.load(std::memory_order_relaxed);
        while (allowed(now))
            if (guests_.compare_exchange_weak(now, now + by, std::memory_order_acquire)) return true;
        return false;
    }

    std::atomic<Ticket> asked_{0};
    std::atomic<Ticket> left_{0};
    std::atomic<std::int32_t> guests_{0};  // -1 while a writer holds the lock
};

}  // namespace sidewire
