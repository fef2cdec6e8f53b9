#include <cmath>

#include "model.hpp"

namespace sidewire::model {
namespace {

template <class T>
T get(const std::byte* at) {
    T value;
    std::memcpy(&value, at, sizeof value);
    return value;
}

template <class T>
void put(std::byte* at, T value) {
    const bool padded = std::is_same_v<T, long double> && std::numeric_limits<long double>::digits == 64;
    std::memcpy(at, &value, padded ? 10 : sizeof value);
}

template <class T>
struct Integer {
    static void make(Random& random, std::byte* at) {
        const bool zero = random.one_in(4);
        for (std::size_t i = 0; i < sizeof(T); ++i) {
            at[i] = static_cast<std::byte>(zero || random.one_in(3) ? 0 : random.between(0, 255));
        }
    }
    static __uint128_t result(Op op, T a, T b) {
        const auto x = static_cast<__uint128_t>(+a);
        const auto y = static_cast<__uint128_t>(+b);
        switch (op) {
            case Op::sum: return x + y;
            case Op::prod: return x * y;
            case Op::min: return std::min(a, b);
            case Op::max: return std::max(a, b);
            case Op::land: return a && b;
            case Op::lor: return a || b;
            case Op::lxor: return !a != !b;
            case Op::band: return x & y;
            case Op::bor: return x | y;
            default: return x ^ y;
        }
    }
    static void combine(Op op, std::byte* to, const std::byte* from) {
        put(to, static_cast<T>(result(op, get<T>(to), get<T>(from))));
    }
};

template <class T>
struct Real {
    static void make(Random& random, std::byte* at) {
        std::memset(at, 0, sizeof(T));
        put(at, static_cast<T>(static_cast<T>(random.between(-9, 9)) / 2));
    }
    static void combine(Op op, std::byte* to, const std::byte* from) {
        put(to, result(op, get<T>(to), get<T>(from)));
    }
    static T result(Op op, T a, T b) {
        switch (op) {
            case Op::sum: return static_cast<T>(a + b);
            case Op::prod: return static_cast<T>(a * b);
            case Op::min: return std::min(a, b);
            case Op::max: return std::max(a, b);
            default: return static_cast<T>(Integer<int>::result(op, a != 0, b != 0));
        }
    }
};

// Each 16-bit field is worked on as the double that `Of` has in its place.
template <Element Format, class Of, int Fields = 1>
struct Halves {
    using Wide = std::array<double, Fields>;
    static Wide widen(const std::byte* at) {
        Wide wide;
        for (int i = 0; i < Fields; ++i) wide[i] = half_value(Format, get<std::uint16_t>(at + 2 * i));
        return wide;
    }
    static void narrow(std::byte* at, const Wide& wide) {
        for (int i = 0; i < Fields; ++i) put(at + 2 * i, nearest_half(Format, wide[i]));
    }
    static void make(Random& random, std::byte* at) {
        Wide wide;
        Of::make(random, reinterpret_cast<std::byte*>(&wide));
        narrow(at, wide);
    }
    static void combine(Op op, std::byte* to, const std::byte* from) {
        Wide a = widen(to);
        const Wide b = widen(from);
        Of::combine(op, reinterpret_cast<std::byte*>(&a), reinterpret_cast<const std::byte*>(&b));
        narrow(to, a);
    }
};

template <class T>
struct Complex {
    static void make(Random& random, std::byte* at) {
        Real<T>::make(random, at);
        Real<T>::make(random, at + sizeof(T));
    }
    static void combine(Op op, std::byte* to, const std::byte* from) {
        const T a = get<T>(to), b = get<T>(to + sizeof(T)), c = get<T>(from), d = get<T>(from + sizeof(T));
        put(to, op == Op::sum ? a + c : a * c - b * d);
        put(to + sizeof(T), op == Op::sum ? b + d : a * d + b * c);
    }
};

template <class Value, class Index>
struct Pair {
    static void make(Random& random, std::byte* at) {
        Real<Value>::make(random, at);
        Real<Index>::make(random, at + sizeof(Value));
    }
    static void combine(Op op, std::byte* to, const std::byte* from) {
        if (op != Op::minloc && op != Op::maxloc) return combine_otherwise(op, to, from);
        const auto u = get<Value>(to), v = get<Value>(from);
        const auto i = get<Index>(to + sizeof(Value)), j = get<Index>(from + sizeof(Value));
        const Value best = op == Op::minloc ? std::min(u, v) : std::max(u, v);
        put(to, best);
        put(to + sizeof(Value), u == v ? std::min(i, j) : best == u ? i : j);
    }
    static void combine_otherwise(Op op, std::byte* to, const std::byte* from) {
        if constexpr (std::is_floating_point_v<Index>) {
            Complex<Value>::combine(op, to, from);
        } else {
            Real<Value>::combine(op, to, from);
            Real<Index>::combine(op, to + sizeof(Value), from + sizeof(Value));
        }
    }
};

struct Kind {
    template <class Of>
    Kind(Of) : make(Of::make), combine(Of::combine) {}
    void (*make)(Random&, std::byte*);
    void (*combine)(Op, std::byte*, const std::byte*);
};

Kind kind_of(Element element) {
    using enum Element;
    switch (element) {
        case character: return Integer<char>{};
        case wide_character: return Integer<wchar_t>{};
        case logical8:
        case int8: return Integer<std::int8_t>{};
        case logical16:
        case int16: return Integer<std::int16_t>{};
        case logical32:
        case int32: return Integer<std::int32_t>{};
        case logical64:
        case int64: return Integer<std::int64_t>{};
        case byte:
        case mixed:
        case uint8:
        case boolean: return Integer<std::uint8_t>{};
        case uint16: return Integer<std::uint16_t>{};
        case uint32: return Integer<std::uint32_t>{};
        case uint64: return Integer<std::uint64_t>{};
        case int128:
        case logical128: return Integer<__int128_t>{};
        case float16: return Halves<float16, Real<double>>{};
        case bfloat16: return Halves<bfloat16, Real<double>>{};
        case complex_float16: return Halves<float16, Complex<double>, 2>{};
        case float32: return Real<float>{};
        case float64: return Real<double>{};
        case long_double: return Real<long double>{};
        case float128: return Real<Float128>{};
        case complex_float32: return Complex<float>{};
        case complex_float64: return Complex<double>{};
        case complex_long_double: return Complex<long double>{};
        case complex_float128: return Complex<Float128>{};
        case short_int: return Pair<short, int>{};
        case two_int32: return Pair<int, int>{};
        case two_int64: return Pair<std::int64_t, std::int64_t>{};
        case long_int: return Pair<long, int>{};
        case float_int: return Pair<float, int>{};
        case double_int: return Pair<double, int>{};
        case long_double_int: return Pair<long double, int>{};
        case two_float32: return Pair<float, float>{};
        case two_float64: return Pair<double, double>{};
    }
    throw std::logic_error("no such element");
}

}  // namespace

double half_value(Element format, std::uint16_t bits) {
    const int digits = format == Element::float16 ? 10 : 7, top = 0x7fff >> digits;
    const int exponent = bits >> digits & top, fraction = bits & ((1 << digits) - 1);
    const double size = exponent < top  ? std::ldexp(fraction + (exponent > 0 ? 1 << digits : 0),
                                                     std::max(exponent, 1) - top / 2 - digits)
                        : fraction == 0 ? INFINITY
                                        : NAN;
    return bits >> 15 != 0 ? -size : size;
}

// The positive numbers are in the order of their bits, so this searches for the two around the value.
std::uint16_t nearest_half(Element format, double value) {
    const std::uint16_t infinity = format == Element::float16 ? 0x7c00 : 0x7f80;
    if (std::isnan(value)) return 0x7fff;
    if (std::signbit(value)) return nearest_half(format, -value) | 0x8000;
    std::uint16_t below = 0;
    for (int bit = 0x4000; bit > 0; bit /= 2) {
        if ((below | bit) < infinity && half_value(format, below | bit) <= value) below |= bit;
    }
    const double low = half_value(format, below);
    const double step =
        below + 1 < infinity ? half_value(format, below + 1) - low : low - half_value(format, below - 1);
    return below + (value > low + step / 2 || (value == low + step / 2 && below % 2 == 1) ? 1 : 0);
}

void make_value(Random& random, Element element, std::byte* at) { kind_of(element).make(random, at); }

void combine(Op op, Element element, std::byte* to, const std::byte* from) {
    if (op == Op::replace) {
        std::memcpy(to, from, size_of(element));
    } else if (op != Op::no_op) {
        kind_of(element).combine(op, to, from);
    }
}

std::vector<std::pair<Op, Element>> reductions() {
    std::vector<std::pair<Op, Element>> all;
    for (std::size_t op = 0; op < op_count; ++op) {
        for (std::size_t element = 0; element < element_count; ++element) {
            const std::pair next{static_cast<Op>(op), static_cast<Element>(element)};
            if (has_kernel(next.first, next.second)) all.push_back(next);
        }
    }
    return all;
}

}  // namespace sidewire::model
