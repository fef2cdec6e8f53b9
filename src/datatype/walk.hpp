#pragma once

#include <algorithm>

#include "datatype/kernels.hpp"
#include "datatype/segment.hpp"

// The one traversal. It follows two sides in step over a range of packed bytes, and hands a sink the
// largest regular pieces. It keeps nothing between calls: a position is found by division and search.
namespace sidewire {

// Integers that wrap, since a base may be null and a packed side begins before its buffer.
struct Addresses {
    std::uintptr_t to;
    std::uintptr_t from;

    Addresses shifted(Bytes to_by, Bytes from_by) const { return {to + to_by, from + from_by}; }
    Addresses stepped(const Steps& steps, std::uintptr_t n) const {
        return {to + n * steps.to, from + n * steps.from};
    }
    std::byte* target() const { return reinterpret_cast<std::byte*>(to); }
    const std::byte* source() const { return reinterpret_cast<const std::byte*>(from); }
};

inline std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

inline constexpr Steps once{1, 0, 0};

// Which sides follow the layout; the other, if any, is packed.
enum class Shaped : std::uint8_t { to, from, both };

// The loops that both sides share, innermost first, round a body of `length` packed bytes.
struct Nest {
    Nest(Bytes body_length, bool run) : length(body_length), body_is_run(run) {}

    void wrap(const Steps& next) {
        if (next.count == 1) return;
        if (depth == 0 && body_is_run && next.to == length && next.from == length) {
            length *= next.count;
        } else if (depth > 0 && continues(last().count, last().to, next.to) &&
                   continues(last().count, last().from, next.from)) {
            last().count *= next.count;
        } else {
            units[depth] = size();
            steps[depth++] = next;
        }
    }

    Steps& last() { return steps[depth - 1]; }
    Bytes size() { return depth == 0 ? length : units[depth - 1] * last().count; }

    // Each side has its loops and its count, and one of them may have its run cut as well.
    static constexpr int capacity = 2 * (Form::max_loops + 1) + 1;

    Bytes length;
    bool body_is_run;
    int depth = 0;
    BlockList blocks;  // set only where the body is a list
    std::span<const Part> parts;
    std::array<Steps, capacity> steps;
    std::array<Bytes, capacity> units;  // packed bytes of one step
};

// A sink takes run(place, length), grid(place, length, inner, outer) and list(place, blocks, repeat),
// each in packed order, and ends the walk early through full().
template <class Sink>
class Walk {
public:
    Walk(Sink& sink, Shaped shaped)
        : sink_(sink), to_shaped_(shaped != Shaped::from), from_shaped_(shaped != Shaped::to) {}

    // Packed bytes [begin, end) of `count` items, with begin < end. `at` is where packed byte 0 belongs.
    void items(const Layout& layout, Count count, Addresses at, Bytes begin, Bytes end) {
        const Form& form = layout.form();
        Nest nest(form.length, form.body_is_run());
        Bytes packed = form.length;
        for (const Loop& loop : form.loops()) {
            nest.wrap(steps_of(loop, packed));
            packed *= loop.count;
        }
        nest.wrap(steps_of({count, form.extent}, packed));
        nest.parts = form.parts;
        if (!form.offsets.empty()) {
            nest.blocks = {(to_shaped_ ? form.offsets : form.starts).data(),
                           (from_shaped_ ? form.offsets : form.starts).data(), form.starts.data(),
                           std::ssize(form.offsets), &layout.block_traits()};
        }
        range(nest, nest.depth, shifted(at, form.origin, 0), begin, end);
    }

    // Packed bytes [begin, end) of the innermost `depth` loops.
    void range(const Nest& nest, int depth, Addresses at, Bytes begin, Bytes end) {
        if (depth == 0) return body(nest, at, begin, end);
        const Steps& steps = nest.steps[depth - 1];
        if (end - begin == nest.units[depth - 1] * steps.count) return whole(nest, depth, steps, at);
        cut(nest, depth, at, begin, end);
    }

private:
    Steps steps_of(Loop loop, Bytes packed) const {
        return {loop.count, to_shaped_ ? loop.stride : packed, from_shaped_ ? loop.stride : packed};
    }

    Addresses shifted(Addresses at, Bytes shaped, Bytes packed) const {
        return at.shifted(to_shaped_ ? shaped : packed, from_shaped_ ? shaped : packed);
    }

    void cut(const Nest& nest, int depth, Addresses at, Bytes begin, Bytes end) {
        const Steps& steps = nest.steps[depth - 1];
        const Bytes unit = nest.units[depth - 1];
        Count first = begin / unit;
        const Count last = end / unit;
        if (begin % unit != 0) {
            range(nest, depth - 1, at.stepped(steps, first), begin % unit,
                  std::min(end - first * unit, unit));
            ++first;
        }
        if (first < last) whole(nest, depth, {last - first, steps.to, steps.from}, at.stepped(steps, first));
        if (first <= last && end % unit != 0) range(nest, depth - 1, at.stepped(steps, last), 0, end % unit);
    }

    // Whole steps of loop `depth`.
    void whole(const Nest& nest, int depth, const Steps& steps, Addresses at) {
        if (nest.body_is_run && depth == 1) return sink_.grid(at, nest.length, steps, once);
        if (nest.body_is_run && depth == 2) return sink_.grid(at, nest.length, nest.steps[0], steps);
        if (nest.parts.empty() && depth == 1) return sink_.list(at, nest.blocks, steps);
        each_step(nest, depth, steps, at);
    }

    // Hands over short inner loops as one list, which spares a call for every few blocks.
    [[gnu::noinline]] bool as_list(const Nest& nest, int depth, const Steps& steps, Addresses at) {
        constexpr Count most = 64;
        constexpr Bytes far = Bytes{1} << 24;
        const Count count = nest.units[depth - 1] / nest.length;
        if (count > most || nest.length > far) return false;
        std::array<std::int32_t, most + 1> to{}, from{}, starts{};
        for (Count level = 0, known = 1; level < depth - 1; known *= nest.steps[level++].count) {
            const Steps& inner = nest.steps[level];
            if (std::min(inner.to, inner.from) < -far || std::max(inner.to, inner.from) > far) return false;
            for (Count i = known; i < known * inner.count; ++i) {
                to[i] = to[i - known] + inner.to;
                from[i] = from[i - known] + inner.from;
            }
        }
        for (Count i = 0; i <= count; ++i) starts[i] = i * nest.length;
        const BlockTraits traits{nest.length, nest.length, std::abs(nest.steps[0].to), 1};
        sink_.list(at, {to.data(), from.data(), starts.data(), count, &traits}, steps);
        return true;
    }

    void each_step(const Nest& nest, int depth, const Steps& steps, Addresses at) {
        if (nest.body_is_run && steps.count >= 16 && as_list(nest, depth, steps, at)) return;
        for (Count i = 0; i < steps.count && !sink_.full(); ++i) {
            range(nest, depth - 1, at.stepped(steps, i), 0, nest.units[depth - 1]);
        }
    }

    void body(const Nest& nest, Addresses at, Bytes begin, Bytes end) {
        if (nest.body_is_run) return sink_.run(at.shifted(begin, begin), end - begin);
        if (!nest.parts.empty()) return parts(nest.parts, at, begin, end);
        if (end - begin == nest.length) return sink_.list(at, nest.blocks, once);
        blocks(nest.blocks, at, begin, end);
    }

    void blocks(const BlockList& list, Addresses at, Bytes begin, Bytes end) {
        const auto holding = [&](Bytes position) -> Count {
            if (list.traits->uniform()) return position / list.traits->longest;
            return std::upper_bound(list.starts, list.starts + list.count + 1, position) - list.starts - 1;
        };
        const auto piece = [&](Count i, Bytes from, Bytes to) {
            const Bytes skip = from - list.starts[i];
            sink_.run(at.shifted(list.to[i] + skip, list.from[i] + skip), to - from);
        };
        Count first = holding(begin);
        const Count last = holding(end);
        if (begin > list.starts[first]) {
            piece(first, begin, std::min<Bytes>(end, list.starts[first + 1]));
            ++first;
        }
        if (first < last) sink_.list(at, list.slice(first, last - first), once);
        if (first <= last && end > list.starts[last]) piece(last, list.starts[last], end);
    }

    void parts(std::span<const Part> all, Addresses at, Bytes begin, Bytes end) {
        auto part = begin == 0 ? all.begin() : std::ranges::upper_bound(all, begin, {}, &Part::start) - 1;
        for (; part != all.end() && part->start < end && !sink_.full(); ++part) {
            items(*part->layout, part->count, shifted(at, part->offset, part->start),
                  std::max<Bytes>(begin - part->start, 0),
                  std::min(end - part->start, part->count * part->layout->size()));
        }
    }

    Sink& sink_;
    bool to_shaped_;
    bool from_shaped_;
};

}  // namespace sidewire
