#include "datatype/mover.hpp"

#include <bit>

#include "datatype/marks.hpp"

namespace sidewire {
namespace {

// A loop this short is turned inside out, over strips few enough to stay in the first-level cache.
constexpr Count short_loop = 8;
constexpr Count strip_width = 32;

Steps first(const Steps& steps, Count count) { return {count, steps.to, steps.from}; }

std::uint64_t marks(Bytes offset, Bytes length) { return ~std::uint64_t{0} >> (64 - length) << offset; }

Bytes span_of(std::uint64_t mask) { return std::bit_width(mask); }

}  // namespace

void Mover::gather(std::byte* out, const Buffer& buffer, Bytes position, Bytes length) const {
    if (length == 0) return;
    if (buffer.layout->dense())
        return run({address(out), address(buffer.base) + buffer.layout->true_lower() + position}, length);
    if (stalls_gathering(*buffer.layout, length) || !suits(*buffer.layout))
        return gather_staged(out, buffer, position, length);
    const Addresses at{address(out) - position, address(buffer.base)};
    Walk(*this, Shaped::from).items(*buffer.layout, buffer.count, at, position, position + length);
}

void Mover::scatter(const Buffer& buffer, const std::byte* in, Bytes position, Bytes length) const {
    if (length == 0) return;
    if (buffer.layout->dense())
        return run({address(buffer.base) + buffer.layout->true_lower() + position, address(in)}, length);
    if (!suits(*buffer.layout)) return scatter_staged(buffer, in, position, length);
    const Addresses at{address(buffer.base), address(in) - position};
    Walk(*this, Shaped::to).items(*buffer.layout, buffer.count, at, position, position + length);
}

[[gnu::noinline]] void Mover::gather_staged(std::byte* out, const Buffer& buffer, Bytes position,
                                            Bytes length) const {
    Stage stage;
    for (Bytes done = 0, n = 0; done < length; done += n) {
        n = std::min(length - done, Stage::room(*buffer.layout));
        copier().gather(stage.bytes.data(), buffer, position + done, n);
        run({address(out + done), address(stage.bytes.data())}, n);
    }
}

[[gnu::noinline]] void Mover::scatter_staged(const Buffer& buffer, const std::byte* in, Bytes position,
                                             Bytes length) const {
    Stage stage;
    for (Bytes done = 0, n = 0; done < length; done += n) {
        n = std::min(length - done, Stage::room(*buffer.layout));
        copier().gather(stage.bytes.data(), buffer, position + done, n);
        run({address(stage.bytes.data()), address(in + done)}, n);
        copier().scatter(buffer, stage.bytes.data(), position + done, n);
    }
}

void Mover::plan_grid(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const {
    if (outer.count > 1 && inner.from == length && outer.to == length)
        return transpose(at, length, inner, outer);
    if (outer.count > 1 && inner.to == length && outer.from == length)
        return transpose(at, length, outer, inner);
    if (inner.count <= short_loop && outer.count > inner.count) {
        return strips(at, length, outer, strip_width, inner);
    }
    if (!stencil_rows(at, length, inner, outer)) rows(at, length, inner, outer);
}

// Runs `along` innermost, `width` steps at a time.
void Mover::strips(Addresses at, Bytes length, const Steps& along, Count width, const Steps& across) const {
    for (Count done = 0; done < along.count; done += width) {
        rows(at.stepped(along, done), length, first(along, std::min(width, along.count - done)), across);
    }
}

void Mover::transpose(Addresses at, Bytes length, const Steps& down, const Steps& across) const {
    const Count side = kernels_.transpose == nullptr
                           ? 0
                           : kernels_.transpose(at.target(), at.source(), length, down, across, scale_);
    const Count rows_done = side == 0 ? 0 : down.count / side * side;
    const Count columns_done = side == 0 ? 0 : across.count / side * side;
    const Count width = std::max(short_loop, Stencil::width / length);
    strips(at.stepped(across, columns_done), length, first(across, across.count - columns_done), width, down);
    if (rows_done < down.count && columns_done > 0) {
        strips(at.stepped(down, rows_done), length, first(across, columns_done), strip_width,
               first(down, down.count - rows_done));
    }
}

// Widens `one` to as many repeats as fit in a stencil, and returns how many repeats it has moved.
Count Mover::stencil_repeats(Addresses at, Stencil one, const Steps& repeat, const Steps& outer) const {
    Count group = 1;
    if (repeat.to >= span_of(one.to) && repeat.from >= span_of(one.from)) {
        group += std::min((Stencil::width - span_of(one.to)) / repeat.to,
                          (Stencil::width - span_of(one.from)) / repeat.from);
    }
    Stencil all = one;
    for (Count i = 1; i < group; ++i) {
        all = {all.to | one.to << (i * repeat.to), all.from | one.from << (i * repeat.from)};
    }
    const Steps groups{repeat.count / group, repeat.to * group, repeat.from * group};
    if (kernels_.reads_target && std::abs(groups.to) < Stencil::width) return 0;  // they would stall
    kernels_.stencil(at.target(), at.source(), all, groups, outer, scale_);
    return groups.count * group;
}

bool Mover::stencil_rows(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const {
    const auto close = [&](Bytes stride) { return stride >= length && stride <= Stencil::width - length; };
    if (kernels_.stencil == nullptr || inner.to % kernels_.unit != 0 || !close(inner.to) ||
        !close(inner.from))
        return false;
    const Count done = stencil_repeats(at, {marks(0, length), marks(0, length)}, inner, outer);
    if (done < inner.count) rows(at.stepped(inner, done), length, first(inner, inner.count - done), outer);
    return true;
}

bool Mover::stencil_list(Addresses at, const BlockList& blocks, const Steps& repeat) const {
    if (kernels_.stencil == nullptr || repeat.to % kernels_.unit != 0) return false;
    Stencil one{0, 0};
    for (Count i = 0; i < blocks.count; ++i) {
        const Bytes length = blocks.length(i);
        const Bytes to = Bytes{blocks.to[i]} - blocks.to[0];
        const Bytes from = Bytes{blocks.from[i]} - blocks.from[0];
        if (to < span_of(one.to) || (to & (kernels_.unit - 1)) != 0 || from < span_of(one.from) ||
            std::max(to, from) + length > Stencil::width) {
            return false;
        }
        one = {one.to | marks(to, length), one.from | marks(from, length)};
    }
    const Count done = stencil_repeats(at.shifted(blocks.to[0], blocks.from[0]), one, repeat, once);
    if (done == 0) return false;
    at = at.stepped(repeat, done);
    kernels_.list(at.target(), at.source(), blocks, first(repeat, repeat.count - done), scale_);
    return true;
}

// Weighs a step for every 64 bytes of the span against a step for every block, by their measured costs.
bool Mover::marks_pay(const BlockList& blocks) const {
    const BlockTraits& traits = *blocks.traits;
    if (kernels_.marked == nullptr || traits.marks == nullptr || traits.alignment < kernels_.unit)
        return false;
    const Count windows = (blocks.end_byte() - blocks.first_byte()) / Stencil::width;
    const Count steps_per_block = traits.longest <= Stencil::width ? 1 : traits.uniform() ? 2 : 3;
    const Count cost_of_blocks = blocks.count * steps_per_block * (traits.uniform() ? 4 : 7);
    if (blocks.to == blocks.from) return 6 * windows < cost_of_blocks;
    const bool one_side_packed = blocks.from_packed() || (blocks.to_packed() && !kernels_.reads_target);
    // Single words have a kernel that takes half the time.
    const bool words =
        traits.uniform() && traits.longest <= 16 && std::has_single_bit<std::uint64_t>(traits.longest);
    return one_side_packed && traits.alignment >= 4 && (words ? 20 : 10) * windows < cost_of_blocks;
}

void Mover::list(Addresses at, const BlockList& blocks, const Steps& repeat) const {
    const bool many = repeat.count >= short_loop && repeat.count * blocks.count >= worth_planning;
    if (many && stencil_list(at, blocks, repeat)) return;
    if (many && blocks.count <= short_loop && blocks.traits->longest <= 2 * Stencil::width) {
        return list_in_strips(at, blocks, repeat);
    }
    if (blocks.count >= short_loop && marks_pay(blocks)) {
        if (const std::uint64_t* bits = blocks.traits->marks->for_moving(blocks.count * repeat.count))
            return kernels_.marked(at.target(), at.source(), blocks, bits, repeat, scale_);
    }
    kernels_.list(at.target(), at.source(), blocks, repeat, scale_);
}

void Mover::list_in_strips(Addresses at, const BlockList& blocks, const Steps& repeat) const {
    for (Count done = 0; done < repeat.count; done += 2 * strip_width) {
        const Steps strip = first(repeat, std::min(2 * strip_width, repeat.count - done));
        for (Count i = 0; i < blocks.count; ++i) {
            rows(at.stepped(repeat, done).shifted(blocks.to[i], blocks.from[i]), blocks.length(i), strip,
                 once);
        }
    }
}

}  // namespace sidewire
