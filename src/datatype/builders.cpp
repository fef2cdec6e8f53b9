#include "datatype/builders.hpp"

#include <algorithm>
#include <limits>

#include "datatype/blocks.hpp"
#include "datatype/fold.hpp"
#include "datatype/memo.hpp"

namespace sidewire {
namespace {

// An item this small is spelt out as blocks, which move faster than parts. The limits keep a
// layout within a constant factor of its description.
constexpr Count runs_always_spelt_out = 16;
constexpr Count runs_spelt_out_in_short_lists = 256;
constexpr std::size_t parts_spliced = 16;

void check_count(Count count) {
    if (count < 0) throw LayoutError("it has a negative count");
}

LayoutRef empty_layout(Element element, Bytes extent) {
    return Layout::intern({.element = element, .extent = extent});
}

// Puts one more loop round the form, merged with the last where it can be; false if there is no room.
bool wrap(Form& form, Loop loop) {
    if (loop.count == 1) return true;
    if (form.loop_count == 0 && form.body_is_run() && loop.stride == form.length) {
        form.length = checked_product(form.length, loop.count);
        return true;
    }
    if (form.loop_count > 0) {
        Loop& last = form.loop_slots[form.loop_count - 1];
        if (continues(last.count, last.stride, loop.stride)) {
            last.count = checked_product(last.count, loop.count);
            return true;
        }
    }
    if (form.loop_count == Form::max_loops) return false;
    form.loop_slots[form.loop_count++] = loop;
    return true;
}

LayoutRef nest_form(Form form, std::span<const Loop> loops, Bytes origin, Bytes extent) {
    while (!loops.empty() && wrap(form, loops.front())) loops = loops.subspan(1);
    if (loops.empty()) {
        form.origin = checked_sum(form.origin, origin);
        form.extent = extent;
        return Layout::intern(form);
    }
    const LayoutRef full = Layout::intern(form);
    const Part part{0, 0, 1, full.get()};
    return nest_form({.element = form.element, .length = full->size(), .parts = {&part, 1}}, loops, origin,
                     extent);
}

// How many leading runs one block list can hold; a run that fits in none stands alone.
std::size_t listable(std::span<const Run> runs) {
    Bytes length = 0;
    std::size_t n = 0;
    for (; n < runs.size(); ++n) {
        length = checked_sum(length, runs[n].length);
        const Bytes offset = checked_difference(runs[n].offset, runs[0].offset);
        if (!std::in_range<std::int32_t>(offset) || !std::in_range<std::int32_t>(length)) break;
    }
    return std::max<std::size_t>(n, 1);
}

LayoutRef nest_runs(Element element, std::span<const Run> runs, std::span<const Loop> loops, Bytes origin,
                    Bytes extent) {
    if (runs.size() == 1) {
        return nest_form({.element = element, .length = runs[0].length}, loops, origin, extent);
    }
    Blocks blocks(runs.size());
    Bytes end = 0;
    for (std::size_t i = 0; i < runs.size(); ++i)
        blocks.set(i, runs[i].offset - runs[0].offset, end += runs[i].length);
    blocks.even_out();
    return nest_form(blocks.form(element), loops, origin, extent);
}

struct Survey {
    bool fits;     // in 32 bits, with no negative length
    bool uniform;  // all blocks have one length
    Count joined;  // how many there would be once those that touch were joined
};

// Lists the blocks that are not empty, of which the first is given. The arithmetic wraps, and is checked once
// at the end: every value that must fit in 32 bits is ORed into one word.
template <class LengthOf, class Place>
[[gnu::noinline]] Survey list_blocks(Blocks& blocks, LengthOf length_of, std::span<const Place> places,
                                     std::size_t first, std::uint64_t size, std::uint64_t unit) {
    constexpr std::uint64_t bias = std::uint64_t{1} << 31;
    const std::uint64_t first_count = length_of(first), first_place = places[first];
    // With the first place within 2^62 of zero, no distance from it can wrap round to a small one.
    std::uint64_t packed = 0, end = 1, unequal = 0, counts = size,
                  spans = (unit + bias) | (first_place + (bias << 31)) >> 31;
    Count n = 0, joined = 0;
    for (std::size_t i = first; i < places.size(); ++i) {
        const std::uint64_t count = length_of(i);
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

// The usual index list, with no wider copy of it. Null if it is empty or does not fit in one block list. The
// result is that of a Sequence.
template <class LengthOf, class Place>
LayoutRef list_of_runs(const Layout& item, LengthOf length_of, std::span<const Place> places, Bytes unit,
                       Bytes extent) {
    std::size_t first = 0;
    while (first < places.size() && length_of(first) == 0) ++first;
    if (first == places.size()) return {};
    Blocks blocks(places.size());
    const auto [fits, uniform, joined] = list_blocks(blocks, length_of, places, first, item.size(), unit);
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

struct Patch {
    Count size() const { return 1 + std::ssize(counts) + std::ssize(strides); }

    template <class Visit>
    void each(Visit visit) const {
        visit(static_cast<std::int64_t>(element));
        for (const Count count : counts) visit(count);
        for (const Bytes stride : strides) visit(stride);
    }

    Element element;
    std::span<const Count> counts;
    std::span<const Bytes> strides;
};

LayoutRef build_strided(Element element, std::span<const Count> counts, std::span<const Bytes> strides) {
    if (counts[0] % size_of(element) != 0) throw LayoutError("its rows are not a whole number of elements");
    std::vector<Loop> loops{{counts[0] / size_of(element), Layout::of(element).extent()}};
    for (std::size_t i = 0; i < strides.size(); ++i) loops.push_back({counts[i + 1], strides[i]});
    const LayoutRef patch = nest(Layout::of(element), loops, 0, 0);
    return nest(*patch, {}, 0, patch->true_upper() - patch->true_lower());
}

}  // namespace

LayoutRef nest(const Layout& item, std::span<const Loop> loops, Bytes origin, Bytes extent) {
    for (const Loop& loop : loops) check_count(loop.count);
    if (item.size() == 0 || std::ranges::any_of(loops, [](const Loop& loop) { return loop.count == 0; })) {
        return empty_layout(item.element(), extent);
    }
    return nest_form(item.form(), loops, origin, extent);
}

template <class Length, class Place>
LayoutRef index_list(const Layout& item, std::span<const Length> lengths, std::span<const Place> places,
                     Bytes unit, Bytes extent) {
    if (item.dense() && item.size() > 0) {
        LayoutRef list =
            lengths.size() == 1
                ? list_of_runs(
                      item, [length = lengths[0]](std::size_t) { return length; }, places, unit, extent)
                : list_of_runs(
                      item, [lengths](std::size_t i) { return lengths[i]; }, places, unit, extent);
        if (list) return list;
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

void Sequence::add(Bytes offset, Count count, const Layout& item) {
    check_count(count);
    element_if_empty_ = item.element();
    if (count == 0 || item.size() == 0) return;
    Range range{};
    if (!item.reach(count, range)) throw_layout_overflow();
    checked_sum(offset, range.begin);
    checked_sum(offset, range.end);
    element_ = element_.value_or(item.element()) == item.element() ? item.element() : Element::mixed;
    place(offset, count, item);
}

void Sequence::place(Bytes offset, Count count, const Layout& item) {
    if (item.dense()) return add_run({offset + item.true_lower(), count * item.size()});
    const Form& form = item.form();
    if (count * item.runs() <=
        std::max(runs_always_spelt_out, runs_spelt_out_in_short_lists - std::ssize(runs_))) {
        std::array<Run, runs_spelt_out_in_short_lists> runs;
        const std::size_t n = Segment({nullptr, &item, count}).flatten(runs, count * item.size());
        for (const Run& run : std::span(runs).first(n)) add_run({offset + run.offset, run.length});
    } else if (count == 1 && form.loop_count == 0 && !form.parts.empty() &&
               form.parts.size() <= parts_spliced) {
        // Without this, a struct that grows by one field at a time would nest as deep as it is long.
        const Bytes origin = checked_sum(offset, form.origin);
        for (const Part& part : form.parts) {
            const Bytes at = checked_sum(origin, part.offset);
            if (part.layout->form().parts.empty()) {
                place(at, part.count, *part.layout);
            } else {
                close_runs();
                add_part(at, part.count, *part.layout);
            }
        }
    } else {
        close_runs();
        add_part(offset, count, item);
    }
}

void Sequence::add_run(Run run) {
    if (!runs_.empty() && runs_.back().offset + runs_.back().length == run.offset) {
        runs_.back().length = checked_sum(runs_.back().length, run.length);
    } else {
        runs_.push_back(run);
    }
}

void Sequence::add_part(Bytes offset, Count count, const Layout& item) {
    if (held_.empty() || held_.back().get() != &item) held_.emplace_back(item);
    parts_.push_back({offset, 0, count, &item});
}

void Sequence::close_runs() {
    for (std::span<const Run> rest = runs_; !rest.empty();) {
        const std::size_t n = listable(rest);
        if (n == 1) {
            add_part(rest[0].offset, rest[0].length, Layout::of(Element::byte));
        } else {
            add_part(rest[0].offset, 1, *nest_runs(Element::byte, rest.first(n), {}, 0, 0));
        }
        rest = rest.subspan(n);
    }
    runs_.clear();
}

LayoutRef Sequence::finish(Bytes extent) {
    if (!element_) return empty_layout(element_if_empty_, extent);
    std::vector<Loop> loops;
    if (parts_.empty()) {
        loops = fold(runs_);
        if (listable(runs_) == runs_.size())
            return nest_runs(*element_, runs_, loops, runs_[0].offset, extent);
    }
    close_runs();
    std::ranges::copy(fold(parts_), std::inserter(loops, loops.begin()));
    const Part first = parts_[0];
    if (parts_.size() == 1) {
        Form form = first.layout->form();
        form.element = *element_;
        loops.insert(loops.begin(), {first.count, form.extent});
        return nest_form(form, loops, first.offset, extent);
    }
    Bytes length = 0;
    for (Part& part : parts_) {
        part.offset = checked_difference(part.offset, first.offset);
        part.start = length;
        length = checked_sum(length, part.count * part.layout->size());
    }
    return nest_form({.element = *element_, .length = length, .parts = parts_}, loops, first.offset, extent);
}

const Layout& strided_layout(Element element, std::span<const Count> counts, std::span<const Bytes> strides) {
    if (counts.size() != strides.size() + 1) throw LayoutError("it needs one more count than strides");
    const Patch patch{element, counts, strides};
    LayoutMemo& memo = LayoutMemo::local<Patch>();
    if (const LayoutMemo::Entry* entry = memo.find(patch)) return *entry->layout;
    return memo.insert(patch, build_strided(element, counts, strides));
}

}  // namespace sidewire
