#pragma once

#include "onesided/order/order.hpp"

namespace sidewire {

// Advances other ranks' Signals, and waits for this one's.
class Signaller {
public:
    Signaller(Targets& targets, Order& order) : targets_(targets), order_(order) {}

    // It arrives after our operations at that rank have been applied.
    void signal(int rank, int index) {
        const Target& to = targets_[rank];
        if (to.control != nullptr && order_.all_applied(rank))
            to.control->signal(to.striping, index).fetch_add(1, std::memory_order_release);
        else
            send(rank, wire::Kind::signal, index);
    }

    // Follows the operations so far, without waiting for them.
    void send(int rank, wire::Kind kind, int detail) {
        TargetState& state = targets_.state(rank);
        Device::Guard guard = targets_.device().lock();
        order_.before_notice(guard, state);
        state.stream.extend_horizon(state);
        wait_until(targets_.device(), guard, state.dependency,
                   [&] { return state.stream.try_control(wire::control(kind, state.window, detail)); });
        state.stream.outbox().push();
    }

    bool reached(int index, std::uint32_t count) const {
        const Exposure& own = targets_.exposure;
        return has_reached(own.control->signal(own.striping, index).load(std::memory_order_acquire), count);
    }

    void await(int index, std::uint32_t count, const WaitDependency& dependency) const {
        wait_until(targets_.device(), dependency, [&] { return reached(index, count); });
    }

    static bool has_reached(std::uint32_t now, std::uint32_t count) {
        return static_cast<std::int32_t>(now - count) >= 0;
    }

private:
    Targets& targets_;
    Order& order_;
};

}  // namespace sidewire
