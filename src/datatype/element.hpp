#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.hpp"

namespace sidewire {

// Fortran's REAL*16.
#ifdef __SIZEOF_FLOAT128__
using Float128 = __float128;
#else
using Float128 = long double;
#endif

// What a reduction sees. Predefined types that behave alike (MPI_INT, MPI_INT32_T) are one element.
enum class Element : std::uint8_t {
    byte,
    character,
    wide_character,
    int8,
    int16,
    int32,
    int64,
    int128,
    uint8,
    uint16,
    uint32,
    uint64,
    boolean,
    logical8,  // Fortran's
    logical16,
    logical32,
    logical64,
    logical128,
    float16,
    bfloat16,
    float32,
    float64,
    long_double,
    float128,
    complex_float16,
    complex_float32,
    complex_float64,
    complex_long_double,
    complex_float128,
    short_int,
    two_int32,
    two_int64,
    long_int,
    float_int,
    double_int,
    long_double_int,
    two_float32,
    two_float64,
    mixed,  // a struct of several, or a type whose values Sidewire cannot read
};

enum class Op : std::uint8_t {
    replace,
    no_op,
    sum,
    prod,
    min,
    max,
    land,
    lor,
    lxor,
    band,
    bor,
    bxor,
    minloc,
    maxloc,
};

inline constexpr std::size_t element_count = static_cast<std::size_t>(Element::mixed) + 1;
inline constexpr std::size_t op_count = static_cast<std::size_t>(Op::maxloc) + 1;

namespace element_table {

template <class... Ops>
constexpr unsigned set_of(Ops... ops) {
    return ((1U << static_cast<unsigned>(ops)) | ...);
}

inline constexpr unsigned moves = set_of(Op::replace, Op::no_op);
inline constexpr unsigned swaps = 1U << op_count;
inline constexpr unsigned bits = moves | swaps | set_of(Op::band, Op::bor, Op::bxor);
inline constexpr unsigned truths = set_of(Op::land, Op::lor, Op::lxor);
inline constexpr unsigned logical = moves | swaps | truths;
inline constexpr unsigned complex = moves | set_of(Op::sum, Op::prod);
inline constexpr unsigned real = complex | set_of(Op::min, Op::max);
inline constexpr unsigned integer = real | logical | bits;
inline constexpr unsigned pair = moves | set_of(Op::minloc, Op::maxloc);

struct Row {
    std::string_view name;
    std::uint32_t size;
    std::uint32_t standard;
    std::uint32_t possible = standard;  // what some host accumulates, and so has a kernel
};

inline constexpr std::array<Row, element_count> rows{{
    {"byte", 1, bits, integer},
    {"character", 1, integer},
    {"wide character", sizeof(wchar_t), moves, integer},
    {"int8", 1, integer},
    {"int16", 2, integer},
    {"int32", 4, integer},
    {"int64", 8, integer},
    {"int128", 16, integer},
    {"uint8", 1, integer},
    {"uint16", 2, integer},
    {"uint32", 4, integer},
    {"uint64", 8, integer},
    {"bool", 1, logical, integer & ~set_of(Op::sum)},
    {"logical8", 1, logical, integer},
    {"logical16", 2, logical, integer},
    {"logical32", 4, logical, integer},
    {"logical64", 8, logical, integer},
    {"logical128", 16, logical, integer},
    {"float16", 2, moves, real},
    {"bfloat16", 2, moves, real},
    {"float", 4, real, real | truths},
    {"double", 8, real, real | truths},
    {"long double", sizeof(long double), real, real | truths},
    {"float128", 16, real, real | truths},
    {"float16 complex", 4, moves, complex},
    {"float complex", 8, complex},
    {"double complex", 16, complex},
    {"long double complex", 2 * sizeof(long double), complex},
    {"float128 complex", 32, complex},
    {"(short, int)", 6, pair, pair | real},
    {"(int, int)", 8, pair},
    {"(int64, int64)", 16, pair},
    {"(long, int)", sizeof(long) + 4, pair, pair | real},
    {"(float, int)", 8, pair, pair | real},
    {"(double, int)", 12, pair, pair | real},
    {"(long double, int)", sizeof(long double) + 4, pair, pair | real},
    {"(float, float)", 8, pair, pair | complex},
    {"(double, double)", 16, pair, pair | complex},
    {"mixed", 1, moves},
}};

constexpr const Row& row(Element element) { return rows[static_cast<std::size_t>(element)]; }

// See tolerance.hpp.
inline constinit std::array<std::uint32_t, element_count> allowed = [] {
    std::array<std::uint32_t, element_count> sets{};
    for (std::size_t i = 0; i < element_count; ++i) sets[i] = rows[i].standard;
    return sets;
}();

}  // namespace element_table

// The packed size, which for a pair leaves out the padding.
constexpr Bytes size_of(Element element) { return element_table::row(element).size; }

// Every host gives the same result for these, in an accumulate and in a collective.
constexpr bool is_standard(Op op, Element element) {
    return (element_table::row(element).standard & element_table::set_of(op)) != 0;
}

constexpr bool has_kernel(Op op, Element element) {
    return (element_table::row(element).possible & element_table::set_of(op)) != 0;
}

// What an accumulate takes on this host.
inline bool allows(Op op, Element element) {
    return (element_table::allowed[static_cast<std::size_t>(element)] & element_table::set_of(op)) != 0;
}

inline bool allows_compare_and_swap(Element element) {
    return (element_table::allowed[static_cast<std::size_t>(element)] & element_table::swaps) != 0;
}

constexpr std::string_view name(Element element) { return element_table::row(element).name; }

constexpr std::string_view name(Op op) {
    constexpr std::array<std::string_view, op_count> names{
        "MPI_REPLACE", "MPI_NO_OP", "MPI_SUM",  "MPI_PROD", "MPI_MIN",  "MPI_MAX",    "MPI_LAND",
        "MPI_LOR",     "MPI_LXOR",  "MPI_BAND", "MPI_BOR",  "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};
    return names[static_cast<std::size_t>(op)];
}

}  // namespace sidewire
