#include "host/common/predefined.hpp"

#include "datatype/interface.hpp"

namespace sidewire {

// One adapter serves all libraries of an ABI. Others than these are built on MPICH.
Library host_library() {
#ifdef OPEN_MPI
    return Library::open_mpi;
#else
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    PMPI_Get_library_version(version.data(), &length);
    const std::string_view words(version.data());
    if (words.starts_with("Open MPI")) return Library::open_mpi;
    return words.starts_with("Intel") ? Library::intel_mpi : Library::mpich;
#endif
}

namespace {

std::vector<Element> members(Family family) {
    using enum Element;
    switch (family) {
        case Family::integer: return {int8, int16, int32, int64, int128};
        case Family::unsigned_integer: return {uint8, uint16, uint32, uint64};
        case Family::boolean: return {boolean};
        case Family::bfloat: return {bfloat16};
        case Family::logical: return {logical8, logical16, logical32, logical64, logical128};
        case Family::real: return {float16, float32, float64, float128};
        case Family::complex: return {complex_float16, complex_float32, complex_float64, complex_float128};
        case Family::integer_pair: return {two_int32, two_int64};
        case Family::real_pair: return {two_float32, two_float64};
        case Family::extended: return {float16, float32, float64, long_double};
        case Family::extended_complex:
            return {complex_float16, complex_float32, complex_float64, complex_long_double};
    }
    return {};
}

using TypeList = std::vector<std::pair<MPI_Datatype, Element>>;

// Sizes are the host's, since those of Fortran's types depend on how it was built. A host without
// an optional type defines it as null, or gives it no size.
void add(TypeList& list, Family family, std::initializer_list<MPI_Datatype> types) {
    for (MPI_Datatype type : types) {
        if (type == MPI_DATATYPE_NULL) continue;
        const Element element = element_like(family, type);
        if (element != Element::mixed) list.emplace_back(type, element);
    }
}

void add_c_types(TypeList& list) {
    add(list, Family::extended, {MPI_DOUBLE, MPI_FLOAT, MPI_LONG_DOUBLE});
    add(list, Family::integer,
        {MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INT32_T, MPI_INT16_T, MPI_INT8_T, MPI_SHORT,
         MPI_SIGNED_CHAR, MPI_AINT, MPI_OFFSET, MPI_COUNT});
    add(list, Family::unsigned_integer,
        {MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T, MPI_UINT32_T, MPI_UINT16_T,
         MPI_UINT8_T, MPI_UNSIGNED_SHORT, MPI_UNSIGNED_CHAR});
    add(list, Family::extended_complex,
        {MPI_C_DOUBLE_COMPLEX, MPI_C_FLOAT_COMPLEX, MPI_C_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
         MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
    add(list, Family::boolean, {MPI_C_BOOL, MPI_CXX_BOOL});
}

void add_fortran_types(TypeList& list) {
    add(list, Family::real, {MPI_DOUBLE_PRECISION, MPI_REAL});
    add(list, Family::integer, {MPI_INTEGER});
    add(list, Family::complex, {MPI_DOUBLE_COMPLEX, MPI_COMPLEX});
    add(list, Family::logical, {MPI_LOGICAL});
    add(list, Family::integer_pair, {MPI_2INTEGER});
    add(list, Family::real_pair, {MPI_2REAL, MPI_2DOUBLE_PRECISION});
    if (MPI_CHARACTER == MPI_DATATYPE_NULL) return;
    list.emplace_back(MPI_CHARACTER,
                      host_library() == Library::open_mpi ? Element::uint8 : Element::character);
}

// Open MPI leaves out the names of those that its Fortran compiler lacks.
void add_sized_fortran_types(TypeList& list) {
#ifdef MPI_REAL8
    add(list, Family::real, {MPI_REAL8, MPI_REAL4});
    add(list, Family::complex, {MPI_COMPLEX16, MPI_COMPLEX8});
    add(list, Family::integer, {MPI_INTEGER8, MPI_INTEGER4, MPI_INTEGER2, MPI_INTEGER1});
#endif
}

// Tried in this order.
constexpr std::pair<std::string_view, Family> families_by_name[] = {
    {"_BF16", Family::bfloat},     {"_BFLOAT16", Family::bfloat},  {"_COMPLEX", Family::complex},
    {"_FLOAT16", Family::real},    {"_SHORT_FLOAT", Family::real}, {"_REAL", Family::real},
    {"_LOGICAL", Family::logical}, {"_INTEGER", Family::integer}};

std::vector<Element> tolerated_by(Library library) {
    using enum Element;
    if (library == Library::open_mpi) return {byte, logical8, logical16, logical64};
    if (library == Library::intel_mpi) return {float32, float64, long_double, float128};
    return {byte,      wide_character, boolean,    logical8,        logical16,   logical32,
            logical64, logical128,     float32,    float64,         long_double, short_int,
            long_int,  float_int,      double_int, long_double_int, two_float32, two_float64};
}

// It depends on the compiler of the host's Fortran bindings, which only the host knows.
bool fortran_true_is_all_ones() {
    if (MPI_LOGICAL == MPI_DATATYPE_NULL || element_like(Family::logical, MPI_LOGICAL) != Element::logical32)
        return false;
    const std::int32_t operand = -1;
    std::int32_t result = -1;
    return PMPI_Reduce_local(&operand, &result, 1, MPI_LOGICAL, MPI_LOR) == MPI_SUCCESS && result == -1;
}

}  // namespace

Element element_like(Family family, MPI_Datatype type) {
    int size = 0;
    PMPI_Type_size(type, &size);
    for (const Element element : members(family)) {
        if (size_of(element) == size) return element;
    }
    return Element::mixed;
}

Element element_by_name(MPI_Datatype type) {
#if defined(MPICH) && defined(MPIX_C_FLOAT16)
    if (type == MPIX_C_FLOAT16) return element_like(Family::real, type);  // Before MPICH 5 it has no name.
#endif
    std::array<char, 256> name{};
    static_assert(name.size() >= MPI_MAX_OBJECT_NAME);
    int length = 0;
    PMPI_Type_get_name(type, name.data(), &length);
    if (std::string_view(name.data()).starts_with("MPI_2")) return Element::mixed;  // A pair.
    for (const auto& [word, family] : families_by_name) {
        if (std::string_view(name.data()).find(word) != std::string_view::npos)
            return element_like(family, type);
    }
    return Element::mixed;
}

bool host_takes_any_type_as_one_value() {
    static const bool takes = host_library() == Library::open_mpi;
    return takes;
}

void adopt_host_tolerances() {
    const Library library = host_library();
    for (const Element element : {Element::float16, Element::bfloat16, Element::complex_float16})
        tolerate(element);
    for (const Element element : tolerated_by(library)) tolerate(element);
    if (library == Library::open_mpi) return;
    tolerates_unlike_elements = true;
    use_fortran_true(fortran_true_is_all_ones());
}

TypeList predefined_types() {
    TypeList list{{MPI_BYTE, Element::byte}, {MPI_CHAR, Element::character}};
    add_c_types(list);
    add_fortran_types(list);
    add_sized_fortran_types(list);
    list.insert(list.end(), {{MPI_2INT, Element::two_int32},
                             {MPI_DOUBLE_INT, Element::double_int},
                             {MPI_FLOAT_INT, Element::float_int},
                             {MPI_LONG_INT, Element::long_int},
                             {MPI_SHORT_INT, Element::short_int},
                             {MPI_LONG_DOUBLE_INT, Element::long_double_int},
                             {MPI_WCHAR, Element::wide_character},
                             {MPI_PACKED, Element::byte}});
    return list;
}

std::vector<std::pair<MPI_Op, Op>> predefined_ops() {
    return {{MPI_SUM, Op::sum},       {MPI_REPLACE, Op::replace}, {MPI_NO_OP, Op::no_op},
            {MPI_MAX, Op::max},       {MPI_MIN, Op::min},         {MPI_PROD, Op::prod},
            {MPI_BOR, Op::bor},       {MPI_BAND, Op::band},       {MPI_BXOR, Op::bxor},
            {MPI_LOR, Op::lor},       {MPI_LAND, Op::land},       {MPI_LXOR, Op::lxor},
            {MPI_MINLOC, Op::minloc}, {MPI_MAXLOC, Op::maxloc}};
}

}  // namespace sidewire
