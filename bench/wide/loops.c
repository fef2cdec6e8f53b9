// Compiled alone, with -O3 -march=native.
#include "loops.h"

#include <complex.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names
// The shortest lengths are constants, as they would be in a loop written for one shape.
#define LOOP(T, operation, result)                                                                           \
    static inline void T##_##operation##_each(char* to, const char* from, Pieces pieces, int length) {       \
        for (const Piece* piece = pieces.list; piece < pieces.list + pieces.count; piece++) {                \
            T* restrict targets = (T*)(to + piece->to);                                                      \
            const T* restrict sources = (const T*)(from + piece->from);                                      \
            const int count = length ? length : piece->elements;                                             \
            for (int i = 0; i < count; i++) {                                                                \
                __attribute__((unused)) const T a = targets[i], b = sources[i];                              \
                targets[i] = result;                                                                         \
            }                                                                                                \
        }                                                                                                    \
    }                                                                                                        \
    __attribute__((flatten)) static void T##_##operation(char* to, const char* from, const Pieces* pieces) { \
        switch (pieces->common_length) {                                                                     \
            case 1: T##_##operation##_each(to, from, *pieces, 1); break;                                     \
            case 2: T##_##operation##_each(to, from, *pieces, 2); break;                                     \
            case 3: T##_##operation##_each(to, from, *pieces, 3); break;                                     \
            case 8: T##_##operation##_each(to, from, *pieces, 8); break;                                     \
            default: T##_##operation##_each(to, from, *pieces, 0);                                           \
        }                                                                                                    \
    }

static int small(unsigned random, bool unit) {
    return (random & 1 ? 1 : -1) * (unit ? 1 : 1 + (int)(random / 2 % 60));
}

#define NUMBER(T, Type, value)                                                                  \
    typedef Type T __attribute__((aligned(1)));                                                 \
    static void T##_fill(char* element, unsigned random, bool unit) { *(T*)element = value; }   \
    static bool T##_same(const char* a, const char* b) { return *(const T*)a == *(const T*)b; } \
    LOOP(T, replace, b)                                                                         \
    LOOP(T, sum, a + b)                                                                         \
    LOOP(T, prod, a* b)
#define NUMBER_LOOPS(T) [REPLACE] = T##_replace, [SUM] = T##_sum, [PROD] = T##_prod

#define ORDERED(T, Type)                 \
    NUMBER(T, Type, small(random, unit)) \
    LOOP(T, min, b < a ? b : a)          \
    LOOP(T, max, b > a ? b : a)
#define ORDERED_LOOPS(T) NUMBER_LOOPS(T), [MINIMUM] = T##_min, [MAXIMUM] = T##_max

#define ELEMENT(T, name, ...) \
    static const Element T##_element = {name, sizeof(T), T##_fill, T##_same, {__VA_ARGS__}}

#define INTEGER(T, Type, name) \
    ORDERED(T, Type)           \
    LOOP(T, band, a& b)        \
    LOOP(T, bor, a | b)        \
    LOOP(T, bxor, a ^ b)       \
    LOOP(T, lor, (a | b) != 0) \
    ELEMENT(T, name, ORDERED_LOOPS(T), [BAND] = T##_band, [BOR] = T##_bor, [BXOR] = T##_bxor, [LOR] = T##_lor)

#define REAL(T, Type, name) \
    ORDERED(T, Type)        \
    ELEMENT(T, name, ORDERED_LOOPS(T))

#define COMPLEX(T, Type, name)                                                         \
    NUMBER(T, Type, (unit ? 0 : small(random / 128, false)) + small(random, unit) * I) \
    ELEMENT(T, name, NUMBER_LOOPS(T))

#define PAIR(T, Type, name)                                                                                  \
    typedef struct {                                                                                         \
        Type value;                                                                                          \
        int index;                                                                                           \
    } T;                                                                                                     \
    static void T##_fill(char* element, unsigned random, bool unit) {                                        \
        *(T*)element = (T){small(random, unit), (int)(random / 128)};                                        \
    }                                                                                                        \
    static bool T##_same(const char* a, const char* b) {                                                     \
        return ((const T*)a)->value == ((const T*)b)->value && ((const T*)a)->index == ((const T*)b)->index; \
    }                                                                                                        \
    LOOP(T, replace, b)                                                                                      \
    LOOP(T, minloc, b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a)                  \
    LOOP(T, maxloc, b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a)                  \
    ELEMENT(T, name, [REPLACE] = T##_replace, [MINLOC] = T##_minloc, [MAXLOC] = T##_maxloc)
// NOLINTEND(bugprone-macro-parentheses)

INTEGER(Int8, int8_t, "int8");
INTEGER(Int16, int16_t, "int16");
INTEGER(Int32, int32_t, "int32");
INTEGER(Int64, int64_t, "int64");
REAL(Float, float, "float");
REAL(Double, double, "double");
COMPLEX(FloatComplex, float complex, "float_complex");
COMPLEX(DoubleComplex, double complex, "double_complex");
PAIR(ShortInt, short, "short_int");
PAIR(TwoInt, int, "2int");
PAIR(FloatInt, float, "float_int");
PAIR(LongInt, long, "long_int");
PAIR(DoubleInt, double, "double_int");

const Element* const element_kinds[KINDS] = {
    &Int8_element,     &Int16_element,        &Int32_element,         &Int64_element,    &Float_element,
    &Double_element,   &FloatComplex_element, &DoubleComplex_element, &ShortInt_element, &TwoInt_element,
    &FloatInt_element, &LongInt_element,      &DoubleInt_element};

void scale_doubles(double* restrict to, const double* restrict from, int count, double scale) {
    for (int i = 0; i < count; i++) to[i] = scale * from[i];
}
