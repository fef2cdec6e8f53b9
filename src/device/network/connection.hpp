#pragma once

#include <map>

#include "base/fifo.hpp"
#include "device/network/network.hpp"

namespace sidewire {

// Both directions between this process and one remote peer: puts frames back in order, and bounds what
// is in flight. An empty answer costs no frame of its own unless the sender asks for it, since every
// frame says how many packets have been served.
class Connection {
public:
    // The kernel moves TCP data in units of just under 64 KiB, and each costs more than copying its bytes.
    static constexpr Bytes segment = (64 << 10) - 256;
    static constexpr Bytes longest_packet = FramePool::large_frame - sizeof(FrameHead);
    // Another packet costs more than overlapping with it gains, so chunks are as long as they can be.
    static constexpr Link::Limits limits{longest_packet, 64 << 10, longest_packet, segment};

    Connection(Network& network, Peer& peer) : network_(network), peer_(peer) {}

    ByteSpan open(Bytes least);
    bool send(const PacketHead& head);
    void arrived(const FrameHead& head, ByteView body) noexcept;
    // Delivers the frames that were held and whose turn has come.
    void resume() noexcept;

private:
    struct Unanswered {
        Bytes cost;
        Bytes reply_bytes;
    };
    struct Early {
        FrameHead head;
        std::vector<std::byte> body;
    };

    void transmit(FramePtr frame, FrameHead head);
    bool admitted(const FrameHead& head, ByteView body);
    void hold(const FrameHead& head, ByteView body);
    void deliver(const FrameHead& head, ByteView body);
    bool take_answers(const FrameHead& head, ByteView body);
    void serve(const FrameHead& head, ByteView request);
    void give_up(const std::exception& cause);
    void give_up(const std::string& why = "it sent a malformed frame");

    Network& network_;
    Peer& peer_;

    FramePtr open_;
    std::uint32_t frames_sent_ = 0;
    std::uint32_t answered_ = 0;
    Fifo<Unanswered> unanswered_;
    Bytes in_flight_ = 0;
    Bytes since_demand_ = 0;

    std::uint32_t frames_delivered_ = 0;
    std::uint32_t served_ = 0;
    std::map<std::uint32_t, Early> early_;
    Bytes early_bytes_ = 0;
};

}  // namespace sidewire
