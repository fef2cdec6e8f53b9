// Plain loops without MPI: the model that a transfer is checked by, and the limit that it is timed against.
#pragma once

#include <stdbool.h>

typedef enum { REPLACE, SUM, PROD, MINIMUM, MAXIMUM, BAND, BOR, BXOR, LOR, MINLOC, MAXLOC, NO_OP } Operation;
typedef enum {
    INT8,
    INT16,
    INT32,
    INT64,
    FLOAT,
    DOUBLE,
    FLOAT_COMPLEX,
    DOUBLE_COMPLEX,
    SHORT_INT,
    TWO_INT,
    FLOAT_INT,
    LONG_INT,
    DOUBLE_INT,
    KINDS
} Kind;

// Elements that are adjacent on both sides. The offsets are in bytes.
typedef struct {
    int to, from, elements;
} Piece;

typedef struct {
    Piece* list;
    int count;
    int common_length;  // Or 0 where they differ.
} Pieces;

typedef void (*Loop)(char* to, const char* from, const Pieces* pieces);

typedef struct {
    const char* name;
    int size;
    // A small value, or with `unit` one of magnitude 1, which can be multiplied by for ever.
    void (*fill)(char* element, unsigned random, bool unit);
    bool (*same)(const char* a, const char* b);
    Loop loops[NO_OP];  // Null where MPI does not define the operation.
} Element;

extern const Element* const element_kinds[KINDS];

void scale_doubles(double* restrict to, const double* restrict from, int count, double scale);
