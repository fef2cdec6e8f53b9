// Further groups for the program of bench/rma: what they share beyond its bench.h.
#pragma once

#include "../rma/bench.h"
#include "loops.h"

// Adds a group when its file is linked in.
#define GROUP(label, function, ...)                                                \
    __attribute__((constructor)) static void add_##label##_group(void) {           \
        static const Group group = {.name = #label, .run = function, __VA_ARGS__}; \
        add_group(&group);                                                         \
    }

// False if the case is to be left out. Otherwise the process dies unless end_case follows in time.
bool begin_case(const char* format, ...) __attribute__((format(printf, 1, 2)));
// Collective: times what the first rank needs for the case's work without MPI, if that is wanted.
void time_limit(Step step);
void note(const char* what, double value);
void end_case(double seconds, bool right);

// A datatype and count, and the byte offsets of the same elements worked out without MPI.
typedef struct {
    Kind kind;
    MPI_Datatype type;
    int count, start;  // As in the call: the count, and the bytes that are added to the address.
    int elements, *offsets;
} Shape;

// Each takes its parts over. Strides and places are in extents of the part, unless they are named bytes.
Shape one(Kind kind);
Shape vector(int count, int length, int stride, Shape part);
Shape hvector(int count, int length, int stride_bytes, Shape part);
Shape indexed(int count, const int lengths[], const int places[], Shape part);
Shape indexed_block(int count, int length, const int places[], Shape part);
Shape subarray(const int sizes[3], const int subsizes[3], Shape part);
Shape resized(int extent_bytes, Shape part);
// The parts lie one after the other, each at the next multiple of `alignment_bytes` past its predecessor.
Shape structure(int count, Shape parts[], int alignment_bytes);
// These two set the call's arguments, and so come last.
Shape times(int count, Shape part);
Shape shifted(int bytes, Shape part);
void free_shape(Shape shape);

Shape dense(Kind kind, int elements);
// Ascending places for blocks of the given lengths, or else of `length`, with gaps of 1 to `gap`.
int* random_places(int count, const int lengths[], int length, int gap);
int* random_lengths(int count, int longest);
void shuffle(int count, int values[]);
Shape picks(int count, int length, int gap, Shape part);

typedef enum { PUT, GET, ACC, GET_ACC, RPUT, RGET, RACC, RGET_ACC } Verb;
extern const char* const verb_names[];
extern const char* const operation_names[];

typedef struct Transfer {
    Verb verb;
    Operation operation;  // For the accumulates.
    Shape origin, target;
    bool to_self;
    bool doubled;  // `issue` scales the source by two.
    // Instead of the verb's MPI call and a flush.
    void (*issue)(const struct Transfer* transfer);
    int warm_up_steps;
} Transfer;

Transfer alike(Shape shape);
Transfer between(Shape origin, Shape target);
Transfer from_dense(Shape target);

// Where a rank's window starts. Collective at first.
MPI_Aint base_of(int target);
// Where gets and fetches deliver. Sources start at `local`.
char* result_buffer(void);
void issue_plainly(const Transfer* transfer);
// A whole case, within a lock_all epoch: checks one transfer, and times it and its plain loop.
void time_transfer(const char* name, Transfer transfer);
// Put, get and a sum. It frees the shapes, which may be the same one.
void time_three_verbs(const char* name, Transfer transfer);
void free_shapes(Transfer transfer);

// Sums by several workers at once, each into its own part of a window. Within a lock_all epoch.
void time_crowded_sums(int threads);
// Outside any epoch.
void time_exchanges(void);
