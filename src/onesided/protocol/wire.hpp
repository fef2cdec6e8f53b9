#pragma once

// The one-sided protocol. A packet is a run of messages, each a Message, perhaps a Shape, and a payload
// padded to packet_alignment. Its reply is, for each message in turn, perhaps a Status and then the
// fetched bytes, padded likewise. Both ends are the same build, so fields are in the machine's order.

#include "base/float_modes.hpp"
#include "device/channel/channel.hpp"
#include "onesided/protocol/lock_mode.hpp"
#include "onesided/protocol/operation.hpp"

namespace sidewire {

// A window's name at one rank. Never reused while a message could still carry it.
enum class WindowId : std::uint32_t {};

namespace wire {

enum class Kind : std::uint8_t {
    // The first five are the verbs. The payload is the origin's bytes, after the compare value for a swap.
    put,
    get,
    accumulate,
    get_accumulate,
    compare_and_swap,
    define_map,  // offset: the map's id; detail: its whole length; payload: its next `bytes`
    forget_map,  // offset: the map's id
    // The detail of these five is a LockNote.
    lock,  // offset: the window's id at the origin
    unlock,
    contend,  // a neighbour waits for the lock in shared memory
    grant,
    recall,  // of a lock that was lent

    signal,   // detail: which of the window's Signals to advance
    post,     // detail: the rank that has called MPI_Win_post
    notices,  // detail: the parity of the barrier; payload: Notices
    gate,     // offset: a Fence that the target must have left before it serves this packet
};

constexpr Kind kind_of(Verb verb) { return static_cast<Kind>(verb); }

enum Flag : std::uint8_t {
    shaped = 1,    // a Shape follows; without one, the target is `bytes` contiguous bytes at `offset`
    reported = 2,  // the reply has a Status: the origin could not check the range
    listed = 4,    // the target is `detail` equal pieces, whose offsets follow in place of a Shape
};

// The flags' upper half has the origin's FloatModes, where they bear on the result.
constexpr bool uses_float_modes(Op op, Element element) {
    return op >= Op::sum && element > Element::logical128;
}
inline std::uint8_t float_flags(Op op, Element element) {
    return uses_float_modes(op, element) ? static_cast<unsigned>(float_modes()) << 4 : 0;
}

struct Message {
    Kind kind;
    Op op;
    Element element;
    std::uint8_t flags;
    WindowId window;
    std::int64_t offset;
    std::uint32_t bytes;
    std::uint32_t detail;
};
static_assert(sizeof(Message) == 24);

// The message covers `bytes` packed bytes from `position` of `count` items that start at `offset`.
struct Shape {
    std::uint64_t map;  // or 0 for the message's element
    std::int64_t count;
    std::int64_t position;
};

// Names one fence of one window, alike on all its ranks.
enum class Fence : std::uint64_t {};

// Tells a target, by way of a fence's barrier, that an origin has sent it operations. Both are in ranks,
// going round.
struct Notice {
    std::int32_t distance;  // from the origin to the target
    std::int32_t left;      // from the rank that holds the notice
};

enum class Status : std::uint64_t { done, not_attached };

struct LockNote {
    LockMode mode;
    bool lent;
    int rank;  // the sender's
};

// Field by field: a copy in wide loads would wait for the narrow stores that have just built the message.
[[gnu::always_inline]] inline void store(Message& to, const Message& from) {
    to.kind = from.kind;
    to.op = from.op;
    to.element = from.element;
    to.flags = from.flags;
    to.window = from.window;
    to.offset = from.offset;
    to.bytes = from.bytes;
    to.detail = from.detail;
}

// A message that moves no data.
constexpr Message control(Kind kind, WindowId window, int detail, std::int64_t offset = 0,
                          std::uint8_t flags = 0) {
    return {kind, Op::no_op, Element::byte, flags, window, offset, 0, static_cast<std::uint32_t>(detail)};
}

constexpr bool concerns_locks(Kind kind) { return kind >= Kind::lock && kind <= Kind::recall; }
constexpr Message lock_message(Kind kind, WindowId window, LockNote note) {
    return control(kind, window,
                   note.rank << 3 | static_cast<int>(note.lent) << 2 | static_cast<int>(note.mode));
}
constexpr LockNote lock_note(const Message& message) {
    return {static_cast<LockMode>(message.detail & 3), (message.detail & 4) != 0,
            static_cast<int>(message.detail >> 3)};
}

constexpr Bytes padded(Bytes bytes) { return round_up(bytes, packet_alignment); }

constexpr Bytes payload_bytes(const Message& message) {
    if (message.kind == Kind::define_map || message.kind == Kind::notices) return message.bytes;
    if (message.kind == Kind::compare_and_swap) return Bytes{2} * message.bytes;
    return message.kind < Kind::compare_and_swap && message.op != Op::no_op ? message.bytes : 0;
}

constexpr Bytes fetched_bytes(const Message& message) {
    return message.kind <= Kind::compare_and_swap && fetches(static_cast<Verb>(message.kind)) ? message.bytes
                                                                                              : 0;
}

constexpr Bytes head_bytes(const Message& message) {
    if ((message.flags & listed) != 0) return sizeof message + message.detail * sizeof message.offset;
    return sizeof message + ((message.flags & shaped) != 0 ? sizeof(Shape) : 0);
}

constexpr Bytes status_bytes(const Message& message) {
    return (message.flags & reported) != 0 ? sizeof(Status) : 0;
}
constexpr Bytes request_bytes(const Message& message) {
    return head_bytes(message) + padded(payload_bytes(message));
}
constexpr Bytes reply_bytes(const Message& message) {
    return status_bytes(message) + padded(fetched_bytes(message));
}

// The most that a message and its reply add to the data that they carry.
inline constexpr Bytes overhead = sizeof(Message) + sizeof(Shape) + sizeof(Status) + 2 * packet_alignment;

}  // namespace wire
}  // namespace sidewire
