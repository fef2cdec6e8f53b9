/* MPI-4's large-count calls, for a program that calls one although its host lacks it. Each becomes the call
 * with int counts, which is routed as any other. */

#include <stdio.h>
#include <string.h>

#include "host/preload/loader/calls.h"
#include "host/preload/loader/loader.h"
#include "host/preload/loader/words.h"

#define DECLARE(name, count) intptr_t PMPI_##name(LIST_##count(intptr_t));
SIDEWIRE_C_CALLS(DECLARE)

static intptr_t call_Win_errhandler(intptr_t win, intptr_t code) {
    return PMPI_Win_call_errhandler(win, code);
}

static intptr_t call_Comm_errhandler(intptr_t comm, intptr_t code) {
    intptr_t (*call)(intptr_t, intptr_t) = sidewire_host_function("PMPI_Comm_call_errhandler");
    return call(comm, code);
}

/* Each call, its number of arguments, whose error handler it has, and the arguments that are narrowed. */
/* clang-format off */
#define LARGE_COUNT_CALLS(ROW) \
    ROW(Win_create, 6, Comm, e, c) ROW(Win_allocate, 6, Comm, d, b) ROW(Win_allocate_shared, 6, Comm, d, b) \
    ROW(Put, 8, Win, h, b, f) ROW(Get, 8, Win, h, b, f) ROW(Accumulate, 9, Win, i, b, f) \
    ROW(Rput, 9, Win, h, b, f) ROW(Rget, 9, Win, h, b, f) ROW(Raccumulate, 10, Win, i, b, f) \
    ROW(Get_accumulate, 12, Win, l, b, e, i) ROW(Rget_accumulate, 13, Win, l, b, e, i) \
    ROW(Allreduce, 6, Comm, f, c) ROW(Iallreduce, 7, Comm, f, c) \
    ROW(Scatter, 8, Comm, h, b, e) ROW(Iscatter, 9, Comm, h, b, e) \
    ROW(Send, 6, Comm, f, b) ROW(Bsend, 6, Comm, f, b) ROW(Rsend, 6, Comm, f, b) ROW(Isend, 7, Comm, f, b) \
    ROW(Ibsend, 7, Comm, f, b) ROW(Irsend, 7, Comm, f, b) ROW(Issend, 7, Comm, f, b) \
    ROW(Sendrecv, 12, Comm, k, b, g) ROW(Isendrecv, 12, Comm, k, b, g) \
    ROW(Sendrecv_replace, 9, Comm, h, b) ROW(Isendrecv_replace, 9, Comm, h, b)
/* clang-format on */

static intptr_t refuse(const char* name, intptr_t count, intptr_t (*call_errhandler)(intptr_t, intptr_t),
                       intptr_t handle) {
    enum { err_count = 2 }; /* in every ABI */
    fprintf(stderr, "sidewire: the MPI library has no MPI_%s_c, and %jd is too large for MPI_%s\n", name,
            (intmax_t)count, name);
    call_errhandler(handle, err_count);
    return err_count;
}

#define DEFINE(name, count, Owner, handle, ...)                                         \
    static intptr_t narrow_##name(LIST_##count(intptr_t)) {                             \
        const intptr_t counts[] = {__VA_ARGS__};                                        \
        for (size_t index = 0; index < sizeof counts / sizeof counts[0]; ++index)       \
            if (counts[index] != (int)counts[index])                                    \
                return refuse(#name, counts[index], call_##Owner##_errhandler, handle); \
        return PMPI_##name(LIST_##count());                                             \
    }
LARGE_COUNT_CALLS(DEFINE)

static intptr_t narrow_Win_shared_query(intptr_t win, intptr_t rank, intptr_t size, intptr_t* unit,
                                        intptr_t base) {
    int narrow = 0;
    const int code = (int)PMPI_Win_shared_query(win, rank, size, unit != NULL ? (intptr_t)&narrow : 0, base);
    if (code == 0 && unit != NULL) *unit = narrow;
    return code;
}

void* sidewire_narrowed(const char* entry) {
#define MATCH(name, ...) \
    if (strcmp(entry, "sidewire_" #name "_c") == 0) return narrow_##name;
    LARGE_COUNT_CALLS(MATCH)
    MATCH(Win_shared_query, )
    return NULL;
}
