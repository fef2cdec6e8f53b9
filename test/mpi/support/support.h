// What every MPI test program uses: named cases, checks, and windows of each flavour.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define CHECK(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK_EQUAL(actual, expected) check_equal_at(__FILE__, __LINE__, #actual, actual, expected)

enum { KIB = 1 << 10, MIB = 1 << 20 };

// CREATE and DYNAMIC lie over malloc memory, the two _MAPPED flavours over MPI_Alloc_mem memory.
enum {
    ONCE = 0,
    ALLOCATE = 1,
    SHARED = 2,
    CREATE = 4,
    CREATE_MAPPED = 8,
    DYNAMIC = 16,
    DYNAMIC_MAPPED = 32,
    ANY_DYNAMIC = DYNAMIC | DYNAMIC_MAPPED,
    ANY_FIXED = ALLOCATE | SHARED | CREATE | CREATE_MAPPED,
    EVERY_FLAVOUR = ANY_FIXED | ANY_DYNAMIC,
    EACH_PATH = ALLOCATE | CREATE,
};

// A case runs once for each of its flavours, in jobs that have enough ranks.
typedef struct {
    const char* name;
    void (*run)(void);
    int flavours;
    int least_ranks;
} Case;
#define CASE(function, flavours, least_ranks) \
    { #function, function, flavours, least_ranks }

extern int rank, ranks, next_rank, previous_rank;
extern int flavour, thread_level;
extern uint64_t seed;

// Initialises MPI, runs the cases, prints "PASS name" for each, and finalises. Arguments:
//   NAME...  only these cases        --flavour=NAME  only these flavours      --seed=N
//   --threads  MPI_THREAD_MULTIPLE   --undumpable, --seccomp  take cross-memory attach away first
int run_cases(int argc, char** argv, const Case* cases, int count);

__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char* file, int line, const char* format,
                                                             ...);
void check_equal_at(const char* file, int line, const char* what, int64_t actual, int64_t expected);

void* allocate_zeroed(size_t count, size_t size);
int class_of(int code);
int64_t sum_over_ranks(int64_t value);
void run_threads(int count, void (*work)(int thread));  // Thread 0 is the caller.
void sleep_microseconds(long microseconds);
uint64_t scramble(uint64_t value);
int random_below(uint64_t* state, int limit);

typedef struct {
    MPI_Win win;
    MPI_Comm comm;
    int flavour;
    union {
        char* bytes;
        int64_t* words;
    };
    MPI_Aint* starts;  // The displacement of each rank's first byte.
} Window;

// Collective. Each makes a window of the current flavour and checks that Sidewire serves it.
Window open_window(MPI_Aint bytes);  // Over all ranks, and zeroed.
Window open_window_on(MPI_Comm comm, MPI_Aint bytes);
Window open_untouched_window(MPI_Comm comm, MPI_Aint bytes, int unit, MPI_Info info);
Window open_locked_window(MPI_Aint bytes);  // Inside a lock_all epoch.
MPI_Win open_empty_dynamic_window(void);
void close_window(Window* window);
void close_locked_window(Window* window);
void check_served(MPI_Win win);

// Memory of the kind that the current flavour exposes.
void* allocate_exposable(MPI_Aint bytes);
void free_exposable(void* memory);

// Collective, inside lock_all: makes every rank's stores and operations so far visible to all.
void settle(const Window* window);

// Operations on the 64-bit word `index` of a target. Those that return a value flush first.
MPI_Aint word_at(const Window* window, int target, MPI_Aint index);
void put_word(const Window* window, int target, MPI_Aint index, const int64_t* value);
void add_word(const Window* window, int target, MPI_Aint index, const int64_t* value);
int64_t get_word(const Window* window, int target, MPI_Aint index);
int64_t fetch_word(const Window* window, int target, MPI_Aint index, MPI_Op op, int64_t operand);
// Collective, outside any epoch: this rank's own word, once all ranks have come here.
int64_t final_word(const Window* window, MPI_Aint index);

MPI_Datatype committed(MPI_Datatype type);
MPI_Datatype strided_type(int count, int stride, MPI_Datatype element);
MPI_Group group_of(int count, const int* members);

// The process, as Linux sees it.
void become_undumpable(void);
void refuse_cross_memory_attach(void);
int64_t memory_held(void);  // Private resident bytes, and shared ones whether mapped or not.
int open_descriptors(void);
bool library_is_loaded(const char* name);

#ifdef __cplusplus
}
#endif
