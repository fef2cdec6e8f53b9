// A slow and obvious model of elements, datatypes and transfers, to compare the device with.
#pragma once

#include "support.h"

// The groups of predefined types by which the standard says what an operation accepts.
enum {
    C_INTEGER = 1,
    FORTRAN_INTEGER = 2,  // With the multi-language types, which take the same operations.
    FLOATING = 4,
    LOGICAL = 8,
    COMPLEX = 16,
    BYTE = 32,
    PAIR = 64,
    CHARACTER = 128,
};

typedef enum { ABSENT, SIGNED, UNSIGNED, TRUTH, REAL, QUAD } Encoding;

typedef struct {
    Encoding encoding;
    int size, offset;
} Field;

// The second field is a complex number's imaginary part, or a pair's index.
typedef struct {
    const char* name;
    MPI_Datatype type;
    int group;
    Field fields[2];
} Element;

// A long double holds every 64-bit integer, and every number that the tests use, exactly.
typedef struct {
    long double fields[2];
} Value;

typedef struct {
    const char* name;
    MPI_Op op;
    int groups;
} Operation;

// Both lists end with a null name.
const Element* all_elements(void);
const Operation* all_operations(void);
const Element* element_of(MPI_Datatype type);
Value sample_value(const Element* element, uint64_t key);
Value load_value(const Element* element, const char* at);
void store_value(const Element* element, char* at, Value value);
bool same_value(Value a, Value b);
Value combine(const Element* element, MPI_Op op, Value held, Value operand);

// A committed datatype beside its type map, worked out without the host's help.
typedef struct {
    MPI_Datatype type;
    int elements;
    MPI_Aint* offsets;
    MPI_Aint extent;
    MPI_Aint low, high;  // The bytes that hold its elements.
} Shape;

typedef enum {
    CONTIGUOUS,
    VECTOR,
    HVECTOR,
    INDEXED,
    HINDEXED,
    INDEXED_BLOCK,
    HINDEXED_BLOCK,
    STRUCT,
    SUBARRAY,
    DARRAY,
    RESIZED,
    DUPLICATE,
    INTERLEAVED,
    CONSTRUCTORS
} Constructor;

typedef struct {
    uint64_t* random;
    const Element* element;
    int grain;  // Displacements in bytes are multiples of this.
} Recipe;

// No two elements of a shape overlap, however often it is repeated.
Shape plain_shape(const Element* element);
Shape spaced_shape(const Element* element, int count, int stride);
Shape constructed_shape(const Recipe* recipe, Constructor outermost, int depth);
Shape random_shape(const Recipe* recipe, int depth);
void free_shape(Shape* shape);

// One of an operation's buffers: a shape, repeated.
typedef struct {
    const Shape* shape;
    int count;
} Side;

int side_elements(Side side);
MPI_Aint side_bytes(Side side);
// Distances from the side's start: to the address that MPI is given, and to an element.
MPI_Aint side_anchor(Side side);
MPI_Aint side_offset(Side side, int index);

typedef enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, VERBS } Verb;

// A get's destination is the result side.
typedef struct {
    Verb verb;
    MPI_Op op;
    bool by_request;
    const Element* element;
    Side origin, target, result;
} Transfer;

// Takes the start of each side. A request is waited for at once.
void issue_transfer(const Transfer* transfer, const char* origin, char* result, int target, MPI_Aint at,
                    MPI_Win win);
// Collective, inside lock_all: each rank acts on the next, and checks every element and every gap.
void check_transfer(const Window* window, const Transfer* transfer);
enum { MARGIN = 128 };  // What check_transfer needs in the window on either side of the target's bytes.
