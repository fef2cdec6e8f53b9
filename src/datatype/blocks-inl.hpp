// Ways to apply an operation to one block, each for a range of lengths. None touches a byte outside
// the block. Included once for each vector target.
#if defined(SIDEWIRE_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_BLOCKS_INL
#undef SIDEWIRE_BLOCKS_INL
#else
#define SIDEWIRE_BLOCKS_INL
#endif

#include "datatype/operations-inl.hpp"

#undef SIDEWIRE_HAVE_MASKS
#define SIDEWIRE_HAVE_MASKS (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX3_DL)

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr Bytes widest = SIDEWIRE_HAVE_MASKS ? 64 : HWY_TARGET == HWY_AVX2 ? 32 : 16;

template <class T>
HWY_INLINE T read(const std::byte* at) {
    T value;
    __builtin_memcpy(&value, at, sizeof value);
    return value;
}

// `Width` bytes, in the low end of a register where they do not fill one.
template <Bytes Width>
using Bits = Vector<std::uint64_t, (Width < 16 ? 16 : Width)>;

template <Bytes Width>
HWY_INLINE Bits<Width> load(const std::byte* at) {
    if constexpr (Width >= 16) {
        Bits<Width> bits;
        __builtin_memcpy(&bits, at, Width);
        return bits;
    } else {
        using Word = hwy::UnsignedFromSize<Width>;
        return Bits<Width>(Vector<Word, 16>{read<Word>(at)});
    }
}

template <Bytes Width>
HWY_INLINE void store(std::byte* at, Bits<Width> bits) {
    if constexpr (Width >= 16) {
        __builtin_memcpy(at, &bits, Width);
    } else {
        const auto word = Vector<hwy::UnsignedFromSize<Width>, 16>(bits)[0];
        __builtin_memcpy(at, &word, Width);
    }
}

// The operation on any type of register.
template <class Operation, class Register>
HWY_INLINE Register operate(const Operation& operation, Register to, Register from) {
    using Lanes = Vector<typename Operation::Lane, sizeof(Register)>;
    return __builtin_bit_cast(Register,
                              operation(__builtin_bit_cast(Lanes, to), __builtin_bit_cast(Lanes, from)));
}

template <Bytes Width, class Operation>
HWY_INLINE Bits<Width> result(const Operation& operation, const std::byte* to, const std::byte* from) {
    return operate(operation, load<Width>(to), load<Width>(from));
}

template <Bytes Width>
struct Exactly {
    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes) {
        using Lane = typename Operation::Lane;
        if constexpr (std::is_integral_v<Lane> && Width == sizeof(Lane)) {
            // One integer is quicker in a general register.
            const Lane value = operate(operation, read<Lane>(to), read<Lane>(from));
            __builtin_memcpy(to, &value, Width);
        } else {
            store<Width>(to, result<Width>(operation, to, from));
        }
    }
};

// The length of a way's blocks, where they are so short that reading their places is much of the work.
template <class Way>
inline constexpr Bytes tiny_length = 0;
template <Bytes Width>
inline constexpr Bytes tiny_length<Exactly<Width>> = Width <= 16 ? Width : 0;

// From Width to 2 * Width bytes. Both ends are worked out before either is stored, so that the bytes
// which they share get the same result twice.
template <Bytes Width>
struct BothEnds {
    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes n) {
        const auto head = result<Width>(operation, to, from);
        const auto tail = result<Width>(operation, to + n - Width, from + n - Width);
        store<Width>(to, head);
        store<Width>(to + n - Width, tail);
    }
};

// At least one full vector: both ends, and between them stores that are aligned if elements allow.
struct Long {
    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes n) {
        const Bytes last = n - widest;
        const auto head = result<widest>(operation, to, from);
        const auto tail = result<widest>(operation, to + last, from + last);
        Bytes at = widest - (reinterpret_cast<std::uintptr_t>(to) & (widest - Operation::unit));
        for (; at + widest < last; at += 2 * widest) {
            const auto first = result<widest>(operation, to + at, from + at);
            const auto second = result<widest>(operation, to + at + widest, from + at + widest);
            store<widest>(to + at, first);
            store<widest>(to + at + widest, second);
        }
        if (at < last) store<widest>(to + at, result<widest>(operation, to + at, from + at));
        store<widest>(to, head);
        store<widest>(to + last, tail);
    }
};

// Up to 2 * Width bytes, by branches.
template <Bytes Width>
struct Short {
    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes n) {
        if (n >= Width) {
            BothEnds<Width>::apply(operation, to, from, n);
        } else if constexpr (Width > Operation::unit) {
            Short<Width / 2>::apply(operation, to, from, n);
        }
    }
};

#if SIDEWIRE_HAVE_MASKS

template <Bytes Width>
using ByteTag = hn::FixedTag<std::uint8_t, Width>;

template <Bytes Width, class Mask>
HWY_INLINE auto load_marked(Mask mask, const std::byte* at) {
    return hn::MaskedLoad(mask, ByteTag<Width>{}, reinterpret_cast<const std::uint8_t*>(at));
}

template <Bytes Width, class Mask, class Register>
HWY_INLINE void store_marked(Mask mask, std::byte* at, Register bytes) {
    hn::BlendedStore(bytes, mask, ByteTag<Width>{}, reinterpret_cast<std::uint8_t*>(at));
}

template <Bytes Width>
HWY_INLINE auto mask_of(std::uint64_t bits) {
    using Mask = hn::Mask<ByteTag<Width>>;
    return Mask{static_cast<decltype(Mask::raw)>(bits)};
}

template <Bytes Width>
HWY_INLINE auto first_bytes(Bytes n) {
    return mask_of<Width>(_bzhi_u64(~std::uint64_t{0}, n));
}

// Up to Width bytes, with no branch and one store. Its load waits for any recent store within Width
// bytes, masked off or not, so the two halves can be called apart.
template <Bytes Width>
struct Masked {
    using Result = hn::Vec<ByteTag<Width>>;

    template <class Operation>
    static HWY_INLINE Result compute(const Operation& operation, const std::byte* to, const std::byte* from,
                                     Bytes n) {
        const auto mask = first_bytes<Width>(n);
        return operate(operation, load_marked<Width>(mask, to), load_marked<Width>(mask, from));
    }
    static HWY_INLINE void commit(std::byte* to, Bytes n, Result result) {
        store_marked<Width>(first_bytes<Width>(n), to, result);
    }

    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes n) {
        commit(to, n, compute(operation, to, from, n));
    }
};

// The same, up to two full vectors.
struct TwiceMasked {
    using Half = Masked<widest>;
    struct Result {
        Half::Result low;
        Half::Result high;
    };
    static HWY_INLINE Bytes rest(Bytes n) { return n > widest ? n - widest : 0; }

    template <class Operation>
    static HWY_INLINE Result compute(const Operation& operation, const std::byte* to, const std::byte* from,
                                     Bytes n) {
        return {Half::compute(operation, to, from, n),
                Half::compute(operation, to + widest, from + widest, rest(n))};
    }
    static HWY_INLINE void commit(std::byte* to, Bytes n, const Result& result) {
        Half::commit(to, n, result.low);
        Half::commit(to + widest, rest(n), result.high);
    }
};

#endif

template <class UnderOneVector>
struct LongOr {
    template <class Operation>
    static HWY_INLINE void apply(const Operation& operation, std::byte* to, const std::byte* from, Bytes n) {
        if (n >= widest) {
            Long::apply(operation, to, from, n);
        } else if constexpr (Operation::unit < widest) {
            UnderOneVector::apply(operation, to, from, n);
        }
    }
};

using AnyLength = LongOr<Short<widest / 2>>;

template <Bytes Width, class Operation, class Loop>
HWY_INLINE void with_width(const Operation& operation, Bytes length, const Loop& loop) {
    if (length == Width) return loop.template over<Exactly<Width>, 4>(operation);
    if (length < 2 * Width || (Width == widest && length == 2 * Width)) {
#if SIDEWIRE_HAVE_MASKS
        if constexpr (Width == 16 || Width == 32) {
            if (!reads_target<Operation> || loop.closest() >= 2 * Width)
                return loop.template over<Masked<2 * Width>, 4>(operation);
        }
#endif
        if constexpr (Width > Operation::unit || Width == widest)
            loop.template over<BothEnds<Width>, 2>(operation);
    } else if constexpr (Width < widest) {
        with_width<2 * Width>(operation, length, loop);
    } else {
        loop.template over<Long>(operation);
    }
}

// Runs loop.over<Way, Unrolled>(operation) with the best way for blocks of one length.
template <class Operation, class Loop>
HWY_INLINE void with_length(const Operation& operation, Bytes length, const Loop& loop) {
    if constexpr (Operation::common) {
        with_width<Operation::unit>(operation, length, loop);
    } else if (length == Operation::unit) {
        loop.template over<Exactly<Operation::unit>>(operation);
    } else if (Operation::unit <= 8 && length == 2 * Operation::unit) {
        loop.template over<Exactly<HWY_MIN(2 * Operation::unit, 16)>>(operation);
    } else {
        loop.template over<AnyLength>(operation);
    }
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
