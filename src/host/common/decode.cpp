#include "host/common/decode.hpp"

#include <algorithm>
#include <limits>

#include "datatype/builders.hpp"
#include "host/common/predefined.hpp"

namespace sidewire {
namespace {

using Numbers = std::span<const std::int64_t>;

Bytes extent_of(MPI_Datatype type) {
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    check_datatype_call(PMPI_Type_get_extent_x(type, &lower, &extent));
    return extent;
}

Bytes host_size(MPI_Datatype type) {
    MPI_Count size = 0;
    check_datatype_call(PMPI_Type_size_x(type, &size));
    return size;
}

LayoutRef vector_of(const Layout& item, Count count, Count length, Bytes stride, Bytes extent) {
    const std::array<Loop, 2> loops{{{length, item.extent()}, {count, stride}}};
    return nest(item, loops, 0, extent);
}

// Arguments: the count, one length or one for each block, and displacements in `unit`s.
LayoutRef indexed(const Layout& item, Numbers numbers, bool one_length, Bytes unit, Bytes extent) {
    const Count count = numbers[0];
    const Numbers displacements = numbers.last(count);
    Sequence sequence;
    sequence.add(0, 0, item);  // gives an empty list its element
    for (Count i = 0; i < count; ++i) {
        const Count length = numbers[one_length ? 1 : 1 + i];
        if (length != 0) sequence.add(checked_product(displacements[i], unit), length, item);
    }
    return sequence.finish(extent);
}

LayoutRef structure(const Contents& contents, LayoutRef (*layout_of_child)(MPI_Datatype), Bytes extent) {
    const std::span<const MPI_Datatype> fields = contents.children();
    const Numbers numbers = contents.numbers();
    Sequence sequence;
    LayoutRef field;
    for (std::size_t i = 0; i < fields.size(); ++i) {
        if (i == 0 || fields[i] != fields[i - 1]) field = layout_of_child(fields[i]);
        sequence.add(numbers[1 + fields.size() + i], numbers[1 + i], *field);
    }
    return sequence.finish(extent);
}

// The nth dimension, counting from the one that varies fastest.
Count dimension(Count n, Count dimensions, std::int64_t order) {
    return order == MPI_ORDER_C ? dimensions - 1 - n : n;
}

// Arguments: dimensions, sizes, subsizes, starts, order.
LayoutRef subarray(const Layout& item, Numbers numbers, Bytes extent) {
    const Count dimensions = numbers[0];
    std::vector<Loop> loops;
    Bytes origin = 0;
    Bytes stride = item.extent();
    for (Count n = 0; n < dimensions; ++n) {
        const Count at = 1 + dimension(n, dimensions, numbers.back());
        loops.push_back({numbers[at + dimensions], stride});
        origin = checked_sum(origin, checked_product(numbers[at + 2 * dimensions], stride));
        stride = checked_product(stride, numbers[at]);
    }
    return nest(item, loops, origin, extent);
}

// One process's share of `size` items that are dealt out in blocks; its extent is the whole row.
LayoutRef cyclic_share(const Layout& item, Count size, Count block, Count processes, Count coordinate) {
    const Bytes stride = item.extent();
    const Bytes row = checked_product(size, stride);
    const Count first = std::min(size, checked_product(coordinate, block));
    const Count cycle = checked_product(block, processes);
    const Count blocks = size - first < block ? 0 : (size - first - block) / cycle + 1;
    const Count rest = checked_sum(first, checked_product(blocks, cycle));
    Sequence sequence;
    sequence.add(first * stride, 1, *vector_of(item, blocks, block, blocks > 1 ? cycle * stride : 0, 0));
    if (rest < size) sequence.add(rest * stride, size - rest, item);
    return sequence.finish(row);
}

Count block_size(std::int64_t distribution, std::int64_t argument, Count size, Count processes) {
    if (distribution == MPI_DISTRIBUTE_NONE) return size;
    if (argument != MPI_DISTRIBUTE_DFLT_DARG) return argument;
    return distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (size + processes - 1) / processes;
}

// Arguments: processes, rank, dimensions, sizes, distributions, their arguments, the process grid, order.
LayoutRef darray(const Layout& item, Numbers numbers, Bytes extent) {
    const Count dimensions = numbers[2];
    const auto array = [&](Count n) { return numbers.subspan(3 + n * dimensions, dimensions); };
    const Numbers sizes = array(0), distributions = array(1), arguments = array(2), grid = array(3);
    std::vector<Count> coordinates(dimensions);
    // The process grid is in row-major order, whatever the array's is.
    for (Count d = dimensions - 1, rank = numbers[1]; d >= 0; rank /= grid[d--])
        coordinates[d] = rank % grid[d];
    LayoutRef share = item;
    for (Count n = 0; n < dimensions; ++n) {
        const Count d = dimension(n, dimensions, numbers.back());
        const Count block = block_size(distributions[d], arguments[d], sizes[d], grid[d]);
        share = cyclic_share(*share, sizes[d], std::max<Count>(block, 1), grid[d], coordinates[d]);
    }
    return nest(*share, {}, 0, extent);
}

// Of the two kinds of real that take 16 bytes, a compiler picks long double if that is precise enough.
Element fortran_kind(MPI_Datatype type, const Contents& contents) {
    if (contents.combiner() == MPI_COMBINER_F90_INTEGER) return element_like(Family::integer, type);
    const bool extended = contents.numbers()[0] <= std::numeric_limits<long double>::digits10;
    if (contents.combiner() == MPI_COMBINER_F90_REAL)
        return element_like(extended ? Family::extended : Family::real, type);
    return element_like(extended ? Family::extended_complex : Family::complex, type);
}

LayoutRef derive(int combiner, Numbers n, const Layout& item, Bytes extent) {
    switch (combiner) {
        case MPI_COMBINER_DUP:
        case MPI_COMBINER_RESIZED: return nest(item, {}, 0, extent);
        case MPI_COMBINER_CONTIGUOUS: return vector_of(item, 1, n[0], 0, extent);
        case MPI_COMBINER_VECTOR:
            return vector_of(item, n[0], n[1], checked_product(n[2], item.extent()), extent);
        case MPI_COMBINER_HVECTOR: return vector_of(item, n[0], n[1], n[2], extent);
        case MPI_COMBINER_INDEXED: return indexed(item, n, false, item.extent(), extent);
        case MPI_COMBINER_HINDEXED: return indexed(item, n, false, 1, extent);
        case MPI_COMBINER_INDEXED_BLOCK: return indexed(item, n, true, item.extent(), extent);
        case MPI_COMBINER_HINDEXED_BLOCK: return indexed(item, n, true, 1, extent);
        case MPI_COMBINER_SUBARRAY: return subarray(item, n, extent);
        case MPI_COMBINER_DARRAY: return darray(item, n, extent);
        default:
            fail(ErrorClass::type, "the datatype has a constructor that Sidewire does not know (combiner ",
                 combiner, ")");
    }
}

LayoutRef build(MPI_Datatype type, const Contents& contents, LayoutRef (*layout_of_child)(MPI_Datatype)) {
    if (contents.combiner() == MPI_COMBINER_STRUCT)
        return structure(contents, layout_of_child, extent_of(type));
    if (!contents.children().empty()) {
        return derive(contents.combiner(), contents.numbers(), *layout_of_child(contents.children()[0]),
                      extent_of(type));
    }
    const Element element = fortran_kind(type, contents);
    return element == Element::mixed ? decode_unknown(type) : Layout::of(element);
}

bool is_derived(MPI_Datatype type) { return !Envelope(type).predefined(); }

}  // namespace

Contents::Contents(MPI_Datatype type, const Envelope& envelope) : combiner_(envelope.combiner) {
    // One more of each, since hosts refuse a null array even where it would stay empty.
    std::vector<int> ints(envelope.integers + 1);
    std::vector<MPI_Aint> aints(envelope.addresses + 1);
    std::vector<MPI_Count> large(envelope.counts + 1);
    children_.resize(envelope.types + 1);
    envelope.get_contents(type, ints.data(), aints.data(), large.data(), children_.data());
    children_.pop_back();
    merge(envelope, ints.data(), aints.data(), large.data());
}

Contents::Contents(const Envelope& envelope, const int* ints, const MPI_Aint* aints, const MPI_Count* large,
                   const MPI_Datatype* children)
    : combiner_(envelope.combiner), children_(children, children + envelope.types) {
    merge(envelope, ints, aints, large);
}

Contents::~Contents() {
    for (MPI_Datatype& child : children_) {
        if (is_derived(child)) PMPI_Type_free(&child);
    }
}

bool Contents::flat() const { return std::ranges::none_of(children_, is_derived); }

// Addresses follow the integers. Large counts stand for all numbers, except in the two array constructors.
void Contents::merge(const Envelope& envelope, const int* ints, const MPI_Aint* aints,
                     const MPI_Count* large) {
    const int leading = combiner_ == MPI_COMBINER_SUBARRAY ? 1 : combiner_ == MPI_COMBINER_DARRAY ? 3 : 0;
    numbers_.reserve(envelope.integers + envelope.addresses + envelope.counts);
    numbers_.assign(ints, ints + leading);
    numbers_.insert(numbers_.end(), large, large + envelope.counts);
    numbers_.insert(numbers_.end(), ints + leading, ints + envelope.integers);
    numbers_.insert(numbers_.end(), aints, aints + envelope.addresses);
}

LayoutRef decode_unknown(MPI_Datatype type) {
    MPI_Count lower = 0;
    MPI_Count span = 0;
    check_datatype_call(PMPI_Type_get_true_extent_x(type, &lower, &span));
    const Bytes size = host_size(type);
    if (size != 0 && span != size) fail(ErrorClass::type, "Sidewire does not know this predefined datatype");
    const Loop bytes{size, 1};
    return nest(Layout::of(Element::mixed), {&bytes, 1}, lower, extent_of(type));
}

LayoutRef decode(MPI_Datatype type, const Contents& contents, LayoutRef (*layout_of_child)(MPI_Datatype)) {
    LayoutRef layout = build(type, contents, layout_of_child);
    if (layout->size() != host_size(type)) {
        fail(ErrorClass::type, "the datatype holds ", host_size(type),
             " bytes, but its description adds up to ", layout->size());
    }
    return layout;
}

}  // namespace sidewire
