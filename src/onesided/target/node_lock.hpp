#pragma once

#include "onesided/target/epoch_lock.hpp"

namespace sidewire {

// One target's locks.
struct TargetLock {
    EpochLock queue;
    std::atomic<bool> writer_stands_back;  // its holder is waiting for MPI_Win_lock_all epochs to end
    std::atomic<bool> is_lent;  // to a remote rank, which keeps it until it is recalled; orders nothing
};

// The window's lock, where all its ranks share memory. MPI_Win_lock_all counts itself here and then looks for
// writers at every target, which writes nothing there. A writer takes its target's lock and then looks here.
// All four steps are sequentially consistent, so at least one sees the other. Starts as zeros.
class NodeLock {
public:
    // Before a writer's ticket, so that a window that never had one needs no looking.
    void expect_writer() {
        if (!had_writer_.load(std::memory_order_seq_cst)) had_writer_.store(true, std::memory_order_seq_cst);
    }
    // With the target's lock held. If false, the writer must call stand_back, and then try_resume until that
    // is true.
    bool admits_writer() const { return epochs_.load(std::memory_order_seq_cst) == 0; }
    void stand_back(TargetLock& target) {
        writers_waiting_.fetch_add(1, std::memory_order_relaxed);
        target.writer_stands_back.store(true,
                                        std::memory_order_release);  // passes on what earlier writers did
    }
    bool try_resume(TargetLock& target) {
        if (epochs_.load(std::memory_order_relaxed) != 0) return false;
        target.writer_stands_back.store(false, std::memory_order_seq_cst);
        const bool admitted = admits_writer();
        if (admitted)
            writers_waiting_.fetch_sub(1, std::memory_order_relaxed);
        else
            target.writer_stands_back.store(true, std::memory_order_release);
        return admitted;
    }

    // For MPI_Win_lock_all: after `announce`, the lock is held once every target has been seen to be `clear`.
    void announce() { epochs_.fetch_add(1, std::memory_order_seq_cst); }
    bool had_writer() const { return had_writer_.load(std::memory_order_seq_cst); }
    static bool is_clear(const TargetLock& target) {
        return !target.queue.has_writer() || target.writer_stands_back.load(std::memory_order_seq_cst);
    }
    void withdraw() { epochs_.fetch_sub(1, std::memory_order_release); }
    bool has_waiting_writer() const { return writers_waiting_.load(std::memory_order_relaxed) != 0; }

    // How often an epoch has gone ahead of the writers that are waiting. Orders nothing.
    std::atomic<std::uint32_t> overtakings;

private:
    std::atomic<std::uint32_t> epochs_;
    std::atomic<std::uint32_t> writers_waiting_;
    std::atomic<bool> had_writer_;
};

}  // namespace sidewire
