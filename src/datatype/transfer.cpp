#include "datatype/transfer.hpp"

#include "datatype/mover.hpp"
#include "datatype/pairs.hpp"

namespace sidewire {
namespace {

// Runs this long on average repay a separate walk of the other side for each.
constexpr Bytes long_run = 1024;

bool is_one_run(const Buffer& buffer) {
    const Form& form = buffer.layout->form();
    return buffer.layout->dense() || (buffer.count == 1 && form.loop_count == 0 && form.body_is_run());
}

std::byte* offset_by(const std::byte* base, Bytes offset) {
    return reinterpret_cast<std::byte*>(address(base) + offset);
}

std::byte* origin_of(const Buffer& buffer) { return offset_by(buffer.base, buffer.layout->form().origin); }

// One side's loops from the inside out, the count of items last.
class LoopReader {
public:
    // The body is cut into pieces of `length`.
    LoopReader(const Buffer& buffer, Bytes length) : buffer_(buffer), form_(buffer.layout->form()) {
        if (form_.length != length) loop_ = {form_.length / length, length};
    }

    // Null when none is left.
    const Loop* peek() {
        for (; loop_.count == 1; ++next_) {
            if (next_ > form_.loop_count) return nullptr;
            loop_ = next_ < form_.loop_count ? form_.loop_slots[next_] : Loop{buffer_.count, form_.extent};
        }
        return &loop_;
    }

    // Splits `count` steps off the inside of the current loop, if they divide it.
    bool take(Count count) {
        if (count == loop_.count) {
            loop_.count = 1;
        } else if (loop_.count % count == 0) {
            loop_ = {loop_.count / count, loop_.stride * count};
        } else {
            return false;
        }
        return true;
    }

private:
    const Buffer& buffer_;
    const Form& form_;
    Loop loop_{1, 0};
    int next_ = 0;
};

// Whether two lists have blocks of the same lengths, as far as that can be told at once.
bool lists_agree(const Layout& a, const Layout& b) {
    return !a.form().offsets.empty() && a.form().offsets.size() == b.form().offsets.size() &&
           a.block_traits().uniform() && b.block_traits().uniform() && a.form().length == b.form().length;
}

// Finds loops that suit both sides, and walks them; false if there are none.
bool move_in_step(const Mover& mover, const Buffer& to, const Buffer& from, Bytes position, Bytes length) {
    const Form& target = to.layout->form();
    const Form& source = from.layout->form();
    Nest nest(std::min(target.length, source.length), target.body_is_run() && source.body_is_run());
    if (nest.body_is_run) {
        if (target.length != source.length && std::max(target.length, source.length) % nest.length != 0)
            return false;
    } else if (lists_agree(*to.layout, *from.layout)) {
        nest.blocks = {target.offsets.data(), source.offsets.data(), target.starts.data(),
                       std::ssize(target.offsets), &to.layout->block_traits()};
    } else {
        return false;
    }
    LoopReader to_loops(to, nest.length);
    LoopReader from_loops(from, nest.length);
    for (const Loop *a, *b; (a = to_loops.peek()) != nullptr && (b = from_loops.peek()) != nullptr;) {
        const Steps steps{std::min(a->count, b->count), a->stride, b->stride};
        if (!to_loops.take(steps.count) || !from_loops.take(steps.count)) return false;
        nest.wrap(steps);
    }
    const Addresses at{address(origin_of(to)), address(origin_of(from))};
    Walk(mover, Shaped::both).range(nest, nest.depth, at, position, position + length);
    return true;
}

bool has_long_runs(const Layout& layout) { return layout.size() / layout.runs() >= long_run; }

template <class Move>
void for_each_run(const Buffer& buffer, Bytes position, Bytes length, Move move) {
    std::array<Run, 32> runs;
    for (const Bytes end = position + length; position < end;) {
        for (const Run& run :
             std::span(runs).first(Segment(buffer, position).flatten(runs, end - position))) {
            move(offset_by(buffer.base, run.offset), position, run.length);
            position += run.length;
        }
    }
}

// Where the blocks of the two sides do not line up, two branch-free passes over a piece that stays in
// cache beat one pass that has to find the end of each block on either side.
[[gnu::noinline]] void move_staged(const Mover& mover, const Buffer& to, const Buffer& from, Bytes position,
                                   Bytes length) {
    Stage stage;
    for (Bytes done = 0, n = 0; done < length; done += n) {
        n = std::min(length - done, Stage::room(*to.layout));
        Mover::copier().gather(stage.bytes.data(), from, position + done, n);
        mover.scatter(to, stage.bytes.data(), position + done, n);
    }
}

void move_unlike(const Mover& mover, const Buffer& to, const Buffer& from, Bytes position, Bytes length) {
    if (has_long_runs(*from.layout)) {
        for_each_run(from, position, length,
                     [&](std::byte* run, Bytes at, Bytes n) { mover.scatter(to, run, at, n); });
    } else if (has_long_runs(*to.layout)) {
        for_each_run(to, position, length,
                     [&](std::byte* run, Bytes at, Bytes n) { mover.gather(run, from, at, n); });
    } else {
        move_staged(mover, to, from, position, length);
    }
}

[[gnu::noinline]] void move_any(const Mover& mover, const Buffer& to, const Buffer& from, Bytes position,
                                Bytes length) {
    if (length == 0) return;
    if (!mover.suits(*to.layout) || !mover.suits(*from.layout)) {
        move_staged(mover, to, from, position, length);
    } else if (is_one_run(from)) {
        mover.scatter(to, offset_by(origin_of(from), position), position, length);
    } else if (is_one_run(to)) {
        mover.gather(offset_by(origin_of(to), position), from, position, length);
    } else if (to.layout == from.layout) {
        const Addresses at{address(to.base), address(from.base)};
        Walk(mover, Shaped::both)
            .items(*to.layout, std::min(to.count, from.count), at, position, position + length);
    } else if (!move_in_step(mover, to, from, position, length)) {
        move_unlike(mover, to, from, position, length);
    }
}

// One whole item of one or two loops round a run: a tile, a patch or a box.
bool is_box(const Buffer& buffer, Bytes length) {
    const Form& form = buffer.layout->form();
    return buffer.count == 1 && length == buffer.layout->size() &&
           (form.loop_count == 1 || form.loop_count == 2) && form.body_is_run() &&
           !buffer.layout->splits_elements();
}

// The loops of a box, or those that cut a single run to match the other side's box.
struct Box {
    static Box of(const Form& form) {
        return {form.length, form.loop_slots[0], form.loop_count == 2 ? form.loop_slots[1] : Loop{1, 0}};
    }
    Box packed() const { return {length, {inner.count, length}, {outer.count, inner.count * length}}; }

    Bytes length;
    Loop inner;
    Loop outer;
};

// Arrays and boxes are so common, and often so small, that they skip the walk.
[[gnu::always_inline]] inline void move(const Mover& mover, const Buffer& to, const Buffer& from,
                                        Bytes position, Bytes length) {
    if (to.layout->dense() && from.layout->dense()) {
        return mover.run(
            Addresses{address(origin_of(to)), address(origin_of(from))}.shifted(position, position), length);
    }
    const bool to_box = is_box(to, length);
    const bool from_box = is_box(from, length);
    if (to_box ? from_box || from.layout->dense()
               : from_box && to.layout->dense() && !mover.stalls_gathering(*from.layout, length)) {
        const Box a = to_box ? Box::of(to.layout->form()) : Box::of(from.layout->form()).packed();
        const Box b = from_box ? Box::of(from.layout->form()) : a.packed();
        if (a.length == b.length && a.inner.count == b.inner.count) {
            return mover.grid({address(origin_of(to)), address(origin_of(from))}, a.length,
                              {a.inner.count, a.inner.stride, b.inner.stride},
                              {a.outer.count, a.outer.stride, b.outer.stride});
        }
    }
    move_any(mover, to, from, position, length);
}

// Whether the buffer is an array of the predefined `item`.
bool is_array_of(const Layout& item, const Buffer& buffer) {
    if (buffer.layout == &item) return true;
    const Form& form = buffer.layout->form();
    const Loop loop = form.loop_slots[0];
    return form.loop_count == 1 && loop.stride == item.extent() && form.length == item.size() &&
           (buffer.count == 1 || continues(loop.count, loop.stride, form.extent)) && form.parts.empty() &&
           std::ranges::equal(form.offsets, item.form().offsets) &&
           std::ranges::equal(form.starts, item.form().starts);
}

// False unless both sides are arrays of padded pairs.
bool locate_in_arrays(Op op, const Buffer& to, const Buffer& from, Bytes position, Bytes length) {
    const Layout& pair = Layout::of(to.layout->element());
    const PairKernel kernel =
        (op == Op::minloc ? pair_kernels.minloc
                          : pair_kernels.maxloc)[static_cast<std::size_t>(pair.element())];
    if (kernel == nullptr || !is_array_of(pair, to) || !is_array_of(pair, from)) return false;
    const Bytes skip = position / pair.size() * pair.extent();
    kernel(offset_by(origin_of(to), skip), offset_by(origin_of(from), skip), length / pair.size());
    return true;
}

}  // namespace

void transfer(Op op, const Buffer& to, const Buffer& from, Bytes position, Bytes length) {
    if ((op == Op::minloc || op == Op::maxloc) && locate_in_arrays(op, to, from, position, length)) return;
    if (op == Op::no_op) return;
    const Mover mover(kernels_for(op, to.layout->element()));
    // The gaps between another element's values may fall inside the target's.
    if (from.layout->element() != to.layout->element() && op != Op::replace && !from.layout->dense())
        [[unlikely]]
        return move_staged(mover, to, from, position, length);
    move(mover, to, from, position, length);
}

void transfer_scaled(const void* scale, const Buffer& to, const Buffer& from, Bytes position, Bytes length) {
    const auto element = static_cast<std::size_t>(to.layout->element());
    move(Mover(kernel_table.scaled_sum[element], scale), to, from, position, length);
}

}  // namespace sidewire
