#include "onesided/target/server.hpp"

#include "datatype/wire_map.hpp"
#include "onesided/protocol/io_vector.hpp"
#include "onesided/target/perform.hpp"

namespace sidewire {
namespace {

// A WindowId is a slot, with the number of that slot's earlier uses above it.
constexpr std::uint32_t slot_limit = 1U << 20;

std::uint32_t slot_of(WindowId id) { return static_cast<std::uint32_t>(id) % slot_limit; }

bool well_formed(const wire::Message& message) {
    const auto verb = static_cast<Verb>(message.kind);
    if (message.element > Element::mixed || static_cast<std::size_t>(message.op) >= op_count) return false;
    if (verb == Verb::get) return message.op == Op::no_op;
    if (verb == Verb::put) return message.op == Op::replace;
    if (verb == Verb::compare_and_swap)
        return message.op == Op::replace && (message.flags & wire::shaped) == 0 &&
               allows_compare_and_swap(message.element) && message.bytes == size_of(message.element);
    return allows(message.op, message.element) && (verb != Verb::accumulate || message.op != Op::no_op);
}

bool whole_elements(Op op, Element element, Bytes bytes) {
    const Bytes grain = size_of(element);
    return op <= Op::no_op || bytes == grain || bytes % grain == 0;
}

}  // namespace

// One message that is being served.
struct Server::Call {
    Peer& from;
    wire::Message message;
    const std::byte* description;  // its Shape, or its offsets
    const std::byte* payload;
    std::byte* fetched;
    wire::Status status;
};

WindowId Server::expose(Exposure& exposure) {
    if (free_slots_.empty()) {
        if (slots_.size() == slot_limit)
            fail(ErrorClass::no_mem, "a process can have ", slot_limit, " windows");
        free_slots_.push(static_cast<std::uint32_t>(slots_.size()));
        slots_.push_back({WindowId{free_slots_.front()}, nullptr});
    }
    Slot& slot = slots_[free_slots_.front()];
    free_slots_.pop();
    slot = {WindowId{static_cast<std::uint32_t>(slot.id) + slot_limit}, &exposure};
    return slot.id;
}

void Server::withdraw(WindowId id) {
    slots_[slot_of(id)].exposure = nullptr;
    free_slots_.push(slot_of(id));
    checked_ = {};
}

Exposure* Server::find(WindowId id) const {
    return slot_of(id) < slots_.size() && slots_[slot_of(id)].id == id ? slots_[slot_of(id)].exposure
                                                                       : nullptr;
}

[[gnu::noinline]] Server::Source& Server::source(const Peer& peer) {
    if (peer.index >= sources_.size()) sources_.resize(peer.index + 1);
    auto& source = sources_[peer.index];
    if (!source) source = std::make_unique<Source>();
    return *source;
}

bool Server::admits(ByteView request) const {
    for (wire::Message message{}; gate_ && request.size() >= sizeof message;
         request = request.subspan(sizeof message)) {
        std::memcpy(&message, request.data(), sizeof message);
        if (message.kind != wire::Kind::gate) break;
        if (static_cast<wire::Fence>(message.offset) == gate_) return false;
    }
    return true;
}

[[gnu::flatten]] bool Server::serve(Peer& from, ByteView request, ByteSpan reply) {
    BorrowedFloatModes modes;
    while (!request.empty()) {
        Call call{from, {}, nullptr, nullptr, nullptr, wire::Status::done};
        const wire::Message& message = call.message;
        if (request.size() < sizeof message) return false;
        std::memcpy(&call.message, request.data(), sizeof message);
        const Bytes asked = wire::request_bytes(message);
        const Bytes owed = wire::reply_bytes(message);
        if (asked > std::ssize(request) || owed > std::ssize(reply)) return false;

        call.description = request.data() + sizeof message;
        call.payload = request.data() + wire::head_bytes(message);
        call.fetched = reply.data() + wire::status_bytes(message);
        if (wire::uses_float_modes(message.op, message.element))
            modes.use(static_cast<FloatModes>(message.flags >> 4));
        if (!dispatch(call)) return false;
        if ((message.flags & wire::reported) != 0)
            std::memcpy(reply.data(), &call.status, sizeof call.status);
        request = request.subspan(asked);
        reply = reply.subspan(owed);
    }
    return reply.empty();
}

inline bool Server::dispatch(Call& call) {
    const wire::Message& message = call.message;
    if (message.kind == wire::Kind::gate) return true;
    if (message.kind == wire::Kind::define_map) return define_map(call);
    if (message.kind == wire::Kind::forget_map) return source(call.from).maps.erase(message.offset) == 1;
    Exposure* exposure = find(message.window);
    // Nothing waits for a release or a recall, so one may come after its window has been freed.
    if (exposure == nullptr || exposure->control == nullptr) return wire::concerns_locks(message.kind);
    if (message.kind <= wire::Kind::compare_and_swap) {
        if (!well_formed(message) || message.bytes == 0 ||
            !whole_elements(message.op, message.element, message.bytes))
            return false;
        if ((message.flags & wire::listed) != 0) return access_listed(call, *exposure);
        return (message.flags & wire::shaped) != 0 ? access_shaped(call, *exposure)
                                                   : access_dense(call, *exposure);
    }

    if (wire::concerns_locks(message.kind))
        return exposure->locks == nullptr || exposure->locks->serve(call.from, message);
    switch (message.kind) {
        case wire::Kind::signal:
            if (message.detail >= static_cast<std::uint32_t>(exposure->signals.count())) return false;
            exposure->control->signal(exposure->striping, static_cast<int>(message.detail))
                .fetch_add(1, std::memory_order_release);
            return true;
        case wire::Kind::post:
            if (message.detail >= static_cast<std::uint32_t>(exposure->signals.ranks)) return false;
            ++exposure->posts[static_cast<int>(message.detail)];
            return true;
        case wire::Kind::notices: return take_notices(call, *exposure);
        default: return false;
    }
}

inline bool Server::access_dense(Call& call, Exposure& exposure) {
    const wire::Message& message = call.message;
    const auto verb = static_cast<Verb>(message.kind);
    const Bytes bytes = message.bytes;
    Range range{message.offset, 0};
    if (!Layout::of(message.element).dense() || __builtin_add_overflow(range.begin, bytes, &range.end))
        return false;
    const Buffer target{reinterpret_cast<std::byte*>(message.offset), &Layout::of(Element::byte), bytes};
    if (!is_exposed(call, exposure, target, range)) return call.status == wire::Status::not_attached;

    const std::byte* origin = call.payload + (verb == Verb::compare_and_swap ? bytes : 0);
    perform_dense(verb, message.op, message.element, exposure.address(message.offset), origin, call.fetched,
                  call.payload, bytes, {exposure.control->ranges, exposure.striping, range});
    return true;
}

[[gnu::noinline]] bool Server::access_shaped(Call& call, Exposure& exposure) {
    const wire::Message& message = call.message;
    wire::Shape shape{};
    std::memcpy(&shape, call.description, sizeof shape);
    const auto& maps = source(call.from).maps;
    const auto map = maps.find(shape.map);
    if (shape.map != 0 && map == maps.end()) return false;
    const Layout& layout = shape.map != 0 ? *map->second : Layout::of(message.element);
    if (layout.element() != message.element || !whole_elements(message.op, message.element, shape.position))
        return false;

    // Every piece of an access checks the whole of it, so one that is refused changes nothing.
    Buffer target{reinterpret_cast<std::byte*>(message.offset), &layout, shape.count};
    Range range{};
    if (shape.count <= 0 || !reach(target, message.offset, range)) return false;
    if (shape.position < 0 || shape.position > target.size() - message.bytes) return false;
    if (!is_exposed(call, exposure, target, range)) return call.status == wire::Status::not_attached;

    target.base = exposure.address(message.offset);
    perform_packed(static_cast<Verb>(message.kind), message.op, target, shape.position, message.bytes,
                   {call.payload, call.fetched, !call.from.remote},
                   {exposure.control->ranges, exposure.striping, range});
    return true;
}

[[gnu::noinline]] bool Server::access_listed(Call& call, Exposure& exposure) {
    const wire::Message& message = call.message;
    const auto verb = static_cast<Verb>(message.kind);
    const Count count = message.detail;
    if (verb > Verb::accumulate || exposure.dynamic || count == 0 || message.bytes % count != 0) return false;
    const Bytes bytes = message.bytes / count;
    if (!Layout::of(message.element).dense() || !whole_elements(message.op, message.element, bytes))
        return false;

    const auto offset = [&](Count piece) {
        Bytes value = 0;
        std::memcpy(&value, call.description + piece * sizeof value, sizeof value);
        return value;
    };
    Range starts{offset(0), offset(0)};
    for (Count piece = 1; piece < count; ++piece)
        starts = {std::min(starts.begin, offset(piece)), std::max(starts.end, offset(piece))};
    if (starts.begin < 0 || starts.end > exposure.size - bytes) return false;

    const auto there = [&](Count piece) { return exposure.address(offset(piece)); };
    std::optional<RangeGuard> guard;
    if (is_atomic(verb))
        guard.emplace(
            Protection{exposure.control->ranges, exposure.striping, {starts.begin, starts.end + bytes}});
    if (verb == Verb::get)
        move_each(
            Op::replace, message.element, nullptr, bytes, 0, count,
            [&](Count piece) { return call.fetched + piece * bytes; }, there);
    else
        move_each(message.op, message.element, nullptr, bytes, 0, count, there,
                  [&](Count piece) { return call.payload + piece * bytes; });
    return true;
}

inline bool Server::is_exposed(Call& call, const Exposure& exposure, const Buffer& target, Range range) {
    if (!exposure.dynamic) return range.begin >= 0 && range.end <= exposure.size;

    const RegionReader regions(exposure.control->regions, device_.arena().view());
    if (const auto region = regions.find(range.begin); region && range.end <= region->end) return true;
    const Checked now{call.message.window, regions.version(), call.message.offset, target.layout->id(),
                      target.count};
    if (now == checked_ || regions.covers(target, range)) {
        checked_ = now;
        return true;
    }
    if ((call.message.flags & wire::reported) != 0) call.status = wire::Status::not_attached;
    return false;
}

[[gnu::noinline]] bool Server::define_map(Call& call) {
    Source& origin = source(call.from);
    origin.partial_map.insert(origin.partial_map.end(), call.payload, call.payload + call.message.bytes);
    if (origin.partial_map.size() < call.message.detail) return true;

    const std::vector<std::byte> map = std::exchange(origin.partial_map, {});
    LayoutRef layout = decode_wire_map(map);
    return layout && origin.maps.emplace(call.message.offset, std::move(layout)).second;
}

// No round of a barrier brings more notices than there are ranks.
[[gnu::noinline]] bool Server::take_notices(const Call& call, Exposure& exposure) {
    const int ranks = exposure.signals.ranks;
    std::vector<wire::Notice>& held = exposure.notices[call.message.detail % 2];
    const Count most = Count{ranks} * (Dissemination{0, ranks}.rounds() + 1);
    for (std::size_t at = 0; at + sizeof(wire::Notice) <= call.message.bytes; at += sizeof(wire::Notice)) {
        wire::Notice notice{};
        std::memcpy(&notice, call.payload + at, sizeof notice);
        if (notice.left < 0 || notice.left >= notice.distance || notice.distance >= ranks) return false;
        if (std::ssize(held) == most) return false;
        held.push_back(notice);
    }
    return true;
}

}  // namespace sidewire
