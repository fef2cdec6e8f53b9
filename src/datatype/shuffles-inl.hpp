// The kernels that rearrange blocks inside registers. Included once for each vector target.
#if defined(SIDEWIRE_SHUFFLES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_SHUFFLES_INL
#undef SIDEWIRE_SHUFFLES_INL
#else
#define SIDEWIRE_SHUFFLES_INL
#endif

#include "datatype/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

#if SIDEWIRE_HAVE_MASKS

using FullBytes = hn::Vec<ByteTag<widest>>;

inline constexpr std::uint64_t lane_starts = 0x1111111111111111U;

struct Unmoved {
    HWY_INLINE FullBytes operator()(FullBytes bytes) const { return bytes; }
};

// For stencils that mark only whole 32-bit lanes.
class LaneShuffle {
public:
    static bool suits(std::uint64_t bits) { return (bits & lane_starts) * 0xf == bits; }

    explicit LaneShuffle(Stencil stencil) {
        const auto sources =
            _mm512_maskz_compress_epi32(_pext_u64(stencil.from, lane_starts), hn::Iota(Tag{}, 0).raw);
        indices_.raw = _mm512_maskz_expand_epi32(_pext_u64(stencil.to, lane_starts), sources);
    }

    HWY_INLINE FullBytes operator()(FullBytes bytes) const {
        return hn::BitCast(ByteTag<widest>{}, hn::TableLookupLanes(hn::BitCast(Tag{}, bytes), indices_));
    }

private:
    using Tag = hn::Full512<std::uint32_t>;

    hn::Indices512<std::uint32_t> indices_;
};

// Before VBMI, AVX-512 permutes nothing finer than 16 bits. So even and odd bytes each fetch the word
// that holds their source, and shift it into place.
class ByteShuffle {
public:
    explicit ByteShuffle(Stencil stencil) {
        alignas(widest) std::uint8_t sources[widest] = {};
        for (; stencil.to != 0; stencil.to &= stencil.to - 1, stencil.from &= stencil.from - 1) {
            sources[__builtin_ctzll(stencil.to)] = __builtin_ctzll(stencil.from);
        }
        const auto both = Words(load<widest>(reinterpret_cast<const std::byte*>(sources)));
        even_ = both & 0xff;
        odd_ = both >> 8;
    }

    HWY_INLINE FullBytes operator()(FullBytes bytes) const {
        return {__m512i((fetch(bytes, even_) & 0xff) | (fetch(bytes, odd_) << 8))};
    }

private:
    using Words = Vector<std::uint16_t, widest>;

    static HWY_INLINE Words fetch(FullBytes bytes, Words sources) {
        return Words(_mm512_permutexvar_epi16(__m512i(sources >> 1), bytes.raw)) >> ((sources & 1) << 3);
    }

    Words even_;
    Words odd_;
};

template <class Shuffle>
struct Stencilled {
    template <class Operation>
    HWY_INLINE void over(const Operation& operation, const RowLoop& loop) const {
        const auto to_mask = mask_of<widest>(stencil.to);
        const auto from_mask = mask_of<widest>(stencil.from);
        for (Count j = 0; j < loop.outer.count; ++j) {
            std::byte* to = loop.to + j * loop.outer.to;
            const std::byte* from = loop.from + j * loop.outer.from;
            for (Count i = loop.inner.count; i > 0; --i, to += loop.inner.to, from += loop.inner.from) {
                const FullBytes moved = shuffle(load_marked<widest>(from_mask, from));
                store_marked<widest>(to_mask, to,
                                     operate(operation, load_marked<widest>(to_mask, to), moved));
            }
        }
    }

    Stencil stencil;
    Shuffle shuffle;
};

template <class Operation>
void stencil_kernel(std::byte* to, const std::byte* from, Stencil stencil, const Steps& inner,
                    const Steps& outer, const void* scale) {
    const Operation operation(scale);
    const RowLoop loop{to, from, 0, inner, outer};
    if (stencil.to == stencil.from) {
        Stencilled<Unmoved>{stencil, {}}.over(operation, loop);
    } else if (LaneShuffle::suits(stencil.to) && LaneShuffle::suits(stencil.from)) {
        Stencilled<LaneShuffle>{stencil, LaneShuffle(stencil)}.over(operation, loop);
    } else {
        Stencilled<ByteShuffle>{stencil, ByteShuffle(stencil)}.over(operation, loop);
    }
}

enum class Packed : std::uint8_t { neither, to, from };

// One window of 64 bytes on the side that has the marks.
template <Packed Side, class Operation>
HWY_INLINE void move_marked(const Operation& operation, std::uint64_t marks, std::byte*& to,
                            const std::byte*& from) {
    const Bytes n = __builtin_popcountll(marks);
    const auto to_mask = Side == Packed::to ? first_bytes<widest>(n) : mask_of<widest>(marks);
    const auto from_mask = Side == Packed::from ? first_bytes<widest>(n) : mask_of<widest>(marks);
    __m512i bytes = load_marked<widest>(from_mask, from).raw;
    // Merging, since the zeroing forms wait for their register's last value on AMD processors.
    if (Side == Packed::to) bytes = _mm512_mask_compress_epi32(bytes, _pext_u64(marks, lane_starts), bytes);
    if (Side == Packed::from) bytes = _mm512_mask_expand_epi32(bytes, _pext_u64(marks, lane_starts), bytes);
    store_marked<widest>(to_mask, to, operate(operation, load_marked<widest>(to_mask, to), FullBytes{bytes}));
    to += Side == Packed::to ? n : widest;
    from += Side == Packed::from ? n : widest;
}

template <Packed Side, class Operation>
HWY_INLINE void marked_loop(const Operation& operation, std::byte* to, const std::byte* from,
                            const BlockList& blocks, const std::uint64_t* all_marks, Steps repeat) {
    const Bytes begin = blocks.first_byte();
    const Bytes end = blocks.end_byte();
    const std::uint64_t* const first = all_marks + begin / widest;
    const std::uint64_t* const last = all_marks + (end - 1) / widest;
    to += Side == Packed::to ? blocks.starts[0] : begin - begin % widest;
    from += Side == Packed::from ? blocks.starts[0] : begin - begin % widest;
    for (Count j = 0; j < repeat.count; ++j) {
        std::byte* target = to + j * repeat.to;
        const std::byte* source = from + j * repeat.from;
        std::uint64_t marks = *first & ~std::uint64_t{0} << (begin % widest);
        for (const std::uint64_t* word = first; word < last; marks = *++word)
            move_marked<Side>(operation, marks, target, source);
        move_marked<Side>(operation, _bzhi_u64(marks, (end - 1) % widest + 1), target, source);
    }
}

template <class Operation>
void marked_kernel(std::byte* to, const std::byte* from, const BlockList& blocks, const std::uint64_t* marks,
                   const Steps& repeat, const void* scale) {
    const Operation operation(scale);
    if (blocks.from_packed()) return marked_loop<Packed::from>(operation, to, from, blocks, marks, repeat);
    if constexpr (!reads_target<Operation>) {
        if (blocks.to_packed()) return marked_loop<Packed::to>(operation, to, from, blocks, marks, repeat);
    }
    marked_loop<Packed::neither>(operation, to, from, blocks, marks, repeat);
}

#endif

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128

// Dealing the even lanes of each pair of rows to the upper half of a tile, and the odd ones to the
// lower, transposes it in log2(side) rounds.
template <class Tag, class Register, std::size_t... I>
HWY_INLINE void deal(Register* rows, std::index_sequence<I...>) {
    const Register dealt[] = {hn::ConcatEven(Tag{}, rows[2 * I + 1], rows[2 * I])...,
                              hn::ConcatOdd(Tag{}, rows[2 * I + 1], rows[2 * I])...};
    ((rows[I] = dealt[I], rows[I + sizeof...(I)] = dealt[I + sizeof...(I)]), ...);
}

template <class Cell, class Operation, std::size_t... I>
HWY_INLINE void transpose_tile(const Operation& operation, std::byte* to, Bytes to_stride,
                               const std::byte* from, Bytes from_stride, std::index_sequence<I...>) {
    constexpr std::size_t side = sizeof...(I);
    constexpr Bytes width = side * sizeof(Cell);
    using Tag = hn::FixedTag<Cell, side>;
    using Register = hn::Vec<Tag>;
    Register rows[] = {__builtin_bit_cast(Register, load<width>(from + Bytes{I} * from_stride))...};
#pragma GCC unroll 4
    for (std::size_t round = 1; round < side; round *= 2)
        deal<Tag>(rows, std::make_index_sequence<side / 2>{});
    ((store<width>(to, operate(operation, load<width>(to), __builtin_bit_cast(Bits<width>, rows[I]))),
      to += to_stride),
     ...);
}

template <class Cell, class Operation>
HWY_INLINE Count transpose_tiles(const Operation& operation, std::byte* to, const std::byte* from, Steps down,
                                 Steps across) {
    constexpr Count side = sizeof(Cell) == 1 ? 16 : std::min<Count>(8, widest / sizeof(Cell));
    for (Count row = 0; row + side <= down.count; row += side) {
        for (Count column = 0; column + side <= across.count; column += side) {
            transpose_tile<Cell>(operation, to + row * down.to + column * across.to, down.to,
                                 from + row * down.from + column * across.from, across.from,
                                 std::make_index_sequence<side>{});
        }
    }
    return side;
}

template <class Operation>
Count transpose_kernel(std::byte* to, const std::byte* from, Bytes length, const Steps& down,
                       const Steps& across, const void* scale) {
    const Operation operation(scale);
    if (length == 8) return transpose_tiles<std::uint64_t>(operation, to, from, down, across);
    if constexpr (Operation::unit <= 4) {
        if (length == 4) return transpose_tiles<std::uint32_t>(operation, to, from, down, across);
    }
    if constexpr (Operation::unit == 1) {
        if (length == 2) return transpose_tiles<std::uint16_t>(operation, to, from, down, across);
        if (length == 1) return transpose_tiles<std::uint8_t>(operation, to, from, down, across);
    }
    return 0;
}

#endif

template <class Operation>
Kernels vector_kernels() {
    Kernels kernels{Operation::unit, reads_target<Operation>, run_kernel<Operation>, rows_kernel<Operation>,
                    list_kernel<Operation>};
#if SIDEWIRE_HAVE_MASKS
    kernels.marked = marked_kernel<Operation>;
    kernels.stencil = stencil_kernel<Operation>;
#endif
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
    if constexpr (Operation::common) kernels.transpose = transpose_kernel<Operation>;
#endif
    return kernels;
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
