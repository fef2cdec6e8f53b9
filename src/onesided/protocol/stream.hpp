#pragma once

#include <cstring>

#include "datatype/transfer.hpp"
#include "device/fifo.hpp"
#include "device/wait.hpp"
#include "onesided/pieces.hpp"
#include "onesided/protocol/fences_left.hpp"
#include "onesided/protocol/map_cache.hpp"
#include "onesided/protocol/wire.hpp"

namespace sidewire {

class Stream;
struct RdmaRoute;

// The RMA counters of one window at one target, as packet numbers: an operation is issued once it is in
// a packet, and complete once the channel has counted that packet's answer.
struct Route {
    Stream& stream;
    Vigil vigil;
    WindowId window;
    bool unchecked;      // the target is remote and dynamic, so only it can check ranges
    LateError& failure;  // the window's
    PacketNumber last_issued = 0;
    PacketNumber last_fetch = 0;
    wire::Status lock_status = wire::Status::done;
    std::shared_ptr<RdmaRoute> rdma{};
};

inline Error refusal(const Route& route) {
    return {ErrorClass::rma_range,
            text("rank ", route.vigil.rank,
                 " refused an operation: its memory was detached, or its window freed")};
}

// The origin's half of the protocol, to one peer. Used with the device's lock held; whatever takes the
// guard may let go of it to wait for credit.
class Stream {
public:
    // Several messages that must follow each other are sent within a Turn, which other threads wait for.
    class Turn {
    public:
        Turn(Device::Guard& guard, Route& route);
        ~Turn() { stream_.turn_taken_ = false; }
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;

    private:
        Stream& stream_;
    };

    Stream(Device& device, Peer& peer);

    // A contiguous operation that fits one message needs no turn.
    bool is_short(const Operation& operation) const {
        return operation.is_dense() && operation.target.size() <= short_bytes_;
    }
    void send_short(Device::Guard& guard, Route& route, const Operation& operation, Request* request);
    // Any operation, within a turn.
    void send(Device::Guard& guard, Route& route, const Operation& operation, std::uint8_t flags,
              Request* request);
    void send_pieces(Device::Guard& guard, Route& route, const Pieces& pieces, Bytes disp_unit);
    void send_control(Device::Guard& guard, Route& route, const wire::Message& message);
    // In as many messages as the payload needs.
    void send_in_parts(Device::Guard& guard, Route& route, wire::Message message, ByteView payload);

    // A ring needs none, as no rank leaves a fence before its neighbours have.
    bool has_gates_for(const FencesLeft& fences) const { return shared_ || fences_gated_ == fences.count(); }
    void send_gates(Device::Guard& guard, Route& route, const FencesLeft& fences);
    // The packet whose answer shows that nothing can overtake the route's operations, or an earlier epoch's.
    PacketNumber horizon(const Route& route) const { return std::max(route.last_issued, horizon_); }
    // For an epoch that ends without an answer, since another window may have the same memory.
    void extend_horizon(const Route& route) { horizon_ = horizon(route); }

    bool is_shared() const { return shared_; }
    Outbox& outbox() { return outbox_; }
    // Whether the target has refused a packet since the last call.
    bool take_refusal() { return std::exchange(refused_, false); }

    void answered(PacketNumber packet, bool accepted, ByteView reply);
    // Gives up on the replies that are due to one route, or to all.
    void abandon(const Route* route, const std::string& why);

private:
    // What to do with one message's part of a reply.
    struct Expected {
        PacketNumber packet;
        wire::Message message;
        Route* route;  // null once abandoned
        Request* request;
        std::byte* result;
        Count result_count;
        LayoutRef result_layout;  // held, as the program may free its datatype at once
        Bytes position;
        Range range;                           // of the whole access, for the error message
        std::unique_ptr<std::byte*[]> places;  // in place of `result`, for listed pieces
    };

    std::byte* append(Device::Guard& guard, Route& route, const wire::Message& message);
    std::byte* wait_for_room(Device::Guard& guard, Route& route, Bytes request, Bytes reply);
    void expect(Route& route, const wire::Message& message, const Operation& operation, Bytes position,
                Request* request);
    std::uint64_t share_map(Device::Guard& guard, Route& route, const Layout& layout);
    Bytes chunk_for(const Operation& operation) const;
    void take_reply(Expected& expected, const std::byte* reply);
    void finish(Expected& expected, const std::optional<Error>& error);

    Device& device_;
    Outbox& outbox_;
    Bytes short_bytes_;
    bool shared_;
    Fifo<Expected> expected_;
    MapCache maps_;
    std::uint64_t fences_gated_ = 0;
    PacketNumber horizon_ = 0;
    bool turn_taken_ = false;
    bool lock_was_queued_ = false;
    bool refused_ = false;
};

[[gnu::always_inline]] inline std::byte* Stream::append(Device::Guard& guard, Route& route,
                                                        const wire::Message& message) {
    const Bytes request = wire::request_bytes(message);
    const Bytes reply = wire::reply_bytes(message);
    std::byte* room = outbox_.try_append(ServiceId::onesided, request, reply);
    if (room == nullptr) [[unlikely]]
        room = wait_for_room(guard, route, request, reply);
    wire::store(*reinterpret_cast<wire::Message*>(room), message);
    return room + sizeof message;
}

[[gnu::always_inline]] inline void Stream::expect(Route& route, const wire::Message& message,
                                                  const Operation& operation, Bytes position,
                                                  Request* request) {
    Expected& expected = expected_.emplace();
    expected.packet = outbox_.newest();
    wire::store(expected.message, message);
    expected.route = &route;
    expected.request = request;
    expected.result = operation.result.base;
    expected.result_count = operation.result.count;
    expected.result_layout = *operation.result.layout;
    expected.position = position;
    if (route.unchecked && operation.target.count > 0)
        reach(operation.target, operation.offset(), expected.range);
    if (wire::fetched_bytes(message) > 0) route.last_fetch = expected.packet;
    if (request != nullptr) ++request->parts_missing;
}

[[gnu::always_inline]] inline void Stream::send_short(Device::Guard& guard, Route& route,
                                                      const Operation& operation, Request* request) {
    const Bytes bytes = operation.target.size();
    const wire::Message message{
        wire::kind_of(operation.verb),
        operation.op,
        operation.target.layout->element(),
        static_cast<std::uint8_t>((route.unchecked ? wire::reported : 0) |
                                  wire::float_flags(operation.op, operation.target.layout->element())),
        route.window,
        operation.offset() + operation.target.layout->true_lower(),
        static_cast<std::uint32_t>(bytes),
        0};
    std::byte* payload = append(guard, route, message);
    if (operation.verb == Verb::compare_and_swap) {
        apply(Op::replace, Element::byte, payload, operation.compare, bytes);
        payload += bytes;
    }
    if (operation.op != Op::no_op)
        apply(Op::replace, Element::byte, payload, first_byte(operation.origin), bytes);
    route.last_issued = outbox_.newest();
    if (fetches(operation.verb) || route.unchecked) expect(route, message, operation, 0, request);
}

}  // namespace sidewire
