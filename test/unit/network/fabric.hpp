#pragma once

#include <map>
#include <random>
#include <unordered_map>
#include <unordered_set>

#include "device/network/transport.hpp"

namespace sidewire::simulated {

using Tick = std::int64_t;

// A network within one process. Each frame and each RDMA copy takes from 1 to `longest_delay` ticks, drawn
// from the seed, so they overtake each other freely.
class Fabric {
public:
    Fabric(std::uint64_t seed, Tick longest_delay) : random_(seed), longest_delay_(longest_delay) {}

    // `on_poll` runs before each poll; that is where a simulation lets other ranks run.
    std::unique_ptr<Transport> plug_in(Transport::Listener& listener, ProcessId self,
                                       std::function<void()> on_poll);
    // The process vanishes: all that is sent to it is dropped, and its senders learn that it has failed.
    void unplug(ProcessId process) { unplugged_.insert(process); }

    // Instead of going to its destination, each frame returns to its sender as if from `mirror(destination)`.
    std::function<ProcessId(ProcessId)> mirror;

    Tick now = 0;
    // Totals so far.
    std::int64_t events = 0;
    std::int64_t frames_overtaken = 0;
    std::int64_t copies = 0;
    std::int64_t registrations = 0;
    std::int64_t copies_into_unregistered_memory = 0;
    std::unordered_map<ProcessId, std::int64_t> frames_from;
    std::unordered_map<ProcessId, std::unordered_set<ProcessId>> endpoints_of;

private:
    class Port;
    using Delivery = std::function<void(Transport::Listener&)>;

    Tick schedule(ProcessId at, Delivery delivery);

    std::mt19937_64 random_;
    Tick longest_delay_;
    std::unordered_map<ProcessId, std::multimap<Tick, Delivery>> due_;
    std::unordered_set<ProcessId> unplugged_;
    std::map<std::int64_t, std::pair<ByteSpan, std::weak_ptr<void>>> registered_;  // by key
};

}  // namespace sidewire::simulated
