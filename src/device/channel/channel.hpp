#pragma once

// A channel carries packets to a peer, in order, and brings back one answer for each, in order. The
// sender sets room aside for the answer, so serving a packet never waits for anything: that is why
// the protocol cannot deadlock, and why an answer also returns the packet's credit.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>

#include "base/bytes.hpp"

namespace sidewire {

struct Peer;

using ByteSpan = std::span<std::byte>;
using ByteView = std::span<const std::byte>;

// Counts from 1 on each link.
using PacketNumber = std::uint64_t;

// Requests and replies are whole multiples of this.
inline constexpr Bytes packet_alignment = 8;

// Who reads a packet at the other end.
enum class ServiceId : std::uint8_t { onesided, collective, rdma, failure_detector };
inline constexpr std::size_t service_count = 4;

struct PacketHead {
    ServiceId service;
    Bytes request_bytes;
    Bytes reply_bytes;
    bool answer_now;  // otherwise an empty answer may wait for traffic that goes the other way
};

// The sending end of a channel, to one peer.
class Link {
public:
    struct Limits {
        Bytes packet;       // the most for a request and its reply together
        Bytes batch;        // a packet of small messages is sent at this size
        Bytes chunk;        // the least that is worth sending ahead, as a piece of a long transfer
        Bytes segment = 1;  // a piece costs as much as the next whole multiple of this
    };

    virtual ~Link() = default;
    virtual Limits limits() const = 0;
    // Room of at least `least` bytes, for a request and its reply together; empty while there is no credit.
    virtual ByteSpan open(Bytes least) = 0;
    // Sends the request that was written at the start of that room. True if an answer will come unasked.
    virtual bool send(const PacketHead& head) = 0;
};

// What channels call back, always with the device's lock held.
class Receiver {
public:
    // False if the packet must wait.
    virtual bool admits(ServiceId /*service*/, ByteView /*request*/) const { return true; }
    // Fills in the whole reply, or refuses the packet as malformed.
    virtual bool serve(Peer& from, ServiceId service, ByteView request, ByteSpan reply) = 0;
    // The answer to the oldest unanswered packet.
    virtual void answered(Peer& by, bool accepted, ByteView reply) = 0;
    virtual void lost(Peer& peer, const std::string& why) = 0;
    // The peer's arena is mapped here from now on.
    virtual void found_neighbour(Peer& /*peer*/) {}

protected:
    ~Receiver() = default;
};

// For a step in giving up on a peer. Memory may have run out, and the steps that follow must still be taken.
template <class Step>
bool best_effort(Step step) noexcept try {
    step();
    return true;
} catch (const std::exception&) {
    return false;
}

// Why an exception has cost a peer. The fallback is short enough to need no allocation.
inline std::string loss_reason(const char* what, const std::exception& cause) noexcept {
    std::string why = "out of memory";
    best_effort([&] { why = std::string(what) + ": " + cause.what(); });
    return why;
}

}  // namespace sidewire
