// The arithmetic, for vectors of any width. It uses the compiler's vector operators, which (unlike
// Highway 1.0's) cover every lane type. Included once for each vector target.
#if defined(SIDEWIRE_OPERATIONS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_OPERATIONS_INL
#undef SIDEWIRE_OPERATIONS_INL
#else
#define SIDEWIRE_OPERATIONS_INL
#endif

#include <hwy/highway.h>

#include <utility>

#include "datatype/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

template <class Lane, std::size_t Width>
struct VectorOf {
    typedef Lane Type __attribute__((vector_size(Width)));
};

template <class Lane, std::size_t Width>
using Vector = typename VectorOf<Lane, Width>::Type;

template <class V>
inline constexpr std::size_t lanes_of = sizeof(V) / sizeof(V{}[0]);

// Lane i of the result is lane (i & Keep) ^ Flip.
template <std::size_t Keep, std::size_t Flip, class V, std::size_t... I>
HWY_INLINE V pick(V v, std::index_sequence<I...>) {
    return V{v[(I & Keep) ^ Flip]...};
}

template <class V>
HWY_INLINE V firsts(V pairs) {
    return pick<~std::size_t{1}, 0>(pairs, std::make_index_sequence<lanes_of<V>>{});
}

template <class V>
HWY_INLINE V seconds(V pairs) {
    return pick<~std::size_t{1}, 1>(pairs, std::make_index_sequence<lanes_of<V>>{});
}

template <class V>
HWY_INLINE V swapped(V pairs) {
    return pick<~std::size_t{0}, 1>(pairs, std::make_index_sequence<lanes_of<V>>{});
}

template <class V, class Lane, std::size_t... I>
HWY_INLINE V repeated(Lane first, Lane second, std::index_sequence<I...>) {
    return V{(I % 2 == 0 ? first : second)...};
}

template <class V, class Lane>
HWY_INLINE V repeated(Lane first, Lane second) {
    return repeated<V>(first, second, std::make_index_sequence<lanes_of<V>>{});
}

// The formulas serve vectors and plain numbers alike.
template <Op Which, class V>
HWY_INLINE V combine(V to, V from) {
    if constexpr (Which == Op::replace) return from;
    if constexpr (Which == Op::sum) return to + from;
    if constexpr (Which == Op::prod) return to * from;
    if constexpr (Which == Op::min) return to < from ? to : from;
    if constexpr (Which == Op::max) return to > from ? to : from;
    if constexpr (Which == Op::land) return V((to != 0) & (from != 0)) & 1;
    if constexpr (Which == Op::lor) return V((to | from) != 0) & 1;
    if constexpr (Which == Op::lxor) return V((to != 0) ^ (from != 0)) & 1;
    if constexpr (Which == Op::band) return to & from;
    if constexpr (Which == Op::bor) return to | from;
    if constexpr (Which == Op::bxor) return to ^ from;
}

// Whether `from` wins a MINLOC or MAXLOC: by its value, or by its lower index in a tie.
template <Op Which, class Value, class Index>
HWY_INLINE auto wins(Value to, Index to_index, Value from, Index from_index) {
    return (Which == Op::minloc ? from < to : from > to) | ((from == to) & (from_index < to_index));
}

template <class V>
HWY_INLINE V complex_product(V a, V b) {
    using Lane = std::remove_reference_t<decltype(V{}[0])>;
    return firsts(a) * b + seconds(a) * swapped(b) * repeated<V>(Lane{-1}, Lane{1});
}

// An operation names its Lane type and the `unit` (bytes) that must stay together. The `common` ones
// get a kernel for each size of block, at a cost in build time.
template <Op Which, class L>
struct Lanewise {
    using Lane = L;
    static constexpr Bytes unit = sizeof(Lane);
    static constexpr bool common = Which == Op::replace || (Which == Op::sum && unit >= 4);
    explicit Lanewise(const void*) {}
    template <class V>
    HWY_INLINE V operator()(V to, V from) const {
        return combine<Which>(to, from);
    }
};

using Copy = Lanewise<Op::replace, std::uint8_t>;

template <class L>
struct ComplexProduct {
    using Lane = L;
    static constexpr Bytes unit = 2 * sizeof(Lane);
    static constexpr bool common = false;
    explicit ComplexProduct(const void*) {}
    template <class V>
    HWY_INLINE V operator()(V to, V from) const {
        return complex_product(to, from);
    }
};

// Pairs whose value and index have one width.
template <Op Which, class Value, class Index>
struct Locate {
    using Lane = Value;
    static constexpr Bytes unit = 2 * sizeof(Lane);
    static constexpr bool common = false;
    explicit Locate(const void*) {}
    template <class V>
    HWY_INLINE V operator()(V to, V from) const {
        using Indices = Vector<Index, sizeof(V)>;
        return wins<Which>(firsts(to), seconds(Indices(to)), firsts(from), seconds(Indices(from))) ? from
                                                                                                   : to;
    }
};

// `Which` is replace or sum; a scale of two components is complex.
template <Op Which, class L, int Components>
struct Scaled {
    using Lane = L;
    static constexpr Bytes unit = Components * sizeof(Lane);
    static constexpr bool common = std::is_same_v<Lane, double> && Components == 1;
    explicit Scaled(const void* value) { __builtin_memcpy(scale, value, unit); }
    template <class V>
    HWY_INLINE V operator()(V to, V from) const {
        const V factor = repeated<V>(scale[0], scale[Components - 1]);
        if constexpr (Components == 2) {
            return combine<Which>(to, complex_product(factor, from));
        } else {
            return combine<Which>(to, factor * from);
        }
    }
    Lane scale[Components];
};

template <class Operation>
inline constexpr bool reads_target = !std::is_same_v<Operation, Copy>;
template <class Lane, int Components>
inline constexpr bool reads_target<Scaled<Op::replace, Lane, Components>> = false;

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
