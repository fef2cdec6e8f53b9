#include "onesided/path/stream.hpp"

#include "base/counters.hpp"
#include "datatype/wire_map.hpp"
#include "onesided/path/select.hpp"
#include "onesided/target/perform.hpp"

namespace sidewire {

Stream::Stream(Device& device, Peer& peer)
    : device_(device),
      outbox_(device.outbox(peer)),
      short_bytes_(std::min({outbox_.limits().chunk, (outbox_.limits().packet - wire::overhead) / 2,
                             threshold::bulk_bytes - 1024})),
      shared_(!peer.remote),
      maps_(device.settings().map_cache) {}

// Short enough that packing, transport and applying overlap, and long enough to pay for a packet.
Bytes Stream::chunk_for(const Operation& operation) const {
    const Link::Limits& limits = outbox_.limits();
    const int directions = fetches(operation.verb) && operation.op != Op::no_op ? 2 : 1;
    const Bytes longest = (limits.packet - wire::overhead) / directions;
    const Bytes bytes = operation.moved();
    const Bytes wanted = std::min(longest, std::max(limits.chunk, bytes / 2));
    const Bytes chunk = wanted - wanted % limits.segment;
    if (bytes <= chunk) return bytes;
    const Bytes unit = operation.target.layout->grain() * (chunk >= 4096 ? 64 : 1);
    const Bytes whole_units = chunk - chunk % unit;
    const Bytes pieces = (bytes + whole_units - 1) / whole_units;
    return (bytes + pieces * unit - 1) / (pieces * unit) * unit;
}

Result Stream::send(TargetState& state, Transfer& transfer) {
    const Operation& operation = transfer.operation;
    if (is_short(operation)) return send_short(state, operation, transfer.request);
    const Layout& layout = *operation.target.layout;
    const Bytes total = operation.moved();
    const Bytes chunk = chunk_for(operation);
    // Where the target does the checking, each piece must describe the whole.
    const bool shaped =
        !layout.dense() || (state.unchecked && (chunk < total || operation.written() % total != 0 ||
                                                total < operation.target.size()));
    const std::uint64_t map = shaped && !layout.predefined() ? layout.id() : 0;
    // While this waited for credit, another thread's map may have displaced it.
    const bool known = map != 0 && maps_.has(layout) && unsent_map_.get() != &layout;
    if (map != 0 && !known && !share_map(layout)) return Result::retry;
    const std::uint8_t flags = (shaped ? wire::shaped : 0) | (state.unchecked ? wire::reported : 0) |
                               wire::float_flags(operation.op, layout.element());
    for (Bytes& position = transfer.position; position < total;) {
        const bool writes = position < operation.written();
        const Bytes bytes = std::min(chunk, (writes ? operation.written() : total) - position);
        const Bytes offset = operation.offset() + (shaped ? 0 : layout.true_lower() + position);
        const wire::Message message{wire::kind_of(operation.verb),
                                    writes ? operation.op : Op::no_op,
                                    layout.element(),
                                    flags,
                                    state.window,
                                    offset,
                                    static_cast<std::uint32_t>(bytes),
                                    0};
        std::byte* payload = append(message);
        if (payload == nullptr) return Result::retry;
        if (known && position == 0) count(Counter::map_hits);
        if (shaped) {
            const wire::Shape shape{map, operation.target.count, position};
            payload = static_cast<std::byte*>(mempcpy(payload, &shape, sizeof shape));
        }
        if (operation.verb == Verb::compare_and_swap)
            payload = static_cast<std::byte*>(mempcpy(payload, operation.compare, bytes));
        if (writes)
            pack_packet(operation.origin, operation.scale, position, {payload, payload + bytes}, shared_);
        state.last_issued = outbox_.newest();
        if (wire::reply_bytes(message) > 0) expect(state, message, operation, position, transfer.request);
        position += bytes;
        if (position == total) break;
        outbox_.push();
        // What a full socket has not taken moves only in a poll, and should while the next piece is packed.
        if (shared_) continue;
        device_.note_attention();
        device_.poll();
    }
    return Result::posted;
}

Result Stream::send(TargetState& state, const IoVector& vector, Bytes disp_unit, Count& sent) {
    const Bytes bytes = vector.bytes;
    const Count most = std::max<Count>(1, short_bytes_ / (bytes + Bytes{sizeof(Bytes)}));
    while (sent < vector.count()) {
        if (sent > 0) outbox_.push();
        const Count first = sent;
        const Count end = std::min(first + most, vector.count());
        const wire::Message message{
            wire::kind_of(vector.verb),
            vector.op,
            vector.element,
            static_cast<std::uint8_t>(wire::listed | wire::float_flags(vector.op, vector.element)),
            state.window,
            0,
            static_cast<std::uint32_t>((end - first) * bytes),
            static_cast<std::uint32_t>(end - first)};
        auto* offsets = reinterpret_cast<Bytes*>(append(message));
        if (offsets == nullptr) return Result::retry;
        sent = end;
        for (Count piece = first; piece < end; ++piece) *offsets++ = vector.disps[piece] * disp_unit;
        state.last_issued = outbox_.newest();
        if (vector.verb == Verb::get) {
            expect(state, message, Operation{Verb::get, Op::no_op}, 0, nullptr);
            auto& places = expected_.back().places =
                std::make_unique_for_overwrite<std::byte*[]>(end - first);
            for (Count piece = first; piece < end; ++piece) places[piece - first] = vector.local(piece);
        } else {
            move_each(
                Op::replace, vector.element, vector.scale, bytes, first, end,
                [&](Count piece) { return reinterpret_cast<std::byte*>(offsets) + (piece - first) * bytes; },
                [&](Count piece) { return vector.local(piece); });
        }
    }
    return Result::posted;
}

bool Stream::try_in_parts(wire::Message message, ByteView& rest) {
    for (; !rest.empty(); rest = rest.subspan(message.bytes)) {
        message.bytes = std::min(std::ssize(rest), outbox_.limits().packet - wire::overhead);
        std::byte* payload = append(message);
        if (payload == nullptr) return false;
        std::memcpy(payload, rest.data(), message.bytes);
    }
    return true;
}

bool Stream::post(const wire::Message& message) {
    backlog_.emplace() = message;
    return send_backlog();
}

bool Stream::send_backlog() {
    while (!backlog_.empty() && try_control(backlog_.front())) backlog_.pop();
    return backlog_.empty();
}

// A target looks for gates only at the start of a packet.
bool Stream::try_gates(const FencesLeft& fences) {
    outbox_.push();
    for (const FencesLeft::Entry& entry : fences.entries()) {
        if (entry.count <= fences_gated_) continue;
        if (!try_control(wire::control(wire::Kind::gate, {}, 0, static_cast<Bytes>(entry.fence))))
            return false;
        horizon_ = outbox_.newest();
        fences_gated_ = entry.count;
    }
    fences_gated_ = fences.count();
    return true;
}

// A target takes one map at a time, so whichever thread comes next sends the rest of it.
bool Stream::finish_map() {
    if (!unsent_map_) return true;
    const wire::Message message =
        wire::control(wire::Kind::define_map, {}, static_cast<int>(wire_map(*unsent_map_).size()),
                      static_cast<Bytes>(unsent_map_->id()));
    if (!try_in_parts(message, unsent_map_bytes_)) return false;
    unsent_map_ = {};
    return true;
}

bool Stream::share_map(const Layout& layout) {
    if (!finish_map()) return false;
    if (maps_.has(layout)) return true;
    const ByteView map = wire_map(layout);
    if (map.size() > INT32_MAX) fail(ErrorClass::type, "the target datatype's description is over 2 GiB");
    while (const Layout* victim = maps_.victim_for(layout)) {
        if (!try_control(wire::control(wire::Kind::forget_map, {}, 0, static_cast<Bytes>(victim->id()))))
            return false;
        maps_.drop(*victim);
        count(Counter::map_evictions);
    }
    maps_.add(layout);
    count(Counter::maps_sent);
    unsent_map_ = layout;
    unsent_map_bytes_ = map;
    return finish_map();
}

void Stream::answered(PacketNumber packet, bool accepted, ByteView reply) {
    refused_ |= !accepted;
    for (; !expected_.empty() && expected_.front().packet == packet; expected_.pop()) {
        Expected& expected = expected_.front();
        if (!accepted) {
            if (expected.state != nullptr) finish(expected, refusal(*expected.state));
            continue;
        }
        take_reply(expected, reply.data());
        reply = reply.subspan(wire::reply_bytes(expected.message));
    }
}

void Stream::take_reply(Expected& expected, const std::byte* reply) {
    const wire::Message& message = expected.message;
    auto status = wire::Status::done;
    if ((message.flags & wire::reported) != 0) std::memcpy(&status, reply, sizeof status);
    if (expected.state == nullptr) return;
    if (status == wire::Status::not_attached)
        return finish(expected, not_attached(expected.state->dependency.rank, expected.range));
    if (wire::fetched_bytes(message) > 0) {
        const std::byte* fetched = reply + wire::status_bytes(message);
        const Buffer result{expected.result, expected.result_layout.get(), expected.result_count};
        if (expected.places) {
            const Bytes bytes = message.bytes / message.detail;
            move_each(
                Op::replace, Element::byte, nullptr, bytes, 0, message.detail,
                [&](Count piece) { return expected.places[piece]; },
                [&](Count piece) { return fetched + piece * bytes; });
        } else if (result.layout->dense())
            apply(Op::replace, Element::byte, first_byte(result) + expected.position, fetched, message.bytes);
        else
            Segment(result, expected.position).unpack(fetched, message.bytes);
    }
    if (expected.request != nullptr) finish(expected, std::nullopt);
}

void Stream::finish(Expected& expected, const std::optional<Error>& error) {
    TargetState* state = std::exchange(expected.state, nullptr);
    if (Request* request = expected.request) {
        if (!request->error) request->error = error;
        device_.finished().add_part(request);
    } else if (error) {
        state->failure.note(*error);
    }
}

void Stream::abandon(const TargetState* state, const std::string& why) {
    if (state == nullptr) backlog_ = {};
    for (Expected& expected : expected_)
        if (expected.state != nullptr && (state == nullptr || expected.state == state))
            finish(expected, Error(ErrorClass::other, text("rank ", expected.state->dependency.rank, why)));
}

}  // namespace sidewire
