#pragma once

#include <cstring>

#include "datatype/kernels.hpp"
#include "datatype/segment.hpp"

namespace sidewire {

// Combines packed bytes [position, position + length) of `from` into the same bytes of `to`. Both hold
// that range. Unless `op` is replace or no_op, the range is whole elements of `to`, which have a
// kernel for `op`, and `from` is read as such elements.
void transfer(Op op, const Buffer& to, const Buffer& from, Bytes position, Bytes length);

constexpr bool allows_scale(Element element) {
    return element == Element::int32 || element == Element::int64 || element == Element::float32 ||
           element == Element::float64 || element == Element::complex_float32 ||
           element == Element::complex_float64;
}

// to += *scale * from. The product is rounded before the sum, as when Segment::pack_scaled forms it.
void transfer_scaled(const void* scale, const Buffer& to, const Buffer& from, Bytes position, Bytes length);

// The same as transfer, for `n` bytes of packed elements on each side.
[[gnu::always_inline]] inline void apply(Op op, Element element, std::byte* to, const std::byte* from,
                                         Bytes n) {
    if (op != Op::replace) {
        kernels_for(op, element).run(to, from, n, nullptr);
    } else if (n == 8) {
        std::memmove(to, from, 8);
    } else if (n == 4) {
        std::memmove(to, from, 4);
    } else if (n > 0) {
        copy_run(to, from, n);
    }
}

}  // namespace sidewire
