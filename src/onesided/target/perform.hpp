#pragma once

// What an operation does to target memory that this process can address. The direct path calls it at the
// origin, and the protocol at the target.

#include <cstring>

#include "datatype/transfer.hpp"
#include "device/channel/channel.hpp"
#include "onesided/protocol/operation.hpp"
#include "onesided/target/range_lock.hpp"

namespace sidewire {

// An accumulate lets go of its lock after this many bytes.
inline constexpr Bytes longest_locked = Bytes{256} << 10;

// `memory` holds `bytes` contiguous bytes, as do `origin` and `result` where the operation uses them.
// Atomic verbs take at most longest_locked.
[[gnu::always_inline]] inline void perform_dense(Verb verb, Op op, Element element, std::byte* memory,
                                                 const std::byte* origin, std::byte* result,
                                                 const std::byte* compare, Bytes bytes,
                                                 const Protection& protection) {
    if (verb == Verb::put) return apply(Op::replace, element, memory, origin, bytes);
    if (verb == Verb::get) return apply(Op::replace, element, result, memory, bytes);

    if (verb == Verb::get_accumulate && op == Op::no_op)
        return atomically(protection, true, [&] { apply(Op::replace, element, result, memory, bytes); });

    const RangeGuard guard(protection);
    if (verb == Verb::accumulate) return apply(op, element, memory, origin, bytes);
    if (bytes > 16) {
        apply(Op::replace, element, result, memory, bytes);
        return apply(op, element, memory, origin, bytes);
    }
    // Programs do pass one variable as the result and as an operand, so the result is written last.
    std::byte before[16];
    apply(Op::replace, element, before, memory, bytes);
    const bool changes =
        verb != Verb::compare_and_swap ||
        (bytes == 8 ? std::memcmp(before, compare, 8) : std::memcmp(before, compare, bytes)) == 0;
    if (changes) apply(op, element, memory, origin, bytes);
    apply(Op::replace, element, result, before, bytes);
}

// Calls step(position, length) for the parts of a range of packed bytes, each under the lock it needs.
template <class Step>
[[gnu::always_inline]] inline void in_parts(Verb verb, Op op, const Layout& layout, Bytes position,
                                            Bytes bytes, const Protection& protection, Step step) {
    if (!is_atomic(verb)) return step(position, bytes);
    const Bytes longest = bytes <= longest_locked ? bytes : longest_locked - longest_locked % layout.grain();
    for (const Bytes end = position + bytes; position < end; position += longest) {
        const Bytes length = std::min(longest, end - position);
        const Bytes start = protection.range.begin + position;
        const Bytes begin = layout.dense() ? start : protection.range.begin;
        const Bytes stop = layout.dense() ? start + length : protection.range.end;
        atomically(
            {protection.locks, protection.striping, {begin, stop}},
            op == Op::no_op, [&]() __attribute__((always_inline)) { step(position, length); });
    }
}

// Layout to layout, in one pass. The target's base is an address.
[[gnu::always_inline]] inline void perform(const Operation& operation, const Protection& protection) {
    const Buffer& target = operation.target;
    in_parts(
        operation.verb, operation.op, *target.layout, 0, operation.moved(),
        protection, [&](Bytes position, Bytes length) __attribute__((always_inline)) {
            if (fetches(operation.verb)) transfer(Op::replace, operation.result, target, position, length);
            const Bytes written = std::min(length, operation.written() - position);
            if (operation.scale != nullptr)
                transfer_scaled(operation.scale, target, operation.origin, position, written);
            else if (written > 0)
                transfer(operation.op, target, operation.origin, position, written);
        });
}

struct Packets {
    const std::byte* message;
    std::byte* reply;
    bool shared;
};

// Packs into a packet. A `shared` one lies in a ring, where the other core has it cached.
void pack_packet(const Buffer& from, const void* scale, Bytes position, ByteSpan packet, bool shared);

// Packed bytes [position, position + bytes) of the target, against a message and its reply.
void perform_packed(Verb verb, Op op, const Buffer& target, Bytes position, Bytes bytes,
                    const Packets& packets, const Protection& protection);

}  // namespace sidewire
