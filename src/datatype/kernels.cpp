// Fills the kernel table. Highway compiles this file once for each vector target.
#include "datatype/kernels.hpp"

// The kernels need vectors of a known size, and gain too little from the SSE levels to repay their build
// time.
#define HWY_DISABLED_TARGETS \
    (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "datatype/kernels.cpp"
#include <hwy/foreach_target.h>

#include "datatype/halves-inl.hpp"
#include "datatype/pairs-inl.hpp"
#include "datatype/shuffles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

inline void install(Op op, Element element, const Kernels& kernels) {
    kernel_table.plain[static_cast<std::size_t>(op)][static_cast<std::size_t>(element)] = kernels;
}

template <class Lane, Op... Which>
void install_lanewise(std::initializer_list<Element> elements) {
    for (const Element element : elements)
        (install(Which, element, vector_kernels<Lanewise<Which, Lane>>()), ...);
}

// Only MIN and MAX see the sign. Unsigned lanes wrap, where signed ones would be undefined.
template <class Signed>
void install_integers(Element with_sign, Element without) {
    using Unsigned = std::make_unsigned_t<Signed>;
    install_lanewise<Unsigned, Op::sum, Op::prod, Op::land, Op::lor, Op::lxor>({with_sign, without});
    install_lanewise<Unsigned, Op::min, Op::max>({without});
    install_lanewise<Signed, Op::min, Op::max>({with_sign});
}

template <class Lane>
void install_floats(Element real, Element complex) {
    install_lanewise<Lane, Op::sum, Op::prod, Op::min, Op::max>({real});
    install_lanewise<Lane, Op::sum>({complex});
    install(Op::prod, complex, vector_kernels<ComplexProduct<Lane>>());
}

template <class Format, Op... Which>
void install_halves(Element element) {
    (install(Which, element, half_kernels<Format, Lanewise<Which, float>>()), ...);
}

template <class Value, class Index>
void install_pair(Element element) {
    install(Op::minloc, element, vector_kernels<Locate<Op::minloc, Value, Index>>());
    install(Op::maxloc, element, vector_kernels<Locate<Op::maxloc, Value, Index>>());
}

template <class Lane, int Components>
void install_scaled(Element element) {
    const auto index = static_cast<std::size_t>(element);
    kernel_table.scaled_copy[index] = vector_kernels<Scaled<Op::replace, Lane, Components>>();
    kernel_table.scaled_sum[index] = vector_kernels<Scaled<Op::sum, Lane, Components>>();
}

template <Op Which>
void install_bytewise() {
    kernel_table.plain[static_cast<std::size_t>(Which)].fill(vector_kernels<Lanewise<Which, std::uint8_t>>());
}

void install_all() {
    using enum Element;
    install_bytewise<Op::replace>();
    install_bytewise<Op::band>();
    install_bytewise<Op::bor>();
    install_bytewise<Op::bxor>();
    install_integers<std::int8_t>(int8, uint8);
    install_integers<std::int16_t>(int16, uint16);
    install_integers<std::int32_t>(int32, uint32);
    install_integers<std::int64_t>(int64, uint64);
    install_halves<Float16, Op::sum, Op::prod, Op::min, Op::max>(float16);
    install_halves<Bfloat16, Op::sum, Op::prod, Op::min, Op::max>(bfloat16);
    install_halves<Float16, Op::sum>(complex_float16);
    install(Op::prod, complex_float16, half_kernels<Float16, ComplexProduct<float>>());
    install_floats<float>(float32, complex_float32);
    install_floats<double>(float64, complex_float64);
    install_pair<std::int32_t, std::int32_t>(two_int32);
    install_pair<std::int64_t, std::int64_t>(two_int64);
    install_pair<float, std::int32_t>(float_int);
    install_pair<float, float>(two_float32);
    install_pair<double, double>(two_float64);
    install_pair_arrays<short>(short_int);
    install_pair_arrays<long>(long_int);
    install_pair_arrays<double>(double_int);
    install_pair_arrays<long double>(long_double_int);
    install_scaled<std::uint32_t, 1>(int32);
    install_scaled<std::uint64_t, 1>(int64);
    install_scaled<float, 1>(float32);
    install_scaled<double, 1>(float64);
    install_scaled<float, 2>(complex_float32);
    install_scaled<double, 2>(complex_float64);
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

#include "datatype/wide-inl.hpp"

namespace sidewire {
namespace HWY_NAMESPACE {

template <class T, Op... Which>
void install_numbers(Element element) {
    (install(Which, element, wide_kernels<OneNumber<Which, T>>()), ...);
}

template <class T>
void install_truths(Element element) {
    install(Op::land, element, wide_kernels<OneTruth<Op::land, T>>());
    install(Op::lor, element, wide_kernels<OneTruth<Op::lor, T>>());
    install(Op::lxor, element, wide_kernels<OneTruth<Op::lxor, T>>());
}

template <class Value, Op... Which>
void install_fields(Element element) {
    (install(Which, element, wide_kernels<OnePairByField<Which, Value>>()), ...);
}

template <class T>
void install_wide_floats(Element real, Element complex) {
    install_numbers<T, Op::sum, Op::prod, Op::min, Op::max>(real);
    install_truths<T>(real);
    install_numbers<T, Op::sum>(complex);
    install(Op::prod, complex, wide_kernels<OneComplexProduct<T>>());
}

template <class Value>
void install_padded_pair(Element element) {
    install(Op::minloc, element, wide_kernels<OnePair<Op::minloc, Value>>());
    install(Op::maxloc, element, wide_kernels<OnePair<Op::maxloc, Value>>());
    install_fields<Value, Op::sum, Op::prod, Op::min, Op::max>(element);
}

void install_wide() {
    using enum Element;
    install_numbers<__uint128_t, Op::sum, Op::prod, Op::land, Op::lor, Op::lxor>(int128);
    install_numbers<__int128_t, Op::min, Op::max>(int128);
    install_truths<float>(float32);
    install_truths<double>(float64);
    install_fields<float, Op::sum, Op::prod, Op::min, Op::max>(float_int);
    install_wide_floats<long double>(long_double, complex_long_double);
    install_wide_floats<Float128>(float128, complex_float128);
    install_padded_pair<short>(short_int);
    install_padded_pair<long>(long_int);
    install_padded_pair<double>(double_int);
    install_padded_pair<long double>(long_double_int);
}

}  // namespace HWY_NAMESPACE

KernelTable kernel_table;
PairKernels pair_kernels;

namespace {

struct Target {
    std::string_view name;
    std::int64_t flag;
    void (*install)();
};

std::vector<Target> usable_targets() {
    std::vector<Target> targets{{"avx512", HWY_AVX3, HWY_CHOOSE_AVX3(install_all)},
                                {"avx2", HWY_AVX2, HWY_CHOOSE_AVX2(install_all)},
                                {"neon", HWY_NEON, HWY_CHOOSE_NEON(install_all)}};
    const std::int64_t supported = hwy::SupportedTargets();
    std::erase_if(targets, [&](const Target& target) {
        return target.install == nullptr || (target.flag & supported) == 0;
    });
    targets.push_back({"baseline", HWY_STATIC_TARGET, HWY_STATIC_DISPATCH(install_all)});
    return targets;
}

bool logicals_are_masks = false;

// The element takes the other's kernels for these operations.
void share_kernels(Element element, Element other, Op first = Op::sum, Op last = Op::lxor) {
    for (auto op = static_cast<std::size_t>(first); op <= static_cast<std::size_t>(last); ++op)
        HWY_NAMESPACE::install(static_cast<Op>(op), element, kernels_for(static_cast<Op>(op), other));
}

void install_logical(Element logical, Element integer) {
    share_kernels(logical, integer);
    if (!logicals_are_masks) return;
    HWY_NAMESPACE::install(Op::land, logical, kernels_for(Op::band, integer));
    HWY_NAMESPACE::install(Op::lor, logical, kernels_for(Op::bor, integer));
    HWY_NAMESPACE::install(Op::lxor, logical, kernels_for(Op::bxor, integer));
}

void install_shared() {
    using enum Element;
    static_assert(sizeof(wchar_t) == 4);
    share_kernels(byte, uint8);
    share_kernels(boolean, uint8);
    share_kernels(character, std::is_signed_v<char> ? int8 : uint8);
    share_kernels(wide_character, std::is_signed_v<wchar_t> ? int32 : uint32);
    share_kernels(two_float32, complex_float32, Op::sum, Op::prod);
    share_kernels(two_float64, complex_float64, Op::sum, Op::prod);
    install_logical(logical8, int8);
    install_logical(logical16, int16);
    install_logical(logical32, int32);
    install_logical(logical64, int64);
    install_logical(logical128, int128);
}

std::string_view install_target(const Target& target) {
    target.install();
    HWY_STATIC_DISPATCH(install_wide)();
    install_shared();
    kernel_table.plain[static_cast<std::size_t>(Op::no_op)].fill(
        {1, false, [](std::byte*, const std::byte*, Bytes, const void*) {}});
    return target.name;
}

std::string_view current_target = install_target(usable_targets().front());

}  // namespace

void copy_in_pieces(std::byte* to, const std::byte* from, Bytes length) {
    // Only a faulty program's runs overlap, but they move as they would in a shorter copy.
    const bool overruns_source = to > from && to < from + length;
    for (; length > longest_copy && !overruns_source; length -= longest_copy) {
        std::memmove(to, from, longest_copy);
        to += longest_copy;
        from += longest_copy;
    }
    std::memmove(to, from, length);
}

void use_fortran_true(bool all_ones) {
    if (std::exchange(logicals_are_masks, all_ones) != all_ones) install_shared();
}

std::string_view vector_target() { return current_target; }

std::vector<std::string_view> vector_targets() {
    std::vector<std::string_view> names;
    for (const Target& target : usable_targets()) names.push_back(target.name);
    return names;
}

bool use_vector_target(std::string_view name) {
    for (const Target& target : usable_targets()) {
        if (name != "auto" && name != target.name) continue;
        if (target.name != current_target) current_target = install_target(target);
        return true;
    }
    return false;
}

}  // namespace sidewire

#endif
