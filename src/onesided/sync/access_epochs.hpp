#pragma once

#include "onesided/path/targets.hpp"

namespace sidewire {

// Which access epochs a rank has open on a window. Calls throw for one that the standard forbids at this
// point.
class AccessEpochs {
public:
    // The epoch that covers all targets.
    enum class Kind : std::uint8_t { none, fenced, fence_in_use, locked_all, locked_all_unchecked };

    explicit AccessEpochs(bool threads) : threads_(threads) {}

    Kind kind() const { return kind_.load(std::memory_order_relaxed); }
    void enter(Kind kind) { kind_.store(kind, std::memory_order_relaxed); }
    bool locked_all() const { return kind() >= Kind::locked_all; }
    bool locked(const Target& target) const {
        return locked_all() || target.epoch.load(std::memory_order_relaxed) >= TargetEpoch::shared;
    }
    bool any_locked() const { return locked_all() || locks_held_.load(std::memory_order_relaxed) > 0; }

    [[gnu::always_inline]] void require_access(const Target& target, int rank) {
        if (kind() < Kind::fence_in_use && target.epoch.load(std::memory_order_relaxed) == TargetEpoch::none)
            [[unlikely]]
            begin_fence_epoch(rank);
    }
    void require_none(const char* call) const {
        if (kind() == Kind::fence_in_use)
            fail(ErrorClass::rma_sync, "cannot ", call, " before a fence has ended the epoch");
        if (started) fail(ErrorClass::rma_sync, "cannot ", call, " before MPI_Win_complete");
        if (any_locked()) fail(ErrorClass::rma_sync, "cannot ", call, " while holding a lock");
    }

    void open_lock(Target& target, int rank, TargetEpoch epoch) {
        const Device::Guard guard = lock();
        if (locked(target)) fail(ErrorClass::rma_sync, "rank ", rank, " is locked already");
        const int held = locks_held_.load(std::memory_order_relaxed);
        if (held == 0) require_none("lock");
        enter(Kind::none);
        locks_held_.store(held + 1, std::memory_order_relaxed);
        target.epoch.store(epoch, std::memory_order_relaxed);
    }
    void close_lock(Target& target) {
        const Device::Guard guard = lock();
        target.epoch.store(TargetEpoch::none, std::memory_order_relaxed);
        locks_held_.store(locks_held_.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    }

private:
    Device::Guard lock() { return threads_ ? Device::Guard(lock_) : Device::Guard(); }
    // A fence may end an epoch without opening one, which shows only in what comes next.
    [[gnu::noinline]] void begin_fence_epoch(int rank) {
        if (kind() == Kind::none) fail(ErrorClass::rma_sync, "no access epoch is open to rank ", rank);
        enter(Kind::fence_in_use);
    }

    // Atomic only so that threads may use different targets at once; they order nothing.
    std::atomic<Kind> kind_{Kind::none};
    std::atomic<int> locks_held_{0};
    bool threads_;
    PoliteLock lock_;

public:
    bool started = false;  // by MPI_Win_start
};

}  // namespace sidewire
