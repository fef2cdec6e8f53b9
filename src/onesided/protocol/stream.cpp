#include "onesided/protocol/stream.hpp"

#include "datatype/wire_map.hpp"
#include "device/counters.hpp"
#include "onesided/perform.hpp"

namespace sidewire {
namespace {

// Below the length from which a run may go by RDMA.
constexpr Bytes longest_short = Bytes{63} << 10;

}  // namespace

Stream::Turn::Turn(Device::Guard& guard, Route& route) : stream_(route.stream) {
    wait_until(stream_.device_, guard, route.vigil, [&] { return !stream_.turn_taken_; });
    stream_.turn_taken_ = true;
}

Stream::Stream(Device& device, Peer& peer)
    : device_(device),
      outbox_(device.outbox(peer)),
      short_bytes_(
          std::min({outbox_.limits().chunk, (outbox_.limits().packet - wire::overhead) / 2, longest_short})),
      shared_(!peer.remote),
      maps_(device.settings().map_cache) {}

std::byte* Stream::wait_for_room(Device::Guard& guard, Route& route, Bytes request, Bytes reply) {
    std::byte* room = nullptr;
    wait_until(device_, guard, route.vigil,
               [&] { return (room = outbox_.try_append(ServiceId::onesided, request, reply)) != nullptr; });
    return room;
}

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

void Stream::send(Device::Guard& guard, Route& route, const Operation& operation, std::uint8_t flags,
                  Request* request) {
    const Layout& layout = *operation.target.layout;
    const Bytes total = operation.moved();
    const Bytes chunk = chunk_for(operation);
    // Where the target does the checking, each piece must describe the whole.
    const bool shaped =
        !layout.dense() || (route.unchecked && (chunk < total || operation.written() % total != 0 ||
                                                total < operation.target.size()));
    const std::uint64_t map = shaped && !layout.predefined() ? share_map(guard, route, layout) : 0;
    flags |= (shaped ? wire::shaped : 0) | (route.unchecked ? wire::reported : 0) |
             wire::float_flags(operation.op, layout.element());

    for (Bytes position = 0; position < total;) {
        const bool writes = position < operation.written();
        const Bytes bytes = std::min(chunk, (writes ? operation.written() : total) - position);
        const Bytes offset = operation.offset() + (shaped ? 0 : layout.true_lower() + position);
        const wire::Message message{wire::kind_of(operation.verb),
                                    writes ? operation.op : Op::no_op,
                                    layout.element(),
                                    flags,
                                    route.window,
                                    offset,
                                    static_cast<std::uint32_t>(bytes),
                                    0};
        std::byte* payload = append(guard, route, message);
        if (shaped) {
            const wire::Shape shape{map, operation.target.count, position};
            payload = static_cast<std::byte*>(mempcpy(payload, &shape, sizeof shape));
        }
        if (operation.verb == Verb::compare_and_swap)
            payload = static_cast<std::byte*>(mempcpy(payload, operation.compare, bytes));
        if (writes)
            pack_packet(operation.origin, operation.scale, position, {payload, payload + bytes}, shared_);
        route.last_issued = outbox_.newest();
        if (wire::reply_bytes(message) > 0) expect(route, message, operation, position, request);
        position += bytes;
        if (position == total) break;
        outbox_.push();
        // What a full socket has not taken moves only in a poll, and should while the next piece is packed.
        if (shared_) continue;
        device_.note_attention();
        device_.poll();
    }
}

void Stream::send_pieces(Device::Guard& guard, Route& route, const Pieces& pieces, Bytes disp_unit) {
    const Bytes bytes = pieces.bytes;
    const Count most = std::max<Count>(1, short_bytes_ / (bytes + Bytes{sizeof(Bytes)}));
    for (Count first = 0, end = 0; first < pieces.count(); first = end) {
        if (first > 0) outbox_.push();
        end = std::min(first + most, pieces.count());
        const wire::Message message{
            wire::kind_of(pieces.verb),
            pieces.op,
            pieces.element,
            static_cast<std::uint8_t>(wire::listed | wire::float_flags(pieces.op, pieces.element)),
            route.window,
            0,
            static_cast<std::uint32_t>((end - first) * bytes),
            static_cast<std::uint32_t>(end - first)};
        auto* offsets = reinterpret_cast<Bytes*>(append(guard, route, message));
        for (Count piece = first; piece < end; ++piece) *offsets++ = pieces.disps[piece] * disp_unit;
        route.last_issued = outbox_.newest();
        if (pieces.verb == Verb::get) {
            expect(route, message, Operation{Verb::get, Op::no_op}, 0, nullptr);
            auto& places = expected_.back().places =
                std::make_unique_for_overwrite<std::byte*[]>(end - first);
            for (Count piece = first; piece < end; ++piece) places[piece - first] = pieces.local(piece);
        } else {
            move_pieces(
                Op::replace, pieces.element, pieces.scale, bytes, first, end,
                [&](Count piece) { return reinterpret_cast<std::byte*>(offsets) + (piece - first) * bytes; },
                [&](Count piece) { return pieces.local(piece); });
        }
    }
}

void Stream::send_control(Device::Guard& guard, Route& route, const wire::Message& message) {
    append(guard, route, message);
    if (wire::reply_bytes(message) > 0) expect(route, message, Operation{Verb::put, Op::no_op}, 0, nullptr);
}

void Stream::send_in_parts(Device::Guard& guard, Route& route, wire::Message message, ByteView payload) {
    for (; !payload.empty(); payload = payload.subspan(message.bytes)) {
        message.bytes = std::min(std::ssize(payload), outbox_.limits().packet - wire::overhead);
        std::memcpy(append(guard, route, message), payload.data(), message.bytes);
    }
}

// A target looks for gates only at the start of a packet.
void Stream::send_gates(Device::Guard& guard, Route& route, const FencesLeft& fences) {
    outbox_.push();
    for (const FencesLeft::Entry& entry : fences.entries()) {
        if (entry.count <= fences_gated_) continue;
        append(guard, route, wire::control(wire::Kind::gate, {}, 0, static_cast<Bytes>(entry.fence)));
        horizon_ = outbox_.newest();
    }
    fences_gated_ = fences.count();
}

std::uint64_t Stream::share_map(Device::Guard& guard, Route& route, const Layout& layout) {
    if (maps_.has(layout)) {
        count(Counter::map_hits);
        return layout.id();
    }
    const ByteView map = wire_map(layout);
    if (map.size() > INT32_MAX) fail(ErrorClass::type, "the target datatype's description is over 2 GiB");
    while (const Layout* victim = maps_.victim_for(layout)) {
        append(guard, route, wire::control(wire::Kind::forget_map, {}, 0, static_cast<Bytes>(victim->id())));
        maps_.drop(*victim);
        count(Counter::map_evictions);
    }
    send_in_parts(guard, route,
                  wire::control(wire::Kind::define_map, {}, static_cast<int>(map.size()),
                                static_cast<Bytes>(layout.id())),
                  map);
    maps_.add(layout);
    count(Counter::maps_sent);
    return layout.id();
}

void Stream::answered(PacketNumber packet, bool accepted, ByteView reply) {
    refused_ |= !accepted;
    for (; !expected_.empty() && expected_.front().packet == packet; expected_.pop()) {
        Expected& expected = expected_.front();
        if (!accepted) {
            if (expected.route != nullptr) finish(expected, refusal(*expected.route));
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
    if (message.kind == wire::Kind::lock) lock_was_queued_ = status == wire::Status::queued;
    if (expected.route == nullptr) return;

    if (message.kind == wire::Kind::lock) {
        expected.route->lock_status = status;
    } else if (status == wire::Status::not_attached) {
        return finish(expected, not_attached(expected.route->vigil.rank, expected.range));
    } else if (wire::fetched_bytes(message) > 0 &&
               !(lock_was_queued_ && (message.flags & wire::conditional) != 0)) {
        const std::byte* fetched = reply + wire::status_bytes(message);
        const Buffer result{expected.result, expected.result_layout.get(), expected.result_count};
        if (expected.places) {
            const Bytes bytes = message.bytes / message.detail;
            move_pieces(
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
    Route* route = std::exchange(expected.route, nullptr);
    if (Request* request = expected.request) {
        if (!request->error) request->error = error;
        device_.finished().add_part(request);
    } else if (error) {
        route->failure.note(*error);
    }
}

void Stream::abandon(const Route* route, const std::string& why) {
    for (Expected& expected : expected_)
        if (expected.route != nullptr && (route == nullptr || expected.route == route))
            finish(expected, Error(ErrorClass::other, text("rank ", expected.route->vigil.rank, why)));
}

}  // namespace sidewire
