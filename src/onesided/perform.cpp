#include "onesided/perform.hpp"

namespace sidewire {
namespace {

// Calls step(position, length) for the parts of a range of packed bytes, each under the lock it needs.
template <class Step>
void in_parts(Verb verb, const Layout& layout, Bytes position, Bytes bytes, const Protection& protection,
              Step step) {
    if (!is_atomic(verb)) return step(position, bytes);
    const Bytes longest = bytes <= longest_locked ? bytes : longest_locked - longest_locked % layout.grain();
    for (const Bytes end = position + bytes; position < end; position += longest) {
        const Bytes length = std::min(longest, end - position);
        const Bytes start = protection.range.begin + position;
        const RangeGuard guard(protection.locks, protection.striping,
                               layout.dense() ? Range{start, start + length} : protection.range);
        step(position, length);
    }
}

}  // namespace

void perform(const Operation& operation, const Protection& protection) {
    const Buffer& target = operation.target;
    in_parts(operation.verb, *target.layout, 0, operation.moved(), protection,
             [&](Bytes position, Bytes length) {
                 if (fetches(operation.verb))
                     transfer(Op::replace, operation.result, target, position, length);
                 const Bytes written = std::min(length, operation.written() - position);
                 if (operation.scale != nullptr)
                     transfer_scaled(operation.scale, target, operation.origin, position, written);
                 else if (written > 0)
                     transfer(operation.op, target, operation.origin, position, written);
             });
}

void pack_packet(const Buffer& from, const void* scale, Bytes position, ByteSpan packet, bool shared) {
    constexpr std::size_t shortest_staged = 4096;
    Segment segment(from, position);
    const auto pack = [&](std::byte* out, std::size_t bytes) {
        if (scale != nullptr)
            segment.pack_scaled(scale, out, static_cast<Bytes>(bytes));
        else
            segment.pack(out, static_cast<Bytes>(bytes));
    };
    if (!shared || packet.size() < shortest_staged || (from.layout->dense() && scale == nullptr))
        return pack(packet.data(), packet.size());
    // Ordinary stores fetch each line from the other core first, and a long memcpy does not. Between cores
    // that share no cache, that is worth nearly three times the speed, extra copy included.
    alignas(cache_line) std::array<std::byte, 16 << 10> stage;
    while (!packet.empty()) {
        const std::size_t bytes = std::min(stage.size(), packet.size());
        pack(stage.data(), bytes);
        std::memcpy(packet.data(), stage.data(), bytes);
        packet = packet.subspan(bytes);
    }
}

void perform_packed(Verb verb, Op op, const Buffer& target, Bytes position, Bytes bytes,
                    const Packets& packets, const Protection& protection) {
    in_parts(verb, *target.layout, position, bytes, protection, [&](Bytes at, Bytes length) {
        const Bytes done = at - position;
        if (fetches(verb))
            pack_packet(target, nullptr, at, {packets.reply + done, packets.reply + done + length},
                        packets.shared);
        if (op != Op::no_op) Segment(target, at).reduce(op, packets.message + done, length);
    });
}

}  // namespace sidewire
