#pragma once

// What Signaller needs of a window whose ranks share memory and have no message in flight.

#include "onesided/protocol/wire.hpp"
#include "onesided/target/control.hpp"

namespace sidewire {

struct WaitDependency {};

struct Device {
    struct Guard {};
    Guard lock() { return {}; }
};

template <class Done>
void wait_until(Device& /*device*/, const WaitDependency& /*dependency*/, Done done) {
    while (!done()) checker::yield();
}

struct Exposure {
    Control* control;
    Striping striping;
};
using Target = Exposure;

// The way by message has only to compile: before_notice fails a model that takes it.
struct TargetState {
    struct Stream {
        void extend_horizon(TargetState& /*state*/) {}
        bool try_control(const wire::Message& /*message*/) { return false; }
        Stream& outbox() { return *this; }
        void push() {}
    } stream;
    WaitDependency dependency;
    WindowId window{};
};

template <class Done>
void wait_until(Device& device, Device::Guard& /*guard*/, const WaitDependency& dependency, Done done) {
    wait_until(device, dependency, done);
}

struct Targets {
    Exposure exposure;
    Device only_device{};
    TargetState only_state{};

    const Target& operator[](int /*rank*/) const { return exposure; }
    Device& device() { return only_device; }
    TargetState& state(int /*rank*/) { return only_state; }
};

struct Order {
    bool all_applied(int /*rank*/) { return true; }
    void before_notice(Device::Guard& /*guard*/, TargetState& /*state*/) { checker::require(false); }
};

}  // namespace sidewire
