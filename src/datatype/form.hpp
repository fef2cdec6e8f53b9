#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "datatype/element.hpp"

namespace sidewire {

class Layout;
class Marks;

// A description whose size, bounds or nesting are past what a layout can hold.
class LayoutError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

struct Loop {
    Count count;
    Bytes stride;
    bool operator==(const Loop&) const = default;
};

// `count` items of another layout, whose packed bytes begin at `start` in the body.
struct Part {
    Bytes offset;
    Bytes start;
    Count count;
    const Layout* layout;
    bool operator==(const Part&) const = default;
};

// The normal form: loops round a body that lies at `origin`. The body is a list of blocks, a list
// of parts, or (with neither) one run. Block lists use 32 bits, to stay small beside the data that
// they describe; what does not fit is cut into parts.
struct Form {
    static constexpr int max_loops = 8;
    static constexpr int max_depth = 64;  // of parts within parts, which bounds every recursion

    Element element = Element::byte;
    int loop_count = 0;
    Bytes extent = 0;
    Bytes origin = 0;
    Bytes length = 0;                         // packed bytes of the body
    std::span<const std::int32_t> offsets{};  // of each block
    std::span<const std::int32_t> starts{};   // of each block when packed, and then `length`
    std::span<const Part> parts{};
    std::array<Loop, max_loops> loop_slots{};

    // Innermost first; each counts at least two.
    constexpr std::span<const Loop> loops() const {
        return {loop_slots.data(), static_cast<std::size_t>(loop_count)};
    }
    constexpr bool body_is_run() const { return offsets.empty() && parts.empty(); }
};

// What is known about a block list, to choose its kernels by.
struct BlockTraits {
    Bytes shortest = 0;
    Bytes longest = 0;
    Bytes closest = 0;    // the least distance from the start of a block to that of the next
    Bytes alignment = 0;  // a power of two that divides every offset and length
    const Marks* marks = nullptr;

    bool uniform() const { return shortest == longest; }
};

[[noreturn]] void throw_layout_overflow();

inline void check_not_negative(Count count) {
    if (count < 0) throw LayoutError("it has a negative count");
}

inline Bytes checked_sum(Bytes a, Bytes b) {
    if (__builtin_add_overflow(a, b, &a)) throw_layout_overflow();
    return a;
}

inline Bytes checked_difference(Bytes a, Bytes b) {
    if (__builtin_sub_overflow(a, b, &a)) throw_layout_overflow();
    return a;
}

inline Bytes checked_product(Bytes a, Bytes b) {
    if (__builtin_mul_overflow(a, b, &a)) throw_layout_overflow();
    return a;
}

// Whether a step of `next` carries on where `count` steps of `stride` end, so that two loops are one.
inline bool continues(Count count, Bytes stride, Bytes next) {
    Bytes end = 0;
    return !__builtin_mul_overflow(count, stride, &end) && end == next;
}

}  // namespace sidewire
