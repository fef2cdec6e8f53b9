#pragma once

#include "onesided/sync/lock_manager.hpp"

namespace sidewire {

// The locks of a window that spans nodes: those that this rank holds by message, and the way to its
// LockManager. Used with the device's lock held, and never waits.
class RemoteLocks final : private LockHandler {
public:
    // The rank whose manager has the window's lock.
    static constexpr int coordinator = 0;

    explicit RemoteLocks(Targets& targets);
    ~RemoteLocks();

    // Asks for the lock if need be, and is to be called until it is true. `rank` is the one that manages it.
    bool try_acquire(int rank, LockMode mode);
    // The message, if one is needed, follows the operations so far, and is left in the open packet.
    void release(int rank, LockMode mode);
    // For a neighbour's lock, or this rank's own, that is lent to a remote rank.
    void ask_to_recall(int rank);

private:
    struct Lease {
        enum class State : std::uint8_t { none, asked, granted, held };
        State state = State::none;
        LockMode mode = LockMode::shared;
        bool lent = false;
        int users = 0;  // several only for the window's lock, by a rank with several exclusive locks
    };

    Lease& lease(int rank, LockMode mode) { return is_window_mode(mode) ? window_lease_ : leases_[rank]; }
    void give_back(int rank, Lease& lease);
    void send(int rank, wire::Kind kind, LockMode mode);
    void send(Peer& to, const wire::Message& message);
    bool serve(Peer& from, const wire::Message& message) override;
    bool advance() override;

    Targets& targets_;
    LockManager manager_;
    Lease window_lease_;
    std::unordered_map<int, Lease> leases_;
    bool advancing_ = false;
};

}  // namespace sidewire
