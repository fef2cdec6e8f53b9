// Layouts from items at any offsets.

#include <algorithm>

#include "datatype/blocks.hpp"
#include "datatype/builders.hpp"
#include "datatype/fold.hpp"

namespace sidewire {
namespace {

// An item this small is spelt out as blocks, which move faster than parts. The limits keep a
// layout within a constant factor of its description.
constexpr Count runs_always_spelt_out = 16;
constexpr Count runs_spelt_out_in_short_lists = 256;
constexpr std::size_t parts_spliced = 16;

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

}  // namespace

void Sequence::add(Bytes offset, Count count, const Layout& item) {
    check_not_negative(count);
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
    if (!element_) return Layout::intern({.element = element_if_empty_, .extent = extent});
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

}  // namespace sidewire
