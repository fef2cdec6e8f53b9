#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "device/channel/channel.hpp"

namespace sidewire {

class Neighbour;

// Random, so that processes of separately started jobs can meet.
enum class ProcessId : std::uint64_t {};
// Equal for processes that can share memory.
enum class NodeId : std::uint64_t {};

// Who a process is and where to reach it; what is sent to it goes through an Endpoint. Lives as long as the
// device.
struct Peer {
    ProcessId id{};
    NodeId node{};
    std::uint32_t index = 0;  // dense, for tables that the layers above keep by peer
    bool remote = false;      // reached through the network; SIDEWIRE_DEVICE=ucx makes neighbours so too
    std::atomic<bool> lost{false};   // orders nothing; the device's lock guards the rest
    Neighbour* neighbour = nullptr;  // if on this node
    ByteView address;                // if remote
};

}  // namespace sidewire
