#pragma once

#include "datatype/transfer.hpp"
#include "onesided/protocol/operation.hpp"

namespace sidewire {

// An I/O vector: a put, get or accumulate of equal contiguous pieces, each with its own place on both
// sides. Such a list is used once and its pieces may overlap, so it is not made into a layout.
struct IoVector {
    Verb verb;
    Op op;
    Element element;
    const void* scale;  // as in an Operation
    Bytes bytes;        // of each
    std::span<const void* const> locals;
    const Bytes* disps;

    Buffer piece_at(std::byte* base) const { return {base, &Layout::of(element), bytes / size_of(element)}; }
    Count count() const { return std::ssize(locals); }
    std::byte* local(Count piece) const { return static_cast<std::byte*>(const_cast<void*>(locals[piece])); }
};

// Combines from(i) into to(i), for each i in [first, end) in turn.
template <class To, class From>
void move_each(Op op, Element element, const void* scale, Bytes bytes, Count first, Count end, To to,
               From from) {
    if (op == Op::replace && scale == nullptr) {
        for (Count piece = first; piece < end; ++piece) apply(op, element, to(piece), from(piece), bytes);
        return;
    }
    const KernelTable::Row& scaled = op == Op::replace ? kernel_table.scaled_copy : kernel_table.scaled_sum;
    const auto run =
        (scale != nullptr ? scaled[static_cast<std::size_t>(element)] : kernels_for(op, element)).run;
    for (Count piece = first; piece < end; ++piece) run(to(piece), from(piece), bytes, scale);
}

}  // namespace sidewire
