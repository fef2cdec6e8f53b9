#pragma once

// The shared-memory channel. A ring lies in its sender's arena. Each packet takes one cell, which the
// receiver overwrites with the answer, so a small round trip moves a single cache line. A request or
// reply that is too long for the cell lies in the ring's data area.

#include <array>
#include <atomic>

#include "base/prefetch.hpp"
#include "device/channel/channel.hpp"
#include "device/memory/arena.hpp"

namespace sidewire {

struct Ring {
    enum class Phase : std::uint8_t { unused, requested, accepted, refused };
    struct alignas(8) Label {
        Phase phase;
        ServiceId service;
        std::uint16_t data_line;      // where the packet starts in the data area
        std::uint16_t request_words;  // in units of packet_alignment
        std::uint16_t reply_words;
    };
    static constexpr Bytes inline_bytes = cache_line - sizeof(Label);
    struct alignas(cache_line) Cell {
        std::atomic<Label> label;  // each store publishes the request, or the reply
        std::array<std::byte, inline_bytes> content;
    };
    static constexpr std::size_t cell_count = 64;

    std::array<Cell, cell_count> cells;
    // The data area follows.
    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

class RingSender {
public:
    RingSender(Arena& arena, Bytes data_bytes);

    Link::Limits limits() const;
    ByteSpan open(Bytes least);
    void send(const PacketHead& head);

    // Hands the answers that have come to the receiver; true if there were any.
    bool collect(Peer& peer, Receiver& receiver);
    bool waiting() const { return answered_ != sent_; }
    PacketNumber answered() const { return answered_; }
    const std::byte* address() const { return memory_.get(); }

private:
    // A batch of small messages is gathered aside: in the ring, each would wait for a line from the other
    // core.
    static constexpr Bytes longest_staged = 256;

    Arena::Block memory_;
    Ring& ring_;
    Bytes data_bytes_;
    PacketNumber sent_ = 0;
    PacketNumber answered_ = 0;
    // Running totals of data bytes taken and freed; a position in the area is a total modulo its size.
    Bytes taken_ = 0;
    Bytes freed_ = 0;
    std::array<Bytes, Ring::cell_count> taken_after_{};
    bool staged_ = false;
    alignas(cache_line) std::array<std::byte, 2304> stage_{};
};

class RingReceiver {
public:
    RingReceiver(Ring& ring, Peer& sender) : ring_(&ring), sender_(&sender) {}

    bool has_request() const {
        return ring_->cells[next_].label.load(std::memory_order_acquire).phase == Ring::Phase::requested;
    }
    // While there is none, gets ready for one like the last.
    void anticipate() const { prefetch(anticipated_.data(), std::ssize(anticipated_)); }
    void serve_one(Receiver& receiver);

private:
    Ring* ring_;
    Peer* sender_;
    std::size_t next_ = 0;
    ByteView anticipated_;
};

}  // namespace sidewire
