// Layouts from index lists, which may be long and may be used only once.

#include <algorithm>

#include "datatype/blocks.hpp"
#include "datatype/builders.hpp"
#include "datatype/fold.hpp"

namespace sidewire {
namespace {

struct Survey {
    bool fits;     // in 32 bits, with no negative length
    bool uniform;  // all blocks have one length
    Count joined;  // how many there would be once those that touch were joined
};

// Lists the blocks that are not empty, of which the first is given. The arithmetic wraps, and is checked once
// at the end: every value that must fit in 32 bits is ORed into one word.
template <class Length, class Offset>
[[gnu::noinline]] Survey list_blocks(Blocks& blocks, std::span<const Length> lengths,
                                     std::span<const Offset> places, std::size_t first, std::uint64_t size,
                                     std::uint64_t unit) {
    constexpr std::uint64_t bias = std::uint64_t{1} << 31;
    const std::uint64_t first_count = lengths[first], first_place = places[first];
    // With the first place within 2^62 of zero, no distance from it can wrap round to a small one.
    std::uint64_t packed = 0, end = 1, unequal = 0, counts = size,
                  spans = (unit + bias) | (first_place + (bias << 31)) >> 31;
    Count n = 0, joined = 0;
    for (std::size_t i = first; i < places.size(); ++i) {
        const std::uint64_t count = lengths[i];
        if (count == 0) continue;
        const std::uint64_t distance = places[i] - first_place, offset = distance * unit;
        packed += count * size;
        counts |= count | packed;
        spans |= (distance + bias) | (offset + bias);
        blocks.set(n++, static_cast<Bytes>(offset), static_cast<Bytes>(packed));
        joined += offset != end ? 1 : 0;
        unequal |= count ^ first_count;
        end = offset + count * size;
    }
    blocks.resize(n);
    return {counts < bias && spans < 2 * bias, unequal == 0, joined};
}

// The same for blocks of one length, which is not 0, in loops that are vectorised.
template <class Offset>
[[gnu::noinline]] Survey list_equal_blocks(Blocks& blocks, Bytes length, std::span<const Offset> places,
                                           Bytes unit) {
    const Count n = std::ssize(places);
    const Offset* place = places.data();
    Offset least = place[0], most = least;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (Count i = 0; i < n; ++i) {
        least = place[i] < least ? place[i] : least;
        most = place[i] > most ? place[i] : most;
    }
    const auto fits = [](__int128_t bytes) { return bytes == static_cast<std::int32_t>(bytes); };
    if (length < 0 || !fits(__int128_t{length} * n) || !fits(unit) ||
        !fits((__int128_t{least} - place[0]) * unit) || !fits((__int128_t{most} - place[0]) * unit))
        return {false, true, 0};

    const auto first = static_cast<std::uint32_t>(place[0]);
    const auto scale = static_cast<std::uint32_t>(unit), size = static_cast<std::uint32_t>(length);
    std::uint32_t joined = 1;
    blocks.set(0, 0, length);
#pragma omp simd reduction(+ : joined)
    for (int i = 1; i < static_cast<int>(n); ++i) {
        const std::uint32_t offset = (static_cast<std::uint32_t>(place[i]) - first) * scale;
        blocks.set(i, offset, (i + 1) * size);
        joined += offset != (static_cast<std::uint32_t>(place[i - 1]) - first) * scale + size ? 1 : 0;
    }
    return {true, true, joined};
}

// The usual index list, with no wider copy of it. Null if it is empty or does not fit in one block list. The
// result is that of a Sequence.
template <class Length, class Offset>
LayoutRef list_of_runs(const Layout& item, std::span<const Length> lengths, std::span<const Offset> places,
                       Bytes unit, Bytes extent) {
    const std::size_t first = std::ranges::find_if(lengths, std::identity{}) - lengths.begin();
    Bytes length = 0;
    if (first == lengths.size() || places.empty() ||
        __builtin_mul_overflow(lengths[first], item.size(), &length))
        return {};
    Blocks blocks(places.size());
    const auto [fits, uniform, joined] = lengths.size() == 1
                                             ? list_equal_blocks(blocks, length, places, unit)
                                             : list_blocks(blocks, lengths, places, first, item.size(), unit);
    if (!fits) return {};
    const Count n = std::ssize(blocks);
    const Bytes origin = checked_sum(checked_product(places[first], unit), item.true_lower());
    // Spares joining what would only be cut up again.
    const bool settled = uniform && Blocks::pieces_pay(n, blocks[0].length, joined) &&
                         shortest_period(blocks) == blocks.size();
    if (settled) return nest_form(blocks.form(item.element()), {}, origin, extent);
    if (joined < n) blocks.join();
    const std::vector<Loop> loops = fold(blocks);
    blocks.even_out();
    return nest_form(blocks.form(item.element()), loops, origin, extent);
}

}  // namespace

template <class Length, class Offset>
LayoutRef index_list(const Layout& item, std::span<const Length> lengths, std::span<const Offset> places,
                     Bytes unit, Bytes extent) {
    if (item.dense() && item.size() > 0) {
        if (LayoutRef list = list_of_runs(item, lengths, places, unit, extent)) return list;
    }
    Sequence sequence;
    sequence.add(0, 0, item);  // gives an empty list its element
    for (std::size_t i = 0; i < places.size(); ++i) {
        const Count length = lengths[lengths.size() == 1 ? 0 : i];
        if (length != 0) sequence.add(checked_product(places[i], unit), length, item);
    }
    return sequence.finish(extent);
}

template LayoutRef index_list(const Layout&, std::span<const int>, std::span<const int>, Bytes, Bytes);
template LayoutRef index_list(const Layout&, std::span<const int>, std::span<const Bytes>, Bytes, Bytes);
template LayoutRef index_list(const Layout&, std::span<const Count>, std::span<const Bytes>, Bytes, Bytes);

}  // namespace sidewire
