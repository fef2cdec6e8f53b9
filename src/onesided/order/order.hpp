#pragma once

// The order between paths, and what completes an operation. docs/architecture.md has the table.
//
// Loads, stores and cross-memory attach are complete when they return. Messages to a target are applied in
// the order sent, and are complete once answered. RDMA is ordered with nothing. So whatever tells of earlier
// operations, or takes another way to the same memory, first waits here for those that it could overtake.

#include "onesided/order/store_order.hpp"
#include "onesided/path/targets.hpp"

namespace sidewire {

enum class Completion : std::uint8_t { local, remote };

// One window's. Calls take the device's lock unless they are given a guard.
class Order {
public:
    explicit Order(Targets& targets)
        : targets_(targets), device_(targets.device()), threads_(device_.host().threads) {}

    // ---- Around an operation ----

    void before_direct(Op op) const {
        op == Op::no_op ? store_order::before_read(threads_) : store_order::after_store();
    }
    // Packets that remote ranks must hold back until they have left the fences that this one has.
    bool needs_gates(const TargetState& state) const {
        return !state.stream.has_gates_for(targets_.engine().fences_left());
    }
    void before_message(Device::Guard& guard, TargetState& state);
    // For cross-memory attach and RDMA: waits for the target's messages, and those of earlier epochs on any
    // window.
    void before_bypass(Device::Guard& guard, TargetState& state);
    // With the device's lock held.
    void note_posted(TargetState& state);

    // ---- Around a message that tells of the operations so far: an unlock, or a signal ----

    void before_notice(Device::Guard& guard, TargetState& state) {
        if (state.rdma) [[unlikely]]
            await_copies(guard, state);
    }
    // Whether a signal through shared memory would overtake nothing.
    bool all_applied(int rank);

    // ---- Completion ----

    bool has_work(Completion completion) const {
        return has_work_[static_cast<std::size_t>(completion)].load(std::memory_order_relaxed);
    }
    void complete(TargetState& state, Completion completion);
    void complete(Device::Guard& guard, TargetState& state, Completion completion);
    void complete_all(Completion completion);
    // For the loads and stores among a flush's operations.
    void complete_direct(Completion completion) const {
        if (completion == Completion::remote)
            store_order::at_flush(windows_with_pointers_.load(std::memory_order_relaxed) > 0);
        else
            store_order::at_local_flush();
    }
    // Within a fence: waits for gets, and with `for_loads` for the messages that a load in the next epoch
    // could overtake. It wakes no rank, as all will come to the fence.
    void complete_for_fence(bool for_loads);
    // Waits until no operation of ours can still name the window.
    void drain();
    // Throws the error that an earlier operation met at its target, if there is one.
    void report_failure() {
        if (targets_.failure.pending()) [[unlikely]]
            throw_failure();
    }

    // The targets with operations in flight. Needs the device's lock.
    std::span<TargetState* const> active() const { return active_; }

private:
    using Pending = std::pair<TargetState*, PacketNumber>;

    Pending demand(Device::Guard& guard, TargetState& state, Completion completion);
    void await_answer(Device::Guard& guard, Pending pending);
    void await_copies(Device::Guard& guard, TargetState& state);
    void review_work();
    void throw_failure();

    // By Completion. Set with the device's lock held; a thread needs to see only its own work.
    std::array<std::atomic<bool>, 2> has_work_{};
    Targets& targets_;
    Device& device_;
    bool threads_;
    const std::atomic<int>& windows_with_pointers_ = targets_.engine().windows_with_pointers();
    std::vector<TargetState*> active_;
    std::vector<Pending> spare_;  // so that a flush allocates nothing
};

inline void Order::note_posted(TargetState& state) {
    for (std::atomic<bool>& flag : has_work_) flag.store(true, std::memory_order_relaxed);
    if (!state.listed) [[unlikely]] {
        active_.push_back(&state);
        state.listed = true;
    }
}

}  // namespace sidewire
