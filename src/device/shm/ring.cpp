#include "device/shm/ring.hpp"

#include <algorithm>
#include <cstring>

namespace sidewire {
namespace {

constexpr Bytes line = cache_line;
// Whoever waits for a cell keeps fetching the data's lines as well, so that they cross along with it and not
// after it. With more lines than this, the writer would lose them again before it had finished.
constexpr Bytes longest_anticipated = 10 * line;

Bytes request_bytes(Ring::Label label) { return label.request_words * packet_alignment; }
Bytes reply_bytes(Ring::Label label) { return label.reply_words * packet_alignment; }
bool fits_cell(Bytes bytes) { return bytes <= Ring::inline_bytes; }
Bytes in_data_area(Bytes bytes) { return fits_cell(bytes) ? 0 : round_up(bytes, line); }

std::byte* long_request(Ring& ring, Ring::Label label) { return ring.data() + label.data_line * line; }
std::byte* long_reply(Ring& ring, Ring::Label label) {
    return long_request(ring, label) + in_data_area(request_bytes(label));
}

}  // namespace

RingSender::RingSender(Arena& arena, Bytes data_bytes)
    : memory_(arena.block(sizeof(Ring) + data_bytes, page)),
      ring_(*reinterpret_cast<Ring*>(memory_.get())),
      data_bytes_(data_bytes) {}

Link::Limits RingSender::limits() const {
    const Bytes packet = std::min<Bytes>(data_bytes_ / 4, 32 << 10);
    return {packet, std::min<Bytes>(packet / 2, 2048), std::min<Bytes>(packet, 8192)};
}

ByteSpan RingSender::open(Bytes least) {
    constexpr Bytes padding = 2 * line;  // request and reply each end at a line
    if (sent_ - answered_ == Ring::cell_count) return {};
    const Bytes to_end = data_bytes_ - (taken_ & (data_bytes_ - 1));
    const Bytes skipped = to_end < least + padding + line ? to_end : 0;
    const Bytes unused = data_bytes_ - (taken_ + skipped - freed_);
    if (unused < least + padding + line) return {};
    taken_ += skipped;
    const Bytes start = taken_ & (data_bytes_ - 1);
    const Bytes room = std::min(unused, data_bytes_ - start) - padding;
    staged_ = least <= longest_staged;
    if (staged_) return {stage_.data(), stage_.data() + std::min(room, std::ssize(stage_))};
    return {ring_.data() + start, ring_.data() + start + room};
}

void RingSender::send(const PacketHead& head) {
    const Bytes start = taken_ & (data_bytes_ - 1);
    const std::size_t index = sent_++ % Ring::cell_count;
    taken_ += in_data_area(head.request_bytes) + in_data_area(head.reply_bytes);
    taken_after_[index] = taken_;

    Ring::Cell& cell = ring_.cells[index];
    if (fits_cell(head.request_bytes))
        std::memcpy(cell.content.data(), staged_ ? stage_.data() : ring_.data() + start, Ring::inline_bytes);
    else if (staged_)
        std::memcpy(ring_.data() + start, stage_.data(), head.request_bytes);
    cell.label.store({Ring::Phase::requested, head.service, static_cast<std::uint16_t>(start / line),
                      static_cast<std::uint16_t>(head.request_bytes / packet_alignment),
                      static_cast<std::uint16_t>(head.reply_bytes / packet_alignment)},
                     std::memory_order_release);
    // The next packet is likely to be like this one, and this one's journey leaves time to spare.
    const Bytes next = taken_ & (data_bytes_ - 1);
    if (head.request_bytes > longest_anticipated && head.request_bytes <= std::ssize(stage_))
        prefetch_to_write(ring_.data() + next,
                          std::min(in_data_area(head.request_bytes), data_bytes_ - next));
}

bool RingSender::collect(Peer& peer, Receiver& receiver) {
    const PacketNumber before = answered_;
    while (waiting()) {
        const std::size_t index = answered_ % Ring::cell_count;
        const Ring::Cell& cell = ring_.cells[index];
        const Ring::Label label = cell.label.load(std::memory_order_acquire);
        const Bytes bytes = reply_bytes(label);
        if (label.phase == Ring::Phase::requested) {
            if (bytes <= longest_anticipated) prefetch(long_reply(ring_, label), in_data_area(bytes));
            break;
        }
        const std::byte* reply = fits_cell(bytes) ? cell.content.data() : long_reply(ring_, label);
        prefetch(reply, in_data_area(bytes));
        receiver.answered(peer, label.phase == Ring::Phase::accepted, {reply, reply + bytes});
        freed_ = taken_after_[index];
        ++answered_;
    }
    return answered_ != before;
}

void RingReceiver::serve_one(Receiver& receiver) {
    Ring::Cell& cell = ring_->cells[next_];
    next_ = (next_ + 1) % Ring::cell_count;
    Ring::Label label = cell.label.load(std::memory_order_acquire);
    const Bytes asked = request_bytes(label);
    const Bytes owed = reply_bytes(label);

    // The sender is polling the cell, so a short reply is built aside and goes in with the label.
    alignas(packet_alignment) std::array<std::byte, Ring::inline_bytes> short_reply;
    const std::byte* request = fits_cell(asked) ? cell.content.data() : long_request(*ring_, label);
    std::byte* reply = fits_cell(owed) ? short_reply.data() : long_reply(*ring_, label);
    prefetch(request, in_data_area(asked));
    const bool accepted =
        receiver.serve(*sender_, label.service, {request, request + asked}, {reply, reply + owed});

    if (owed > 0 && fits_cell(owed)) cell.content = short_reply;
    const std::byte* next = long_reply(*ring_, label) + in_data_area(owed);
    anticipated_ = {next, next + (asked <= longest_anticipated ? in_data_area(asked) : 0)};
    label.phase = accepted ? Ring::Phase::accepted : Ring::Phase::refused;
    cell.label.store(label, std::memory_order_release);
}

}  // namespace sidewire
