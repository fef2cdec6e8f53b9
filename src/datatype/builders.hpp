#pragma once

#include <optional>

#include "datatype/segment.hpp"

// Ways to a layout in normal form. All throw LayoutError for a negative count, or past 64 bits.
namespace sidewire {

// Copies of `item` in loops (innermost first), the first copy at `origin`.
LayoutRef nest(const Layout& item, std::span<const Loop> loops, Bytes origin, Bytes extent);

// The same for a body that has no layout of its own.
LayoutRef nest_form(Form form, std::span<const Loop> loops, Bytes origin, Bytes extent);

// Blocks of items at `places`, which count in `unit`s of bytes. There is one length for all, or one for each.
// The numbers are int or 64 bits wide, as MPI's constructors take them.
template <class Length, class Offset>
LayoutRef index_list(const Layout& item, std::span<const Length> lengths, std::span<const Offset> places,
                     Bytes unit, Bytes extent);

// Items at any offsets, in the order added.
class Sequence {
public:
    // `count` items, one extent apart.
    void add(Bytes offset, Count count, const Layout& item);
    LayoutRef finish(Bytes extent);

private:
    void place(Bytes offset, Count count, const Layout& item);
    void add_run(Run run);
    void add_part(Bytes offset, Count count, const Layout& item);
    void close_runs();

    std::optional<Element> element_;
    Element element_if_empty_ = Element::byte;
    std::vector<Run> runs_;  // those after the last part
    std::vector<Part> parts_;
    std::vector<LayoutRef> held_;
};

// A patch as ARMCI describes it: counts[0] bytes, repeated counts[i + 1] times at strides[i].
// A shape that this thread has seen costs a few nanoseconds. The result lives until this thread has
// asked for eight more; a LayoutRef keeps it for longer.
const Layout& strided_layout(Element element, std::span<const Count> counts, std::span<const Bytes> strides);

}  // namespace sidewire
