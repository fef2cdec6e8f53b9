#pragma once

// Locks by message. This is the granting half: for this rank's own lock, and at the window's first rank for
// the window's lock.
//
// A lock that nobody else has wanted lately is lent: its holder keeps it after unlocking, until it is
// recalled. So an origin that comes back to a target needs no round trip for the lock.

#include "onesided/path/targets.hpp"

namespace sidewire {

// Used with the device's lock held, and never waits.
class LockManager {
public:
    using Sender = std::function<void(Peer& to, const wire::Message& message)>;

    LockManager(Targets& targets, Sender send) : targets_(targets), send_(std::move(send)) {}

    void request(Peer& origin, WindowId origin_window, LockMode mode);
    // False if it cannot have been held.
    bool release(const Peer& origin, LockMode mode);
    // For a neighbour that waits in shared memory.
    void recall_own_lock() { recall(own_); }
    // Grants what it can; true while any request is left.
    bool advance();

private:
    struct Client {
        Peer* origin;
        WindowId window;
        LockMode mode;
    };
    struct Waiter : Client {
        EpochLock::Ticket ticket;
        Clock::time_point since;
    };
    struct Lock {
        std::vector<Waiter> waiters;
        std::unordered_map<const Peer*, Client> borrowers;
        int grants_until_lending = 0;
    };

    Lock& lock_for(LockMode mode) { return is_window_mode(mode) ? window_ : own_; }
    TargetLock& shared_state() const { return targets_.exposure.control->lock; }
    std::int64_t& holders(LockMode mode) { return window_holders_[mode == LockMode::all ? 0 : 1]; }
    bool may_enter_window(const Waiter& waiter);
    bool advance(Lock& lock);
    void grant(Lock& lock, const Waiter& waiter);
    void recall(Lock& lock);
    void tell(const Client& client, wire::Kind kind, bool lent);

    Targets& targets_;
    Sender send_;
    Lock own_;
    Lock window_;
    std::array<std::int64_t, 2> window_holders_{};
};

}  // namespace sidewire
