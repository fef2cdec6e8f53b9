#pragma once

#include <cstring>

#include "base/fifo.hpp"
#include "datatype/transfer.hpp"
#include "device/wait.hpp"
#include "onesided/path/fences_left.hpp"
#include "onesided/path/map_cache.hpp"
#include "onesided/path/result.hpp"
#include "onesided/path/target_state.hpp"
#include "onesided/protocol/io_vector.hpp"
#include "onesided/protocol/wire.hpp"

namespace sidewire {

// The message path: the origin's half of the protocol, to one peer. Used with the device's lock held.
// Whatever finds no credit says so, and goes on from there when it is called again.
class Stream {
public:
    Stream(Device& device, Peer& peer);

    // Contiguous, and fits one message.
    bool is_short(const Operation& operation) const {
        return operation.is_dense() && operation.target.size() <= short_bytes_;
    }
    Result send_short(TargetState& state, const Operation& operation, Request* request);
    Result send(TargetState& state, Transfer& transfer);
    Result send(TargetState& state, const IoVector& vector, Bytes disp_unit, Count& sent);

    // These are true once all is in packets.
    bool try_control(const wire::Message& message) { return append(message) != nullptr; }
    // In as many messages as the payload needs.
    bool try_in_parts(wire::Message message, ByteView& rest);
    // For a caller that cannot try again: what finds no room is kept, in order, for send_backlog.
    bool post(const wire::Message& message);
    bool send_backlog();

    // A ring needs none, as no rank leaves a fence before its neighbours have.
    bool has_gates_for(const FencesLeft& fences) const { return shared_ || fences_gated_ == fences.count(); }
    bool try_gates(const FencesLeft& fences);
    // The packet whose answer shows that nothing can overtake the state's operations, or an earlier epoch's.
    PacketNumber horizon(const TargetState& state) const { return std::max(state.last_issued, horizon_); }
    // For an epoch that ends without an answer, since another window may have the same memory.
    void extend_horizon(const TargetState& state) { horizon_ = horizon(state); }

    bool is_shared() const { return shared_; }
    Outbox& outbox() { return outbox_; }
    // Whether the target has refused a packet since the last call.
    bool take_refusal() { return std::exchange(refused_, false); }

    void answered(PacketNumber packet, bool accepted, ByteView reply);
    // Gives up on the replies that are due to one state, or to all.
    void abandon(const TargetState* state, const std::string& why);

private:
    // What to do with one message's part of a reply.
    struct Expected {
        PacketNumber packet;
        wire::Message message;
        TargetState* state;  // null once abandoned
        Request* request;
        std::byte* result;
        Count result_count;
        LayoutRef result_layout;  // held, as the program may free its datatype at once
        Bytes position;
        Range range;                           // of the whole access, for the error message
        std::unique_ptr<std::byte*[]> places;  // in place of `result`, for listed pieces
    };

    std::byte* append(const wire::Message& message);
    void expect(TargetState& state, const wire::Message& message, const Operation& operation, Bytes position,
                Request* request);
    bool share_map(const Layout& layout);
    bool finish_map();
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
    LayoutRef unsent_map_;  // of which only a part has gone
    ByteView unsent_map_bytes_;
    Fifo<wire::Message> backlog_;
    bool refused_ = false;
};

[[gnu::always_inline]] inline std::byte* Stream::append(const wire::Message& message) {
    std::byte* room =
        outbox_.try_append(ServiceId::onesided, wire::request_bytes(message), wire::reply_bytes(message));
    if (room == nullptr) [[unlikely]]
        return nullptr;
    wire::store(*reinterpret_cast<wire::Message*>(room), message);
    return room + sizeof message;
}

[[gnu::always_inline]] inline void Stream::expect(TargetState& state, const wire::Message& message,
                                                  const Operation& operation, Bytes position,
                                                  Request* request) {
    Expected& expected = expected_.emplace();
    expected.packet = outbox_.newest();
    wire::store(expected.message, message);
    expected.state = &state;
    expected.request = request;
    expected.result = operation.result.base;
    expected.result_count = operation.result.count;
    expected.result_layout = *operation.result.layout;
    expected.position = position;
    if (state.unchecked && operation.target.count > 0)
        reach(operation.target, operation.offset(), expected.range);
    if (wire::fetched_bytes(message) > 0) state.last_fetch = expected.packet;
    if (request != nullptr) ++request->parts_missing;
}

[[gnu::always_inline]] inline Result Stream::send_short(TargetState& state, const Operation& operation,
                                                        Request* request) {
    const Bytes bytes = operation.target.size();
    const wire::Message message{
        wire::kind_of(operation.verb),
        operation.op,
        operation.target.layout->element(),
        static_cast<std::uint8_t>((state.unchecked ? wire::reported : 0) |
                                  wire::float_flags(operation.op, operation.target.layout->element())),
        state.window,
        operation.offset() + operation.target.layout->true_lower(),
        static_cast<std::uint32_t>(bytes),
        0};
    std::byte* payload = append(message);
    if (payload == nullptr) [[unlikely]]
        return Result::retry;
    if (operation.verb == Verb::compare_and_swap) {
        apply(Op::replace, Element::byte, payload, operation.compare, bytes);
        payload += bytes;
    }
    if (operation.op != Op::no_op)
        apply(Op::replace, Element::byte, payload, first_byte(operation.origin), bytes);
    state.last_issued = outbox_.newest();
    if (fetches(operation.verb) || state.unchecked) expect(state, message, operation, 0, request);
    return Result::posted;
}

}  // namespace sidewire
