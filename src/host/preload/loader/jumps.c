/* The exported names. The compiler makes each function one indirect jump. */

#include <stdatomic.h>

#include "host/preload/loader/calls.h"
#include "host/preload/loader/exports.h"
#include "host/preload/loader/loader.h"
#include "host/preload/loader/words.h"

/* Fortran bindings and profilers call the PMPI names. */
#define C_NAMES(name, count) NAME(MPI_##name, name, count) NAME(PMPI_##name, name, count)
#define EXTENSION_NAMES(name, count) \
    NAME(MPIX_##name, MPIX_##name, count) NAME(PMPIX_##name, MPIX_##name, count)
#define INTERNAL_NAME(name, count) NAME(name, name, count)

/* As each compiler spells them, and as mpi_f08 does. */
#define SPELLINGS(prefix, PREFIX, name, CAPITALS, count) \
    NAME(prefix##name, name, count)                      \
    NAME(prefix##name##_, name, count)                   \
    NAME(prefix##name##__, name, count)                  \
    NAME(PREFIX##CAPITALS, name, count) NAME(prefix##name##_f08_, name, count)
#define FORTRAN_NAMES(name, CAPITALS, count)     \
    SPELLINGS(mpi_, MPI_, name, CAPITALS, count) \
    SPELLINGS(pmpi_, PMPI_, name, CAPITALS, count) NAME(pmpir_##name##_f08_, name, count)

#define ALL_NAMES                        \
    SIDEWIRE_C_CALLS(C_NAMES)            \
    SIDEWIRE_EXTENSIONS(EXTENSION_NAMES) \
    SIDEWIRE_INTERNAL_CALLS(INTERNAL_NAME) SIDEWIRE_FORTRAN_CALLS(FORTRAN_NAMES)

/* The target starts as a function that finds the real one. It orders nothing, as the adapter is loaded before
 * MPI_Init returns; and with an acquiring load, GCC would copy the arguments. */
#define NAME(name, entry, count)                                                           \
    static intptr_t first_##name(LIST_##count(intptr_t));                                  \
    static __typeof__(first_##name)* _Atomic target_##name = first_##name;                 \
    __attribute__((visibility("default"))) intptr_t name(LIST_##count(intptr_t)) {         \
        return atomic_load_explicit(&target_##name, memory_order_relaxed)(LIST_##count()); \
    }                                                                                      \
    __attribute__((cold)) static intptr_t first_##name(LIST_##count(intptr_t)) {           \
        __typeof__(first_##name)* target = sidewire_route(#name, "sidewire_" #entry);      \
        atomic_store_explicit(&target_##name, target, memory_order_relaxed);               \
        return target(LIST_##count());                                                     \
    }
ALL_NAMES
#undef NAME

#define NAME(text, entry, count) {.name = #text},
Export sidewire_exports[] = {ALL_NAMES};
const size_t sidewire_export_count = sizeof sidewire_exports / sizeof sidewire_exports[0];
