// Kernels for the elements that no vector instruction handles (128-bit numbers, long double and the padded
// pairs), and for rare operations on others. Included for the baseline target alone.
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

// A logical operation on floats.
template <Op Which, class T>
struct OneTruth {
    static constexpr Bytes unit = sizeof(T);
    static HWY_INLINE void apply(std::byte* to, const std::byte* from) {
        write(to, static_cast<T>(combine<Which, int>(read<T>(to) != 0, read<T>(from) != 0)));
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

// The value and the index each on its own. Integers wrap.
template <Op Which, class Value>
struct OnePairByField {
    static constexpr Bytes unit = sizeof(Value) + sizeof(int);
    static HWY_INLINE void apply(std::byte* to, const std::byte* from) {
        field<Value>(to, from);
        field<int>(to + sizeof(Value), from + sizeof(Value));
    }
    template <class T>
    static HWY_INLINE void field(std::byte* to, const std::byte* from) {
        using Wide = std::conditional_t<std::is_integral_v<T> && Which <= Op::prod, std::uint64_t, T>;
        write(to, static_cast<T>(combine<Which, Wide>(read<T>(to), read<T>(from))));
    }
};

template <class One>
struct OneByOne {
    static constexpr Bytes unit = One::unit;
    static void run(std::byte* to, const std::byte* from, Bytes length, const void*) {
        for (Bytes at = 0; at < length; at += unit) One::apply(to + at, from + at);
    }
};

template <class One>
Kernels wide_kernels() {
    return run_by_run<OneByOne<One>>();
}

}  // namespace sidewire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
