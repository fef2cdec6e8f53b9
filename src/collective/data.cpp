#include "collective/data.hpp"

#include <algorithm>
#include <array>

namespace sidewire {

// The kernels have two operands, so one is copied first, in blocks that stay in the nearest cache.
void Reduction::combine(std::byte* out, const std::byte* left, const std::byte* right, Bytes bytes) const {
    constexpr Bytes block = 3840;  // a multiple of every element's size, and of a cache line
    if (out == left) return apply(op, element, out, right, bytes);
    alignas(64) std::array<std::byte, block> aside;
    for (Bytes at = 0; at < bytes; at += block) {
        const Bytes length = std::min(block, bytes - at);
        std::byte* work = out == right ? aside.data() : out + at;
        apply(Op::replace, element, work, left + at, length);
        apply(op, element, work, right + at, length);
        if (out == right) apply(Op::replace, element, out + at, work, length);
    }
}

}  // namespace sidewire
