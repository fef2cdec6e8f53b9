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
        const T a = get<T>(to);
        const T b = get<T>(from);
        put(to, op == Op::sum    ? a + b
                : op == Op::prod ? a * b
                : op == Op::min  ? std::min(a, b)
                                 : std::max(a, b));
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
        const auto u = get<Value>(to), v = get<Value>(from);
        const auto i = get<Index>(to + sizeof(Value)), j = get<Index>(from + sizeof(Value));
        const Value best = op == Op::minloc ? std::min(u, v) : std::max(u, v);
        put(to, best);
        put(to + sizeof(Value), u == v ? std::min(i, j) : best == u ? i : j);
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
        case int8: return Integer<std::int8_t>{};
        case int16: return Integer<std::int16_t>{};
        case int32: return Integer<std::int32_t>{};
        case int64: return Integer<std::int64_t>{};
        case byte:
        case mixed:
        case uint8:
        case logical8: return Integer<std::uint8_t>{};
        case uint16:
        case logical16: return Integer<std::uint16_t>{};
        case uint32:
        case logical32: return Integer<std::uint32_t>{};
        case uint64:
        case logical64: return Integer<std::uint64_t>{};
        case int128:
        case logical128: return Integer<__int128_t>{};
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
            if (allows(next.first, next.second)) all.push_back(next);
        }
    }
    return all;
}

}  // namespace sidewire::model
