// What the benchmark's groups share: the two ranks, their window, timing and layouts.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { DOUBLES = 1 << 21 };

extern int rank, ranks, peer;
extern unsigned seed;
extern const char* flavour;
extern MPI_Win win;
extern MPI_Aint base;            // Where the peer's window starts.
extern double *exposed, *local;  // DOUBLES each: this rank's window, and its private buffer.

typedef struct {
    const char* name;
    void (*run)(void);
    enum { NO_WINDOW, OWN_EPOCHS, LOCK_ALL } needs;
    bool threaded, crowded;  // It needs MPI_THREAD_MULTIPLE; it runs on any even number of ranks.
} Group;

// Before main: makes a group of another folder known. It must outlive the program.
void add_group(const Group* group);

void* allocate_zeroed(size_t count, size_t size);
// With a seed, a size within a quarter of the one given; without, that size.
int vary(int size);

bool flavour_is(const char* name);
bool served_by_sidewire(void);
// A window of the chosen flavour, over `own` unless the flavour brings its memory.
void open_window(MPI_Aint bytes, double* own, double** memory, MPI_Win* window);
void close_window(double* own, MPI_Win* window);
// Inside a lock_all epoch: makes each rank's own stores and its peer's flushed operations visible.
void settle(void);

typedef void (*Step)(void);
typedef enum { FIRST_RANK, BOTH_RANKS } Steppers;

// How long a round lasts at least, and after how long a slow step gets no further round.
typedef struct {
    double round_seconds, enough_seconds;
} Pace;
extern Pace pace;

double now(void);
// Median seconds a step. While only the first rank steps, the other waits inside MPI.
double time_steps(Step step, Steppers steppers);
// The same while the other rank computes without calling MPI.
double time_against_busy_target(Step step);
// Collective: prints "name nanoseconds", or "name wrong" if either rank saw a wrong value.
void report(const char* name, double seconds, int right);
// If set, every rank calls it at the end of each report.
extern void (*after_report)(const char* name);

typedef enum { RUN, ROWS, BOX, PICKS, RAGGED, RECORDS, COLUMNS } LayoutKind;

// The arguments of a datatype over doubles, and the same elements worked out without MPI.
typedef struct {
    LayoutKind kind;
    int count, length, depth, pitch;
    int *starts, *lengths;
    int elements, *offsets;
} Layout;

Layout make_layout(LayoutKind kind, int count, int length, int depth, int pitch);
MPI_Datatype make_type(const Layout* layout);

void time_word_transfers(void);
void time_busy_transfers(void);

void small_group(void);
void contiguous_group(void);
void strided_group(void);
void fresh_group(void);
void busy_group(void);
void sync_group(void);
void collective_group(void);
