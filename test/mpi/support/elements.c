// The predefined types and operations, and their arithmetic one value at a time.
#include <stddef.h>
#include <wchar.h>

#include "model.h"

#ifdef __SIZEOF_FLOAT128__
typedef __float128 Quad;
#else
typedef long double Quad;
#endif

// clang-format off
#define SCALAR(type, group, encoding, size) {#type, type, group, {{encoding, size, 0}, {ABSENT, 0, 0}}}
#define TWIN(type, group, encoding, size) {#type, type, group, {{encoding, size, 0}, {encoding, size, size}}}
#define LOCATED(type, encoding, T) {#type, type, PAIR, \
    {{encoding, sizeof(T), 0}, {SIGNED, sizeof(int), offsetof(struct { T value; int index; }, index)}}}
// clang-format on

static MPI_Datatype f90_integer(int range) {
    MPI_Datatype type;
    MPI_Type_create_f90_integer(range, &type);
    return type;
}

static MPI_Datatype f90(int (*create)(int, int, MPI_Datatype*), int precision) {
    MPI_Datatype type;
    create(precision, MPI_UNDEFINED, &type);
    return type;
}

const Element* all_elements(void) {
    static Element kept[80];
    if (kept[0].name) return kept;
    const Element elements[] = {
        SCALAR(MPI_SIGNED_CHAR, C_INTEGER, SIGNED, 1),
        SCALAR(MPI_UNSIGNED_CHAR, C_INTEGER, UNSIGNED, 1),
        SCALAR(MPI_SHORT, C_INTEGER, SIGNED, sizeof(short)),
        SCALAR(MPI_UNSIGNED_SHORT, C_INTEGER, UNSIGNED, sizeof(short)),
        SCALAR(MPI_INT, C_INTEGER, SIGNED, sizeof(int)),
        SCALAR(MPI_UNSIGNED, C_INTEGER, UNSIGNED, sizeof(int)),
        SCALAR(MPI_LONG, C_INTEGER, SIGNED, sizeof(long)),
        SCALAR(MPI_UNSIGNED_LONG, C_INTEGER, UNSIGNED, sizeof(long)),
        SCALAR(MPI_LONG_LONG, C_INTEGER, SIGNED, sizeof(long long)),
        SCALAR(MPI_UNSIGNED_LONG_LONG, C_INTEGER, UNSIGNED, sizeof(long long)),
        SCALAR(MPI_INT8_T, C_INTEGER, SIGNED, 1),
        SCALAR(MPI_INT16_T, C_INTEGER, SIGNED, 2),
        SCALAR(MPI_INT32_T, C_INTEGER, SIGNED, 4),
        SCALAR(MPI_INT64_T, C_INTEGER, SIGNED, 8),
        SCALAR(MPI_UINT8_T, C_INTEGER, UNSIGNED, 1),
        SCALAR(MPI_UINT16_T, C_INTEGER, UNSIGNED, 2),
        SCALAR(MPI_UINT32_T, C_INTEGER, UNSIGNED, 4),
        SCALAR(MPI_UINT64_T, C_INTEGER, UNSIGNED, 8),
        SCALAR(MPI_AINT, FORTRAN_INTEGER, SIGNED, sizeof(MPI_Aint)),
        SCALAR(MPI_OFFSET, FORTRAN_INTEGER, SIGNED, sizeof(MPI_Offset)),
        SCALAR(MPI_COUNT, FORTRAN_INTEGER, SIGNED, sizeof(MPI_Count)),
        SCALAR(MPI_INTEGER, FORTRAN_INTEGER, SIGNED, 4),
        SCALAR(MPI_INTEGER1, FORTRAN_INTEGER, SIGNED, 1),
        SCALAR(MPI_INTEGER2, FORTRAN_INTEGER, SIGNED, 2),
        SCALAR(MPI_INTEGER4, FORTRAN_INTEGER, SIGNED, 4),
        SCALAR(MPI_INTEGER8, FORTRAN_INTEGER, SIGNED, 8),
        SCALAR(f90_integer(2), FORTRAN_INTEGER, SIGNED, 1),
        SCALAR(f90_integer(4), FORTRAN_INTEGER, SIGNED, 2),
        SCALAR(f90_integer(9), FORTRAN_INTEGER, SIGNED, 4),
        SCALAR(f90_integer(18), FORTRAN_INTEGER, SIGNED, 8),
        SCALAR(MPI_FLOAT, FLOATING, REAL, 4),
        SCALAR(MPI_DOUBLE, FLOATING, REAL, 8),
        SCALAR(MPI_LONG_DOUBLE, FLOATING, REAL, sizeof(long double)),
        SCALAR(MPI_REAL, FLOATING, REAL, 4),
        SCALAR(MPI_DOUBLE_PRECISION, FLOATING, REAL, 8),
        SCALAR(MPI_REAL4, FLOATING, REAL, 4),
        SCALAR(MPI_REAL8, FLOATING, REAL, 8),
        SCALAR(MPI_REAL16, FLOATING, QUAD, 16),
        SCALAR(f90(MPI_Type_create_f90_real, 6), FLOATING, REAL, 4),
        SCALAR(f90(MPI_Type_create_f90_real, 15), FLOATING, REAL, 8),
        SCALAR(MPI_C_BOOL, LOGICAL, TRUTH, 1),
        SCALAR(MPI_CXX_BOOL, LOGICAL, TRUTH, 1),
        SCALAR(MPI_LOGICAL, LOGICAL, TRUTH, 4),
        SCALAR(MPI_BYTE, BYTE, UNSIGNED, 1),
        SCALAR(MPI_CHAR, CHARACTER, SIGNED, 1),
        SCALAR(MPI_WCHAR, CHARACTER, SIGNED, sizeof(wchar_t)),
        SCALAR(MPI_CHARACTER, CHARACTER, SIGNED, 1),
        TWIN(MPI_C_FLOAT_COMPLEX, COMPLEX, REAL, 4),
        TWIN(MPI_C_DOUBLE_COMPLEX, COMPLEX, REAL, 8),
        TWIN(MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, REAL, sizeof(long double)),
        TWIN(MPI_CXX_FLOAT_COMPLEX, COMPLEX, REAL, 4),
        TWIN(MPI_CXX_DOUBLE_COMPLEX, COMPLEX, REAL, 8),
        TWIN(MPI_CXX_LONG_DOUBLE_COMPLEX, COMPLEX, REAL, sizeof(long double)),
        TWIN(MPI_COMPLEX, COMPLEX, REAL, 4),
        TWIN(MPI_DOUBLE_COMPLEX, COMPLEX, REAL, 8),
        TWIN(MPI_COMPLEX8, COMPLEX, REAL, 4),
        TWIN(MPI_COMPLEX16, COMPLEX, REAL, 8),
        TWIN(MPI_COMPLEX32, COMPLEX, QUAD, 16),
        TWIN(f90(MPI_Type_create_f90_complex, 6), COMPLEX, REAL, 4),
        TWIN(f90(MPI_Type_create_f90_complex, 15), COMPLEX, REAL, 8),
        TWIN(MPI_2INTEGER, PAIR, SIGNED, 4),
        TWIN(MPI_2REAL, PAIR, REAL, 4),
        TWIN(MPI_2DOUBLE_PRECISION, PAIR, REAL, 8),
        LOCATED(MPI_2INT, SIGNED, int),
        LOCATED(MPI_SHORT_INT, SIGNED, short),
        LOCATED(MPI_LONG_INT, SIGNED, long),
        LOCATED(MPI_FLOAT_INT, REAL, float),
        LOCATED(MPI_DOUBLE_INT, REAL, double),
        LOCATED(MPI_LONG_DOUBLE_INT, REAL, long double),
    };
    _Static_assert(sizeof elements < sizeof kept, "the list needs room for its null end");
    // A host that was built without a Fortran or C++ type gives it the null handle, or no size.
    for (int i = 0, count = 0; i < LENGTH(elements); i++) {
        int size = 0;
        if (elements[i].type != MPI_DATATYPE_NULL) MPI_Type_size(elements[i].type, &size);
        if (size > 0) kept[count++] = elements[i];
    }
    return kept;
}

const Operation* all_operations(void) {
    enum { INTEGER = C_INTEGER | FORTRAN_INTEGER };
    static const Operation operations[] = {
        {"MPI_SUM", MPI_SUM, INTEGER | FLOATING | COMPLEX},
        {"MPI_PROD", MPI_PROD, INTEGER | FLOATING | COMPLEX},
        {"MPI_MAX", MPI_MAX, INTEGER | FLOATING},
        {"MPI_MIN", MPI_MIN, INTEGER | FLOATING},
        {"MPI_LAND", MPI_LAND, C_INTEGER | LOGICAL},
        {"MPI_LOR", MPI_LOR, C_INTEGER | LOGICAL},
        {"MPI_LXOR", MPI_LXOR, C_INTEGER | LOGICAL},
        {"MPI_BAND", MPI_BAND, INTEGER | BYTE},
        {"MPI_BOR", MPI_BOR, INTEGER | BYTE},
        {"MPI_BXOR", MPI_BXOR, INTEGER | BYTE},
        {"MPI_MAXLOC", MPI_MAXLOC, PAIR},
        {"MPI_MINLOC", MPI_MINLOC, PAIR},
        {"MPI_REPLACE", MPI_REPLACE, ~0},
        {"MPI_NO_OP", MPI_NO_OP, ~0},
        {NULL, MPI_OP_NULL, 0},
    };
    return operations;
}

const Element* element_of(MPI_Datatype type) {
    const Element* element = all_elements();
    while (element->name && element->type != type) element++;
    CHECK(element->name, "the model does not know this type");
    return element;
}

static long double wrap_integer(Field field, uint64_t bits) {
    const int unused = 64 - 8 * field.size;
    if (field.encoding == SIGNED) return (long double)((int64_t)(bits << unused) >> unused);
    return (long double)(bits << unused >> unused);
}

static uint64_t bits_of(long double number) {
    return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

// Integers use their whole range, with many zeros for the logical operations; pairs tie often.
static long double sample_field(const Element* element, Field field, uint64_t bits) {
    if (field.encoding == ABSENT) return 0;
    if (field.encoding == TRUTH) return (int)(bits % 2);
    if (element->group == PAIR) return (int)(bits % 5) - 2;
    if (field.encoding == REAL || field.encoding == QUAD) return ((int)(bits % 2001) - 1000) * 0.25;
    return bits >> 61 == 0 ? 0 : wrap_integer(field, scramble(bits));
}

Value sample_value(const Element* element, uint64_t key) {
    const uint64_t bits = scramble(key);
    return (Value){{sample_field(element, element->fields[0], bits),
                    sample_field(element, element->fields[1], bits >> 20)}};
}

typedef union {
    uint64_t bits;
    float single;
    double twice;
    long double extended;
    Quad quad;
} Storage;

static long double load_field(Field field, const char* element) {
    if (field.encoding == ABSENT) return 0;
    Storage held = {0};
    memcpy(&held, element + field.offset, field.size);
    if (field.encoding == QUAD) return (long double)held.quad;
    if (field.encoding != REAL) return wrap_integer(field, held.bits);
    return field.size == 4 ? held.single : field.size == 8 ? held.twice : held.extended;
}

static void store_field(Field field, char* element, long double number) {
    if (field.encoding == ABSENT) return;
    Storage held = {.quad = 0};
    if (field.encoding == QUAD)
        held.quad = number;
    else if (field.encoding != REAL)
        held.bits = bits_of(number);
    else if (field.size == 4)
        held.single = (float)number;
    else if (field.size == 8)
        held.twice = (double)number;
    else
        held.extended = number;
    memcpy(element + field.offset, &held, field.size);
}

Value load_value(const Element* element, const char* at) {
    return (Value){{load_field(element->fields[0], at), load_field(element->fields[1], at)}};
}

void store_value(const Element* element, char* at, Value value) {
    for (int i = 0; i < 2; i++) store_field(element->fields[i], at, value.fields[i]);
}

bool same_value(Value a, Value b) { return a.fields[0] == b.fields[0] && a.fields[1] == b.fields[1]; }

static uint64_t combine_bits(MPI_Op op, uint64_t a, uint64_t b) {
    if (op == MPI_SUM) return a + b;
    if (op == MPI_PROD) return a * b;
    if (op == MPI_LAND) return a && b;
    if (op == MPI_LOR) return a || b;
    if (op == MPI_LXOR) return !a != !b;
    if (op == MPI_BAND) return a & b;
    return op == MPI_BOR ? a | b : a ^ b;
}

Value combine(const Element* element, MPI_Op op, Value held, Value operand) {
    const long double a = held.fields[0], b = held.fields[1], c = operand.fields[0], d = operand.fields[1];
    if (op == MPI_NO_OP) return held;
    if (op == MPI_REPLACE) return operand;
    if (element->group == PAIR && a == c) return b < d ? held : operand;
    if (op == MPI_MAX || op == MPI_MAXLOC) return a > c ? held : operand;
    if (op == MPI_MIN || op == MPI_MINLOC) return a < c ? held : operand;
    if (element->group & (FLOATING | COMPLEX))
        return op == MPI_SUM ? (Value){{a + c, b + d}} : (Value){{a * c - b * d, a * d + b * c}};
    return (Value){{wrap_integer(element->fields[0], combine_bits(op, bits_of(a), bits_of(c))), 0}};
}
