#include "onesided/target/perform.hpp"

namespace sidewire {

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
    in_parts(verb, op, *target.layout, position, bytes, protection, [&](Bytes at, Bytes length) {
        const Bytes done = at - position;
        if (fetches(verb))
            pack_packet(target, nullptr, at, {packets.reply + done, packets.reply + done + length},
                        packets.shared);
        if (op != Op::no_op) Segment(target, at).reduce(op, packets.message + done, length);
    });
}

}  // namespace sidewire
