#include "onesided/sync/locks.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// A rank that holds a lock may be waiting for one that wants another of the same kind. So neither kind waits
// for ever on behalf of the other. The patience doubles, and in the end outlasts any stream of overlapping
// epochs.
Clock::duration patience_after(unsigned attempts) { return 100us * (1U << std::min(attempts, 13U)); }

}  // namespace

Locks::Locks(Targets& targets, Order& order, AccessEpochs& epochs)
    : targets_(targets), order_(order), epochs_(epochs), device_(targets.device()) {
    if (!targets.team().has_remote()) return;
    const Device::Guard guard = device_.lock();
    remote_ = std::make_unique<RemoteLocks>(targets);
}

Locks::~Locks() {
    if (!remote_) return;
    const Device::Guard guard = device_.lock();
    remote_.reset();
}

[[gnu::always_inline]] inline void Locks::acquire_in_memory(int rank, LockMode mode) {
    TargetLock& lock = targets_[rank].control->lock;
    const EpochLock::Ticket ticket = lock.queue.enqueue(mode);
    if (!lock.queue.may_enter(mode, ticket)) [[unlikely]]
        await_turn(rank, mode, ticket);
}

void Locks::await_turn(int rank, LockMode mode, EpochLock::Ticket ticket) {
    const TargetLock& lock = targets_[rank].control->lock;
    bool asked = false;
    wait_until(device_, holders_at(rank), [&] {
        if (lock.queue.may_enter(mode, ticket)) return true;
        if (lock.is_lent.load(std::memory_order_relaxed) && !std::exchange(asked, true)) {
            const Device::Guard guard = device_.lock();
            remote_->ask_to_recall(rank);
        }
        return false;
    });
}

// The two requests travel at once.
void Locks::acquire_by_message(int rank, LockMode mode) {
    bool has_target = is_window_mode(mode) || targets_[rank].control != nullptr;
    bool has_window = mode == LockMode::shared;

    const auto ask = [&] {
        has_target = has_target || remote_->try_acquire(rank, mode);
        has_window = has_window || remote_->try_acquire(RemoteLocks::coordinator,
                                                        mode == LockMode::all ? mode : LockMode::writer);
    };
    Device::Guard guard = device_.lock();
    wait_until(device_, guard, holders_at(rank), [&] { return ask(), has_target; });
    wait_until(device_, guard, holders_at(RemoteLocks::coordinator), [&] { return ask(), has_window; });
}

void Locks::await_epochs(int rank) {
    TargetLock& lock = targets_[rank].control->lock;
    node_lock().stand_back(lock);
    wait_until(device_, holders_at(rank), [&] { return node_lock().try_resume(lock); });
    node_lock().overtakings.store(0, std::memory_order_relaxed);
}

void Locks::lock(int rank, LockMode mode, bool checked) {
    Target& to = targets_.checked(rank);
    const bool writes = mode == LockMode::exclusive;
    epochs_.open_lock(to, rank,
                      !checked ? TargetEpoch::unchecked
                      : writes ? TargetEpoch::exclusive
                               : TargetEpoch::shared);
    if (!checked) return;
    if (remote_) {
        if (to.control != nullptr) acquire_in_memory(rank, mode);
        if (to.control == nullptr || writes) acquire_by_message(rank, mode);
        return;
    }
    if (writes) node_lock().expect_writer();
    acquire_in_memory(rank, mode);
    if (writes && !node_lock().admits_writer()) await_epochs(rank);
}

void Locks::finish_messages(int rank, std::optional<LockMode> held) {
    TargetState& state = targets_.state(rank);
    Device::Guard guard = device_.lock();
    order_.before_notice(guard, state);
    if (held) remote_->release(rank, *held);
    order_.complete(guard, state, Completion::remote);
}

// A target's lock is released behind the operations, in their packet. The window's is at another rank, and so
// only once they are complete.
void Locks::unlock(int rank) {
    Target& to = targets_.checked(rank);
    const TargetEpoch epoch = to.epoch.load(std::memory_order_relaxed);
    if (epoch < TargetEpoch::shared)
        fail(ErrorClass::rma_sync, "rank ", rank, " was not locked by MPI_Win_lock");
    const bool holds = epoch != TargetEpoch::unchecked;
    const LockMode mode = epoch == TargetEpoch::shared ? LockMode::shared : LockMode::exclusive;
    if (to.control == nullptr || targets_.state_if_any(rank) != nullptr)
        finish_messages(rank, holds && to.control == nullptr ? std::optional(mode) : std::nullopt);
    if (holds && to.control != nullptr) to.control->lock.queue.leave(mode);
    if (remote_ && epoch == TargetEpoch::exclusive) release_window(LockMode::writer);
    epochs_.close_lock(to);
}

void Locks::release_window(LockMode mode) {
    const Device::Guard guard = device_.lock();
    remote_->release(RemoteLocks::coordinator, mode);
    device_.push_all();
}

template <class Done>
bool Locks::wait_at_most(Clock::duration patience, Done done) {
    if (done()) return true;
    const auto end = Clock::now() + patience;
    bool over = false;
    wait_until(device_, {&targets_.team(), any_rank, true},
               [&] { return (over = done()) || Clock::now() > end; });
    return over;
}

void Locks::lock_node() {
    NodeLock& lock = node_lock();
    for (unsigned attempts = 0;; ++attempts) {
        if (lock.has_waiting_writer() &&
            !wait_at_most(patience_after(lock.overtakings.load(std::memory_order_relaxed)),
                          [&] { return !lock.has_waiting_writer(); }))
            lock.overtakings.fetch_add(1, std::memory_order_relaxed);
        lock.announce();
        int clear = lock.had_writer() ? 0 : targets_.size();
        const auto all_clear = [&] {
            while (clear < targets_.size() && NodeLock::is_clear(targets_[clear].control->lock)) ++clear;
            return clear == targets_.size();
        };
        if (wait_at_most(patience_after(attempts), all_clear)) return;
        lock.withdraw();
        // Writers have their turn, until the one in the way has left. Others may follow it with no gap.
        const EpochLock& queue = targets_[clear].control->lock.queue;
        wait_until(device_, holders_at(clear), [&, before = queue.writers_left()] {
            return queue.writers_left() != before || NodeLock::is_clear(targets_[clear].control->lock);
        });
    }
}

void Locks::lock_all(bool checked) {
    epochs_.require_none("lock all ranks");
    if (checked && remote_) acquire_by_message(RemoteLocks::coordinator, LockMode::all);
    if (checked && !remote_) lock_node();
    epochs_.enter(checked ? AccessEpochs::Kind::locked_all : AccessEpochs::Kind::locked_all_unchecked);
}

void Locks::unlock_all() {
    if (!epochs_.locked_all()) fail(ErrorClass::rma_sync, "the window was not locked by MPI_Win_lock_all");
    if (order_.has_work(Completion::remote)) order_.complete_all(Completion::remote);
    const bool holds = epochs_.kind() == AccessEpochs::Kind::locked_all;
    if (holds && remote_) release_window(LockMode::all);
    if (holds && !remote_) node_lock().withdraw();
    epochs_.enter(AccessEpochs::Kind::none);
}

}  // namespace sidewire
