#pragma once

#include <map>

#include "base/fifo.hpp"
#include "device/channel/credit_window.hpp"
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
    // Loses the peer, and tells it, as it would otherwise wait for ever for its answers.
    void disconnect(const std::string& why = "it sent a malformed frame") noexcept;

private:
    // What is held is the peer's requests and the replies to ours, and either may overshoot by a packet.
    static constexpr CreditTerms terms{
        .window = 4 << 20, .overhead = 4096, .batch = 1 << 20, .most_held = 16 << 20};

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
    void disconnect(const std::exception& cause) noexcept;

    Network& network_;
    Peer& peer_;
    CreditWindow<terms> credits_;

    FramePtr open_;
    std::uint32_t frames_sent_ = 0;
    std::uint32_t answered_ = 0;
    Fifo<Unanswered> unanswered_;

    std::uint32_t frames_delivered_ = 0;
    std::uint32_t served_ = 0;
    std::map<std::uint32_t, Early> early_;
};

}  // namespace sidewire
