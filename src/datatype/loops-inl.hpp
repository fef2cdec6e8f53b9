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

    HWY_INLINE Bytes closest() const { return inner.to < 0 ? -inner.to : inner.to; }

    template <class Way, int Unrolled = 1, class Operation>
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

// The places of packed blocks of one length, which need not be read.
template <Bytes Length>
struct Spaced {
    HWY_INLINE Bytes operator[](Count i) const { return first + i * Length; }
    Bytes first;
};

template <bool Uniform>
struct ListLoop {
    std::byte* to;
    const std::byte* from;
    BlockList blocks;
    Steps repeat;

    HWY_INLINE Bytes closest() const {
        return blocks.to_packed() ? blocks.traits->shortest : blocks.traits->closest;
    }

    template <class Way, int Unrolled = 1, class Operation>
    HWY_INLINE void over(const Operation& operation) const {
        if constexpr (Unrolled > 1 && tiny_length < Way >> 0) {
            const Spaced<tiny_length<Way>> packed{blocks.starts[0]};
            if (blocks.from_packed()) return between<Way, Unrolled>(operation, blocks.to, packed);
            if constexpr (!reads_target<Operation>) {
                if (blocks.to_packed()) return between<Way, Unrolled>(operation, packed, blocks.from);
            }
        }
        between<Way, Unrolled>(operation, blocks.to, blocks.from);
    }

    template <class Way, int Unrolled, class Operation, class ToPlaces, class FromPlaces>
    HWY_INLINE void between(const Operation& operation, ToPlaces to_places, FromPlaces from_places) const {
        const Bytes longest = blocks.traits->longest;
        for (Count j = 0; j < repeat.count; ++j) {
            std::byte* target = to + j * repeat.to;
            const std::byte* source = from + j * repeat.from;
            Count i = 0;
            for (; Unrolled > 1 && i + Unrolled <= blocks.count; i += Unrolled) {
#pragma GCC unroll 4
                for (Count k = 0; k < Unrolled; ++k) {
                    Way::apply(operation, target + to_places[i + k], source + from_places[i + k], longest);
                }
            }
            for (; i < blocks.count; ++i) {
                Way::apply(operation, target + to_places[i], source + from_places[i],
                           Uniform ? longest : blocks.length(i));
            }
        }
    }

    // A reduction works out a batch of blocks before it stores any, so that no load waits for a neighbour.
    template <class Way, class Operation>
    HWY_INLINE void masked(const Operation& operation) const {
        constexpr Count batch = reads_target<Operation> ? 32 : 1;
        for (Count j = 0; j < repeat.count; ++j) {
            std::byte* target = to + j * repeat.to;
            const std::byte* source = from + j * repeat.from;
            for (Count first = 0; first < blocks.count; first += batch) {
                const BlockList some =
                    blocks.slice(first, batch == 1 ? 1 : HWY_MIN(batch, blocks.count - first));
                typename Way::Result results[batch];
                for (Count i = 0; i < some.count; ++i) {
                    results[i] =
                        Way::compute(operation, target + some.to[i], source + some.from[i], some.length(i));
                }
                for (Count i = 0; i < some.count; ++i)
                    Way::commit(target + some.to[i], some.length(i), results[i]);
            }
        }
    }
};

template <class Operation>
void run_kernel(std::byte* to, const std::byte* from, Bytes length, const void* scale) {
    const Operation operation(scale);
    if (length == Operation::unit) return Exactly<Operation::unit>::apply(operation, to, from, length);
    if (std::is_same_v<Operation, Copy> && length > 4 * widest) {
        copy_run(to, from, length);
    } else {
        AnyLength::apply(operation, to, from, length);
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
    const Bytes longest = blocks.traits->longest;
    if (blocks.traits->uniform())
        return with_length(operation, longest, ListLoop<true>{to, from, blocks, repeat});
    const ListLoop<false> loop{to, from, blocks, repeat};
#if SIDEWIRE_HAVE_MASKS
    if (longest <= widest / 2) return loop.masked<Masked<widest / 2>>(operation);
    if (longest <= widest) return loop.masked<Masked<widest>>(operation);
    if constexpr (Operation::common) {
        if (longest <= 2 * widest) return loop.masked<TwiceMasked>(operation);
    }
    loop.over<LongOr<Masked<widest>>>(operation);
#else
    loop.over<AnyLength>(operation);
#endif
}

// For operations too rare to repay loops of their own: `Runs` has a `unit` and a `run` kernel.
template <class Runs>
struct RunByRun {
    static HWY_INLINE void apply(const Runs&, std::byte* to, const std::byte* from, Bytes length) {
        Runs::run(to, from, length, nullptr);
    }
    static void rows(std::byte* to, const std::byte* from, Bytes length, const Steps& inner,
                     const Steps& outer, const void*) {
        RowLoop{to, from, length, inner, outer}.over<RunByRun>(Runs{});
    }
    static void list(std::byte* to, const std::byte* from, const BlockList& blocks, const Steps& repeat,
                     const void*) {
        ListLoop<false>{to, from, blocks, repeat}.over<RunByRun>(Runs{});
    }
};

template <class Runs>
Kernels run_by_run() {
    return {Runs::unit, true, Runs::run, RunByRun<Runs>::rows, RunByRun<Runs>::list};
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
