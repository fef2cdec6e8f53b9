#pragma once

#include "datatype/walk.hpp"

namespace sidewire {

// A buffer that stays in the first-level cache, for the few movements that need two steps.
struct Stage {
    static constexpr Bytes capacity = 8192;
    static Bytes room(const Layout& layout) { return capacity - capacity % layout.grain(); }
    alignas(64) std::array<std::byte, capacity> bytes;
};

// The sink that moves data: it chooses a kernel for each piece of a walk. It is free to reorder the
// blocks of a piece, because the standard forbids a receiving type to overlap itself.
class Mover {
public:
    explicit Mover(const Kernels& kernels, const void* scale = nullptr) : kernels_(kernels), scale_(scale) {}

    static Mover copier() { return Mover(kernels_for(Op::replace, Element::byte)); }

    // Whether the layout's blocks can go to the kernels, which but for a copy need whole elements.
    bool suits(const Layout& layout) const { return !layout.splits_elements() || kernels_.unit == 1; }

    // A masked load waits for an earlier masked store that it overlaps, as it would all along an array that
    // short blocks are reduced into.
    bool stalls_gathering(const Layout& layout, Bytes length) const {
        if (length < 512 || !kernels_.reads_target || kernels_.stencil == nullptr) return false;
        const Form& form = layout.form();
        if (!form.body_is_run()) return layout.size() / 32 < layout.runs();
        return std::abs(form.loop_count > 0 ? form.loop_slots[0].stride : form.extent) <= Stencil::width / 2;
    }

    static constexpr bool full() { return false; }

    void run(Addresses at, Bytes length) const { kernels_.run(at.target(), at.source(), length, scale_); }

    void grid(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const {
        if (length >= Stencil::width || inner.count * outer.count < worth_planning) {
            rows(at, length, inner, outer);
        } else {
            plan_grid(at, length, inner, outer);
        }
    }

    void list(Addresses at, const BlockList& blocks, const Steps& repeat) const;

    // Between a range of `buffer` and the packed bytes of that range.
    void gather(std::byte* out, const Buffer& buffer, Bytes position, Bytes length) const;
    void scatter(const Buffer& buffer, const std::byte* in, Bytes position, Bytes length) const;

private:
    static constexpr Count worth_planning = 48;  // blocks

    void rows(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const {
        kernels_.rows(at.target(), at.source(), length, inner, outer, scale_);
    }

    void gather_staged(std::byte* out, const Buffer& buffer, Bytes position, Bytes length) const;
    void scatter_staged(const Buffer& buffer, const std::byte* in, Bytes position, Bytes length) const;
    void plan_grid(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const;
    void strips(Addresses at, Bytes length, const Steps& along, Count width, const Steps& across) const;
    void transpose(Addresses at, Bytes length, const Steps& down, const Steps& across) const;

    bool stencil_rows(Addresses at, Bytes length, const Steps& inner, const Steps& outer) const;
    bool stencil_list(Addresses at, const BlockList& blocks, const Steps& repeat) const;
    bool marks_pay(const BlockList& blocks) const;
    void list_in_strips(Addresses at, const BlockList& blocks, const Steps& repeat) const;
    Count stencil_repeats(Addresses at, Stencil one, const Steps& repeat, const Steps& outer) const;

    const Kernels& kernels_;
    const void* scale_;
};

}  // namespace sidewire
