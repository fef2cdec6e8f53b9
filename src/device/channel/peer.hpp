#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "device/channel/outbox.hpp"

namespace sidewire {

class Neighbour;

// Random, so that processes of separately started jobs can meet.
enum class ProcessId : std::uint64_t {};
// Equal for processes that can share memory.
enum class NodeId : std::uint64_t {};

// A process that this one deals with, or this one itself. Lives as long as the device.
struct Peer {
    ProcessId id{};
    NodeId node{};
    std::uint32_t index = 0;  // dense, for tables that the layers above keep by peer
    bool remote = false;      // reached through the network; SIDEWIRE_DEVICE=ucx makes neighbours so too
    std::atomic<bool> lost{false};   // orders nothing; the device's lock guards the rest
    Neighbour* neighbour = nullptr;  // if on this node
    std::unique_ptr<Outbox> outbox;  // from first use
    ByteView address;                // if remote
};

}  // namespace sidewire
