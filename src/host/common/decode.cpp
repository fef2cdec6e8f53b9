#include "host/common/decode.hpp"

#include <algorithm>
#include <limits>

#include "datatype/interface.hpp"
#include "host/common/predefined.hpp"

namespace sidewire {
namespace {

using Numbers = std::span<const std::int64_t>;

// The numbers in the order of the constructor's arguments. Addresses follow the integers. Large counts stand
// for all numbers, except in the two array constructors.
std::vector<std::int64_t> numbers_of(const sidewire_description& of) {
    const int leading = of.combiner == MPI_COMBINER_SUBARRAY ? 1 : of.combiner == MPI_COMBINER_DARRAY ? 3 : 0;
    std::vector<std::int64_t> numbers;
    numbers.reserve(of.integers + of.addresses + of.counts);
    numbers.assign(of.ints, of.ints + leading);
    numbers.insert(numbers.end(), of.large, of.large + of.counts);
    numbers.insert(numbers.end(), of.ints + leading, of.ints + of.integers);
    numbers.insert(numbers.end(), of.aints, of.aints + of.addresses);
    return numbers;
}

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

Range true_bounds(MPI_Datatype type) {
    MPI_Count lower = 0;
    MPI_Count span = 0;
    check_datatype_call(PMPI_Type_get_true_extent_x(type, &lower, &span));
    return {lower, lower + span};
}

// Of a predefined type. If its element is mixed, its bytes can be moved but not combined.
LayoutRef layout_holding(Element element, MPI_Datatype type) {
    if (element != Element::mixed) return Layout::of(element);
    const auto [lower, upper] = true_bounds(type);
    const Loop bytes{host_size(type), 1};
    if (bytes.count != 0 && upper - lower != bytes.count)
        fail(ErrorClass::type, "Sidewire does not know this predefined datatype");
    return nest(Layout::of(Element::mixed), {&bytes, 1}, lower, extent_of(type));
}

LayoutRef vector_of(const Layout& item, Count count, Count length, Bytes stride, Bytes extent) {
    const std::array<Loop, 2> loops{{{length, item.extent()}, {count, stride}}};
    return nest(item, loops, 0, extent);
}

// Arguments: the count, one length or one for each block, and the displacements. They can be many, and so are
// read where they lie.
LayoutRef indexed(const Layout& item, const sidewire_description& of, bool one_length, bool in_bytes,
                  Bytes extent) {
    const Bytes unit = in_bytes ? 1 : item.extent();
    if (of.counts > 0) {
        const std::vector<std::int64_t> wide = numbers_of(of);
        return index_list(item, Numbers(wide).subspan(1, one_length ? 1 : wide[0]),
                          Numbers(wide).last(wide[0]), unit, extent);
    }
    const std::span<const int> ints(of.ints, of.integers);
    const std::span<const int> lengths = ints.subspan(1, one_length ? 1 : ints[0]);
    return in_bytes ? index_list(item, lengths, Numbers(of.aints, ints[0]), unit, extent)
                    : index_list(item, lengths, ints.last(ints[0]), unit, extent);
}

LayoutRef structure(const sidewire_description& of, LayoutRef (*layout_of_child)(MPI_Datatype),
                    Bytes extent) {
    const std::span<const MPI_Datatype> fields(of.children, of.types);
    const std::vector<std::int64_t> numbers = numbers_of(of);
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
Element fortran_kind(MPI_Datatype type, const sidewire_description& of) {
    if (of.combiner == MPI_COMBINER_F90_INTEGER) return element_like(Family::integer, type);
    const bool extended = of.ints[0] <= std::numeric_limits<long double>::digits10;
    if (of.combiner == MPI_COMBINER_F90_REAL)
        return element_like(extended ? Family::extended : Family::real, type);
    return element_like(extended ? Family::extended_complex : Family::complex, type);
}

LayoutRef regular(int combiner, Numbers n, const Layout& item, Bytes extent) {
    switch (combiner) {
        case MPI_COMBINER_DUP:
        case MPI_COMBINER_RESIZED: return nest(item, {}, 0, extent);
        case MPI_COMBINER_CONTIGUOUS: return vector_of(item, 1, n[0], 0, extent);
        case MPI_COMBINER_VECTOR:
            return vector_of(item, n[0], n[1], checked_product(n[2], item.extent()), extent);
        case MPI_COMBINER_HVECTOR: return vector_of(item, n[0], n[1], n[2], extent);
        case MPI_COMBINER_SUBARRAY: return subarray(item, n, extent);
        case MPI_COMBINER_DARRAY: return darray(item, n, extent);
        default:
            fail(ErrorClass::type, "the datatype has a constructor that Sidewire does not know (combiner ",
                 combiner, ")");
    }
}

LayoutRef derive(const sidewire_description& of, const Layout& item, Bytes extent) {
    switch (of.combiner) {
        case MPI_COMBINER_INDEXED: return indexed(item, of, false, false, extent);
        case MPI_COMBINER_HINDEXED: return indexed(item, of, false, true, extent);
        case MPI_COMBINER_INDEXED_BLOCK: return indexed(item, of, true, false, extent);
        case MPI_COMBINER_HINDEXED_BLOCK: return indexed(item, of, true, true, extent);
        default: return regular(of.combiner, numbers_of(of), item, extent);
    }
}

LayoutRef build(MPI_Datatype type, const sidewire_description& of,
                LayoutRef (*layout_of_child)(MPI_Datatype)) {
    if (of.combiner == MPI_COMBINER_STRUCT) return structure(of, layout_of_child, extent_of(type));
    if (of.types > 0) return derive(of, *layout_of_child(of.children[0]), extent_of(type));
    return layout_holding(fortran_kind(type, of), type);
}

}  // namespace

Children::~Children() {
    for (MPI_Datatype& type : types_) {
        if (!Envelope(type).predefined()) PMPI_Type_free(&type);
    }
}

// Even an empty array gets an address, since hosts refuse a null one.
Contents::Contents(MPI_Datatype type, const Envelope& envelope)
    : ints_(std::make_unique_for_overwrite<int[]>(envelope.integers)),
      aints_(std::make_unique_for_overwrite<MPI_Aint[]>(envelope.addresses)),
      large_(std::make_unique_for_overwrite<MPI_Count[]>(envelope.counts)),
      types_(std::make_unique_for_overwrite<MPI_Datatype[]>(envelope.types)),
      description_(envelope.get_contents(type, ints_.get(), aints_.get(), large_.get(), types_.get())),
      children_({types_.get(), types_.get() + envelope.types}) {}

LayoutRef decode_named(MPI_Datatype type) { return layout_holding(element_by_name(type), type); }

// Each pass packs one more byte of every byte's own offset.
LayoutRef decode_by_packing(MPI_Datatype type) {
    int started = 0;
    int finished = 0;
    PMPI_Initialized(&started);
    PMPI_Finalized(&finished);
    const auto [lower, upper] = true_bounds(type);
    const Bytes size = host_size(type);
    if (started == 0 || finished != 0 || std::max(size, upper - lower) > std::numeric_limits<int>::max())
        fail(ErrorClass::type, "the datatype has been freed");
    std::vector<std::uint8_t> spread(upper - lower), packed(size);
    std::vector<int> offsets(size);
    for (int shift = 0; size > 0 && (upper - lower) >> shift != 0; shift += 8) {
        for (std::size_t i = 0; i < spread.size(); ++i) spread[i] = static_cast<std::uint8_t>(i >> shift);
        int position = 0;
        check_datatype_call(PMPI_Pack(reinterpret_cast<void*>(reinterpret_cast<Bytes>(spread.data()) - lower),
                                      1, type, packed.data(), static_cast<int>(size), &position,
                                      MPI_COMM_SELF));
        for (Bytes i = 0; i < size; ++i) offsets[i] |= packed[i] << shift;
    }
    Sequence sequence;
    for (const int offset : offsets) sequence.add(lower + offset, 1, Layout::of(Element::mixed));
    return sequence.finish(extent_of(type));
}

LayoutRef decode(MPI_Datatype type, const sidewire_description& description,
                 LayoutRef (*layout_of_child)(MPI_Datatype)) {
    LayoutRef layout = build(type, description, layout_of_child);
    if (layout->size() != host_size(type)) {
        fail(ErrorClass::type, "the datatype holds ", host_size(type),
             " bytes, but its description adds up to ", layout->size());
    }
    return layout;
}

}  // namespace sidewire
