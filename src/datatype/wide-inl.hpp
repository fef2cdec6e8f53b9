// Kernels for the elements that no vector instruction handles: 128-bit numbers, long double and the
// padded pairs. Included for the baseline target alone.
#pragma once

#include "datatype/loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sidewire::HWY_NAMESPACE {

template <class T>
HWY_INLINE void write(std::byte* at, T value) {
    // The x87 format fills ten bytes; the rest of the object would be stale stack.
    constexpr bool x87 = std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;
    std::memcpy(at, &value, x87 ? 10 : sizeof value);
}

template <Op Which, class T>
struct OneNumber {
    static constexpr Bytes unit = sizeof(T);
    static HWY_INLINE void apply(std::byte* to, const std::byte* from) {
        write(to, combine<Which>(read<T>(to), read<T>(from)));
    }
};

template <class T>
struct OneComplexProduct {
    static constexpr Bytes unit = 2 * sizeof(T);
    static HWY_INLINE void apply(std::byte* to, const std::byte* from) {
        const T a = read<T>(to), b = read<T>(to + sizeof(T));
        const T c = read<T>(from), d = read<T>(from + sizeof(T));
        write(to, a * c - b * d);
        write(to + sizeof(T), a * d + b * c);
    }
};

template <Op Which, class Value>
struct OnePair {
    static constexpr Bytes unit = sizeof(Value) + sizeof(int);
    static HWY_INLINE void apply(std::byte* to, const std::byte* from) {
        const bool taken = wins<Which>(read<Value>(to), read<int>(to + sizeof(Value)), read<Value>(from),
                                       read<int>(from + sizeof(Value)));
        // Choosing the source, and not whether to copy, leaves no branch to mispredict.
        const std::byte* const sources[] = {to, from};
        const std::byte* source = sources[taken];
        std::memmove(to, source, sizeof(Value));
        std::memmove(to + sizeof(Value), source + sizeof(Value), sizeof(int));
    }
};

struct OneByOne {
    template <class One>
    static HWY_INLINE void apply(const One&, std::byte* to, const std::byte* from, Bytes n) {
        for (Bytes at = 0; at < n; at += One::unit) One::apply(to + at, from + at);
    }
};

template <class One>
struct WideKernels {
    static void run(std::byte* to, const std::byte* from, Bytes length, const void*) {
        OneByOne::apply(One{}, to, from, length);
    }
    static void rows(std::byte* to, const std::byte* from, Bytes length, const Steps& inner,
                     const Steps& outer, const void*) {
        RowLoop{to, from, length, inner, outer}.over<OneByOne>(One{});
    }
    static void list(std::byte* to, const std::byte* from, const BlockList& blocks, const Steps& repeat,
                     const void*) {
        ListLoop<false>{to, from, blocks, repeat}.over<OneByOne>(One{});
    }
};

template <class One>
Kernels wide_kernels() {
    using All = WideKernels<One>;
    return {One::unit, true, All::run, All::rows, All::list};
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
