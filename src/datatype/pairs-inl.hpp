// The kernels for arrays of padded pairs. None touches the padding. Included once for each vector target.
#if defined(SIDEWIRE_PAIRS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_PAIRS_INL
#undef SIDEWIRE_PAIRS_INL
#else
#define SIDEWIRE_PAIRS_INL
#endif

#include "datatype/loops-inl.hpp"
#include "datatype/pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

template <Op Which, class Value>
class PaddedPairs {
public:
    static void run(std::byte* to, const std::byte* from, Count count) {
#if SIDEWIRE_HAVE_MASKS
        if constexpr (sizeof(Value) <= 8) {
            for (; count >= widest / extent; count -= widest / extent, to += widest, from += widest)
                one_vector(to, from);
        }
#endif
        for (; count > 0; --count, to += extent, from += extent) one_pair(to, from);
    }

private:
    static constexpr Bytes index_at = HWY_MAX(sizeof(Value), sizeof(int));
    static constexpr Bytes extent = 2 * index_at;

    static HWY_INLINE void one_pair(std::byte* to, const std::byte* from) {
        if (wins<Which>(read<Value>(to), read<int>(to + index_at), read<Value>(from),
                        read<int>(from + index_at))) {
            std::memmove(to, from, sizeof(Value));
            std::memmove(to + index_at, from + index_at, sizeof(int));
        }
    }

#if SIDEWIRE_HAVE_MASKS
    // A field of each pair, in both of its lanes. A narrow one goes to the top, which keeps its sign.
    template <class Field, class Lanes>
    static HWY_INLINE auto widened(Lanes lanes) {
        if constexpr (std::is_floating_point_v<Field>) {
            return Vector<Field, widest>(lanes);
        } else {
            return Vector<hwy::SignedFromSize<index_at>, widest>(lanes << 8 * (index_at - sizeof(Field)));
        }
    }

    static HWY_INLINE void one_vector(std::byte* to, const std::byte* from) {
        using Lanes = Vector<hwy::UnsignedFromSize<index_at>, widest>;
        constexpr std::uint64_t one = ((1U << sizeof(Value)) - 1) | 0xfU << index_at;
        constexpr std::uint64_t fields = ~std::uint64_t{0} / ((1U << extent) - 1) * one;
        const auto source = load_marked<widest>(mask_of<widest>(fields), from);
        const auto ours = Lanes(load_marked<widest>(mask_of<widest>(fields), to).raw);
        const auto theirs = Lanes(source.raw);
        const auto taken = wins<Which>(widened<Value>(firsts(ours)), widened<int>(seconds(ours)),
                                       widened<Value>(firsts(theirs)), widened<int>(seconds(theirs)));
        store_marked<widest>(mask_of<widest>(fields), to, decltype(source){__m512i(taken ? theirs : ours)});
    }
#endif
};

template <class Value>
void install_pair_arrays(Element element) {
    pair_kernels.minloc[static_cast<std::size_t>(element)] = PaddedPairs<Op::minloc, Value>::run;
    pair_kernels.maxloc[static_cast<std::size_t>(element)] = PaddedPairs<Op::maxloc, Value>::run;
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
