#include "collective/messages.hpp"

#include <algorithm>
#include <cstring>

namespace sidewire {

bool CollectiveMessages::send_head(Peer& to, const PieceHead& head) {
    std::byte* piece = device_.outbox(to).try_append(ServiceId::collective, sizeof head);
    if (piece != nullptr) std::memcpy(piece, &head, sizeof head);
    device_.outbox(to).push();
    return piece != nullptr;
}

std::byte* CollectiveMessages::open_piece(Peer& to, Stream& stream, Bytes bytes, CallLabel label) {
    const Bytes padded = round_up(bytes, packet_alignment);
    std::byte* piece = device_.outbox(to).try_append(ServiceId::collective, sizeof(PieceHead) + padded);
    if (piece == nullptr) return nullptr;
    const PieceHead head{context_,
                         label,
                         0,
                         {},
                         static_cast<std::uint32_t>(bytes),
                         static_cast<std::uint32_t>(stream.credits.take_batch())};
    std::memcpy(piece, &head, sizeof head);
    std::memset(piece + sizeof head + bytes, 0, padded - bytes);
    return piece + sizeof head;
}

Bytes CollectiveMessages::send(Peer& to, Data from, Bytes bytes, Bytes grain, CallLabel label) {
    Stream& stream = streams_[&to];
    const Bytes room = device_.outbox(to).limits().packet - Bytes{sizeof(PieceHead)} - packet_alignment;
    Bytes sent = 0;
    while (sent < bytes) {
        const Bytes length = std::min(bytes - sent, room - room % grain);
        if (!stream.credits.covers(length)) break;
        std::byte* piece = open_piece(to, stream, length, label);
        if (piece == nullptr) break;
        (from + sent).pack(piece, length);
        stream.credits.spend(length);
        sent += length;
    }
    return sent;
}

Bytes CollectiveMessages::take(Stream& stream, CallLabel label, ByteView bytes) {
    const Expected& expected = stream.expected;
    const Bytes length = std::min(std::ssize(bytes), expected.bytes - stream.received);
    if (length == 0) return 0;
    if (!label.matches(expected.label)) mismatch_ = label;
    if (mismatch_) return 0;
    expected.traffic->merge(label.traffic());
    BorrowedFloatModes modes;
    modes.use(expected.modes);
    expected.sink.take(expected.reduction, bytes.data(), stream.received, length);
    stream.received += length;
    if (stream.received == expected.bytes) --expecting_;
    return length;
}

// Credit mostly rides on the opposite stream, and gets a piece of its own only when much is owed.
void CollectiveMessages::owe(Peer& to, Stream& stream, Bytes bytes) {
    stream.credits.accrue(bytes);
    if (stream.credits.batch_is_due() && !std::exchange(stream.listed, true)) creditors_.push_back(&to);
}

bool CollectiveMessages::arrived(Peer& from, const PieceHead& head, ByteView bytes) {
    Stream& stream = streams_[&from];
    stream.credits.refund(head.credit);
    if (head.stalled_call != 0) stalled_call_ = {head.stalled_call, head.label};
    if (head.disagreement.call != 0) disagreement_ = head.disagreement;
    if (bytes.empty()) return true;
    const Bytes taken = stream.early.empty() ? take(stream, head.label, bytes) : 0;
    if (taken == std::ssize(bytes)) {
        owe(from, stream, taken);
        return true;
    }
    if (!stream.credits.hold(std::ssize(bytes))) return false;
    stream.early.push_back({head.label, {bytes.begin(), bytes.end()}, taken});
    return true;
}

bool CollectiveMessages::expect(Peer& from, const Expected& expected) {
    Stream& stream = streams_[&from];
    if (stream.received < stream.expected.bytes) return false;
    stream.expected = expected;
    stream.received = 0;
    if (expected.bytes > 0) ++expecting_;
    while (!stream.early.empty()) {
        Early& early = stream.early.front();
        early.taken += take(stream, early.label, ByteView(early.bytes).subspan(early.taken));
        if (early.taken < std::ssize(early.bytes)) break;
        stream.credits.release(early.taken);
        owe(from, stream, early.taken);
        stream.early.pop_front();
    }
    return true;
}

std::optional<CallLabel> CollectiveMessages::announced(Peer& from) {
    const Stream& stream = streams_[&from];
    return stream.early.empty() ? std::nullopt : std::optional(stream.early.front().label);
}

bool CollectiveMessages::flush() {
    std::erase_if(creditors_, [this](Peer* peer) {
        Stream& stream = streams_[peer];
        stream.listed = stream.credits.batch_is_due() && open_piece(*peer, stream, 0, {}) == nullptr;
        return !stream.listed;
    });
    device_.push_all();
    return expecting_ == 0 && creditors_.empty();
}

void CollectiveMessages::abandon() {
    for (auto& [peer, stream] : streams_) stream.expected.bytes = stream.received;
    expecting_ = 0;
}

}  // namespace sidewire
