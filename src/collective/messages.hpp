#pragma once

// How the ranks of a communicator talk where they have no shared segments: as an ordered stream of bytes to
// each peer, over the device's channels. Every rank runs its calls in order, so streams need no tags.

#include <deque>
#include <unordered_map>
#include <vector>

#include "base/float_modes.hpp"
#include "collective/label.hpp"
#include "device/channel/credit_window.hpp"
#include "device/device.hpp"

namespace sidewire {

// Names a communicator on all its ranks.
enum class ContextId : std::uint64_t {};

// Precedes each piece of a stream, which is padded to packet_alignment.
struct PieceHead {
    ContextId context;
    CallLabel label;
    std::uint64_t stalled_call;  // or 0
    Disagreement disagreement;
    std::uint32_t bytes;   // 0 if the head is all that it says
    std::uint32_t credit;  // for what the sender has taken from the opposite stream
};

// One communicator's streams. Used with the device's lock held.
class CollectiveMessages {
public:
    // A sender runs at most this far ahead of what its receiver has taken.
    static constexpr Bytes window = Bytes{2} << 20;
    // Two ranks may each send this much before either receives.
    static constexpr Bytes eager_bytes = window / 4;

    struct Expected {
        Sink sink;
        Reduction reduction;
        Bytes bytes = 0;
        CallLabel label{};
        HostTraffic* traffic = nullptr;  // merged with the sender's
        FloatModes modes{};
    };

    CollectiveMessages(Device& device, ContextId context) : device_(device), context_(context) {}

    // Sends as many whole grains as there is credit for, and returns their bytes.
    Bytes send(Peer& to, Data from, Bytes bytes, Bytes grain, CallLabel label);
    // Says where the next bytes of a stream go. False until those expected before have all come.
    bool expect(Peer& from, const Expected& expected);
    // The call that a stream's next bytes belong to, once they are here.
    std::optional<CallLabel> announced(Peer& from);
    // Sends what is batched, and returns credit. True if all is gone and all expected bytes are in.
    bool flush();
    // Another rank's call, if one turned out to differ from this rank's.
    std::optional<CallLabel> mismatch() const { return mismatch_; }
    // See agreement.cpp. Each is false if there is no room to send.
    bool announce(Peer& to, StalledCall call) {
        return send_head(to, {context_, call.label, call.call, {}, 0, 0});
    }
    bool announce(Peer& to, Disagreement found) { return send_head(to, {context_, {}, 0, found, 0, 0}); }
    StalledCall stalled_call() const { return stalled_call_; }
    Disagreement disagreement() const { return disagreement_; }
    // After an error, so that nothing more is written to the call's buffers.
    void abandon();

    // False if the sender has overrun the window.
    bool arrived(Peer& from, const PieceHead& head, ByteView bytes);

private:
    static constexpr CreditTerms terms{
        .window = window, .overhead = 128, .batch = window / 2, .most_held = window};

    struct Early {
        CallLabel label;
        std::vector<std::byte> bytes;
        Bytes taken;
    };
    struct Stream {
        CreditWindow<terms> credits;
        bool listed = false;  // in creditors_
        Expected expected;
        Bytes received = 0;
        std::deque<Early> early;
    };

    bool send_head(Peer& to, const PieceHead& head);
    std::byte* open_piece(Peer& to, Stream& stream, Bytes bytes, CallLabel label);
    Bytes take(Stream& stream, CallLabel label, ByteView bytes);
    void owe(Peer& to, Stream& stream, Bytes bytes);

    Device& device_;
    ContextId context_;
    std::unordered_map<Peer*, Stream> streams_;
    std::vector<Peer*> creditors_;
    int expecting_ = 0;
    StalledCall stalled_call_;
    Disagreement disagreement_;
    std::optional<CallLabel> mismatch_;
};

}  // namespace sidewire
