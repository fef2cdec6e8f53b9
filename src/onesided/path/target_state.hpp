#pragma once

#include <memory>

#include "device/wait.hpp"
#include "onesided/protocol/wire.hpp"

namespace sidewire {

class Stream;
struct RdmaState;

// The RMA counters of one window at one target, as packet numbers: an operation is issued once it is in a
// packet, and complete once the channel has counted that packet's answer. The device's lock guards it.
struct TargetState {
    Stream& stream;
    WaitDependency dependency;
    WindowId window;
    bool unchecked;      // the target is remote and dynamic, so only it can check ranges
    bool mapped;         // this process also reaches its memory by loads and stores
    LateError& failure;  // the window's
    PacketNumber last_issued = 0;
    PacketNumber last_fetch = 0;
    PacketNumber last_fenced = 0;  // the target sees to it that packets up to here are applied
    bool listed = false;           // among those with work in flight
    std::shared_ptr<RdmaState> rdma{};
};

inline Error refusal(const TargetState& state) {
    return {ErrorClass::rma_range,
            text("rank ", state.dependency.rank,
                 " refused an operation: its memory was detached, or its window freed")};
}

}  // namespace sidewire
