#pragma once

// Passive-target synchronisation. A lock is held when its call returns, on a node and between nodes alike.
//
// There are two levels, so that MPI_Win_lock_all costs nothing for each rank: an exclusive lock takes its
// target's lock and a share of the window's, and MPI_Win_lock_all takes only a share of the window's, of the
// other kind.

#include "onesided/order/order.hpp"
#include "onesided/sync/access_epochs.hpp"
#include "onesided/sync/remote_locks.hpp"

namespace sidewire {

// An epoch that is not `checked` has MPI_MODE_NOCHECK, and takes no lock.
class Locks {
public:
    Locks(Targets& targets, Order& order, AccessEpochs& epochs);
    ~Locks();

    void lock(int rank, LockMode mode, bool checked);
    void unlock(int rank);
    void lock_all(bool checked);
    void unlock_all();

private:
    NodeLock& node_lock() const { return targets_[0].control->window_lock; }
    // Any rank may hold what is waited for.
    WaitDependency holders_at(int rank) const { return {&targets_.team(), rank, true}; }
    void acquire_in_memory(int rank, LockMode mode);
    [[gnu::noinline]] void await_turn(int rank, LockMode mode, EpochLock::Ticket ticket);
    void acquire_by_message(int rank, LockMode mode);
    [[gnu::noinline]] void await_epochs(int rank);
    void lock_node();
    [[gnu::noinline]] void finish_messages(int rank, std::optional<LockMode> held);
    void release_window(LockMode mode);
    template <class Done>
    bool wait_at_most(Clock::duration patience, Done done);

    Targets& targets_;
    Order& order_;
    AccessEpochs& epochs_;
    Device& device_;
    std::unique_ptr<RemoteLocks> remote_;  // if the window spans nodes
};

}  // namespace sidewire
