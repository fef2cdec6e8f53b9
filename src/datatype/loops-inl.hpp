// The kernels: loops over blocks, for any operation. Included once for each vector target.
#if defined(SIDEWIRE_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_LOOPS_INL
#undef SIDEWIRE_LOOPS_INL
#else
#define SIDEWIRE_LOOPS_INL
#endif

#include <bit>
#include <cstring>

#include "datatype/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

// The loops hold copies of their bounds, which a store through std::byte* could otherwise alias.
struct RowLoop {
    std::byte* to;
    const std::byte* from;
    Bytes length;
    Steps inner;
    Steps outer;

    template <class Way, class Operation>
    HWY_INLINE void over(const Operation& operation) const {
        for (Count j = 0; j < outer.count; ++j) {
            std::byte* target = to + j * outer.to;
            const std::byte* source = from + j * outer.from;
            for (Count i = inner.count; i > 0; --i, target += inner.to, source += inner.from) {
                Way::apply(operation, target, source, length);
            }
        }
    }
};

template <bool Uniform>
struct ListLoop {
    std::byte* to;
    const std::byte* from;
    BlockList blocks;
    Steps repeat;

    template <class Way, class Operation>
    HWY_INLINE void over(const Operation& operation) const {
        for (Count j = 0; j < repeat.count; ++j) {
            std::byte* target = to + j * repeat.to;
            const std::byte* source = from + j * repeat.from;
            for (Count i = 0; i < blocks.count; ++i) {
                const Bytes length = Uniform ? blocks.longest : blocks.starts[i + 1] - blocks.starts[i];
                Way::apply(operation, target + blocks.to[i], source + blocks.from[i], length);
            }
        }
    }
};

template <class Operation>
void run_kernel(std::byte* to, const std::byte* from, Bytes length, const void* scale) {
    const Operation operation(scale);
    if (length == Operation::unit) return Exactly<Operation::unit>::apply(operation, to, from, length);
    if (std::is_same_v<Operation, Copy> && length > 4 * widest) {
        std::memmove(to, from, length);
    } else if (length >= widest) {
        Long::apply(operation, to, from, length);
    } else if constexpr (Operation::unit < widest) {
        // Unlike masked stores, these can be forwarded to the caller's next load.
        Short<widest / 2>::apply(operation, to, from, length);
    }
}

template <class Operation>
void rows_kernel(std::byte* to, const std::byte* from, Bytes length, const Steps& inner, const Steps& outer,
                 const void* scale) {
    with_length(Operation(scale), length, RowLoop{to, from, length, inner, outer});
}

template <class Operation>
void list_kernel(std::byte* to, const std::byte* from, const BlockList& blocks, const Steps& repeat,
                 const void* scale) {
    const Operation operation(scale);
    const ListLoop<true> uniform{to, from, blocks, repeat};
    if (blocks.longest == Operation::unit) return uniform.over<Exactly<Operation::unit>>(operation);
    if constexpr (Operation::common) {
        if (blocks.shortest == blocks.longest) return with_length(operation, blocks.longest, uniform);
    }
    with_lengths_up_to(operation, blocks.longest, ListLoop<false>{to, from, blocks, repeat});
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
