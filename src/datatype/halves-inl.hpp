// Kernels for 16-bit floats. They compute in float, which has so many more digits that rounding twice gives
// what rounding once would. Included once for each vector target.
#if defined(SIDEWIRE_HALVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SIDEWIRE_HALVES_INL
#undef SIDEWIRE_HALVES_INL
#else
#define SIDEWIRE_HALVES_INL
#endif

#include "datatype/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

using Floats = Vector<float, widest>;
using FloatBits = Vector<std::int32_t, widest>;
using Halves = Vector<std::uint16_t, widest / 2>;

inline constexpr std::int32_t float_infinity = 0x7f800000;

// The upper half of a float.
struct Bfloat16 {
    using Bits = Vector<std::uint32_t, widest>;

    static HWY_INLINE Floats widen(Halves halves) {
        return Floats(__builtin_convertvector(halves, Bits) << 16);
    }
    // To nearest, and to even in a tie. A NaN has no bits in its lower half, so it stays one.
    static HWY_INLINE Halves narrow(Floats values) {
        const auto bits = Bits(values);
        return __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, Halves);
    }
};

// IEEE 754's binary16.
struct Float16 {
#if HWY_TARGET == HWY_AVX3
    static HWY_INLINE Floats widen(Halves halves) { return _mm512_maskz_cvtph_ps(0xffff, __m256i(halves)); }
    static HWY_INLINE Halves narrow(Floats values) {
        return Halves(_mm512_maskz_cvtps_ph(0xffff, values, _MM_FROUND_TO_NEAREST_INT));
    }
#elif HWY_TARGET == HWY_AVX2
    static HWY_INLINE Floats widen(Halves halves) { return _mm256_cvtph_ps(__m128i(halves)); }
    static HWY_INLINE Halves narrow(Floats values) {
        return Halves(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
    }
#else
    static constexpr int dropped_digits = 13;
    static constexpr std::int32_t rebias = (127 - 15) << 23;
    static constexpr std::int32_t infinity = 0x7c00, quiet_nan = 0x7e00, least_normal = 0x400;
    static constexpr float subnormal_step = 0x1p-24F;

    static HWY_INLINE Floats widen(Halves halves) {
        const auto bits = __builtin_convertvector(halves, FloatBits);
        const FloatBits size = bits & 0x7fff;
        const auto subnormal = FloatBits(__builtin_convertvector(size, Floats) * subnormal_step);
        const FloatBits normal = (size << dropped_digits) + rebias;
        const auto wide = Floats(size < least_normal ? subnormal
                                 : size < infinity   ? normal
                                                     : normal | float_infinity);
        return bits == size ? wide : -wide;
    }

    static HWY_INLINE Halves narrow(Floats values) {
        const FloatBits size = FloatBits(values) & 0x7fffffff;
        // The last digit of a float just above a half is worth one step, so the addition does the rounding.
        const FloatBits subnormal = FloatBits(Floats(size) + 0.5F) - std::bit_cast<std::int32_t>(0.5F);
        const FloatBits normal = (size - rebias + 0xfff + (size >> dropped_digits & 1)) >> dropped_digits;
        const FloatBits narrowed = size > float_infinity   ? quiet_nan
                                   : normal >= infinity    ? infinity
                                   : normal < least_normal ? subnormal
                                                           : normal;
        return __builtin_convertvector(narrowed | (FloatBits(values) >> 16 & 0x8000), Halves);
    }
#endif
};

// `Operation` is one on floats. Strided data goes run by run, which keeps the build short.
template <class Format, class Operation>
struct HalfKernels {
    static HWY_INLINE void one_vector(std::byte* to, const std::byte* from, std::size_t bytes) {
        Halves ours{}, theirs{};
        std::memcpy(&ours, to, bytes);
        std::memcpy(&theirs, from, bytes);
        ours = Format::narrow(Operation(nullptr)(Format::widen(ours), Format::widen(theirs)));
        std::memcpy(to, &ours, bytes);
    }

    static HWY_NOINLINE void run(std::byte* to, const std::byte* from, Bytes length, const void*) {
        constexpr Bytes step = sizeof(Halves);
        for (; length >= step; length -= step, to += step, from += step) one_vector(to, from, step);
        if (length == unit) {
            one_vector(to, from, unit);
        } else if (length > 0) {
            one_vector(to, from, length);
        }
    }

    static constexpr Bytes unit = Operation::unit / 2;
};

template <class Format, class Operation>
Kernels half_kernels() {
    return run_by_run<HalfKernels<Format, Operation>>();
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
