#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sidewire {

using Bytes = std::int64_t;
using Count = std::int64_t;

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
    logical8,
    logical16,
    logical32,
    logical64,
    logical128,
    float32,
    float64,
    long_double,
    float128,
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
inline constexpr unsigned logical = moves | swaps | set_of(Op::land, Op::lor, Op::lxor);
inline constexpr unsigned complex = moves | set_of(Op::sum, Op::prod);
inline constexpr unsigned real = complex | set_of(Op::min, Op::max);
inline constexpr unsigned integer = real | logical | bits;
inline constexpr unsigned pair = moves | set_of(Op::minloc, Op::maxloc);

struct Row {
    std::string_view name;
    std::uint32_t size;
    std::uint32_t allowed;
};

inline constexpr std::array<Row, element_count> rows{{
    {"byte", 1, bits},
    {"character", 1, integer},
    {"wide character", sizeof(wchar_t), moves},
    {"int8", 1, integer},
    {"int16", 2, integer},
    {"int32", 4, integer},
    {"int64", 8, integer},
    {"int128", 16, integer},
    {"uint8", 1, integer},
    {"uint16", 2, integer},
    {"uint32", 4, integer},
    {"uint64", 8, integer},
    {"logical8", 1, logical},
    {"logical16", 2, logical},
    {"logical32", 4, logical},
    {"logical64", 8, logical},
    {"logical128", 16, logical},
    {"float", 4, real},
    {"double", 8, real},
    {"long double", sizeof(long double), real},
    {"float128", 16, real},
    {"float complex", 8, complex},
    {"double complex", 16, complex},
    {"long double complex", 2 * sizeof(long double), complex},
    {"float128 complex", 32, complex},
    {"(short, int)", 6, pair},
    {"(int, int)", 8, pair},
    {"(int64, int64)", 16, pair},
    {"(long, int)", sizeof(long) + 4, pair},
    {"(float, int)", 8, pair},
    {"(double, int)", 12, pair},
    {"(long double, int)", sizeof(long double) + 4, pair},
    {"(float, float)", 8, pair},
    {"(double, double)", 16, pair},
    {"mixed", 1, moves},
}};

constexpr const Row& row(Element element) { return rows[static_cast<std::size_t>(element)]; }

}  // namespace element_table

// The packed size, which for a pair leaves out the padding.
constexpr Bytes size_of(Element element) { return element_table::row(element).size; }

constexpr bool allows(Op op, Element element) {
    return (element_table::row(element).allowed & element_table::set_of(op)) != 0;
}

constexpr bool allows_compare_and_swap(Element element) {
    return (element_table::row(element).allowed & element_table::swaps) != 0;
}

constexpr std::string_view name(Element element) { return element_table::row(element).name; }

constexpr std::string_view name(Op op) {
    constexpr std::array<std::string_view, op_count> names{
        "MPI_REPLACE", "MPI_NO_OP", "MPI_SUM",  "MPI_PROD", "MPI_MIN",  "MPI_MAX",    "MPI_LAND",
        "MPI_LOR",     "MPI_LXOR",  "MPI_BAND", "MPI_BOR",  "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};
    return names[static_cast<std::size_t>(op)];
}

}  // namespace sidewire
