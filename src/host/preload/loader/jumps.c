/* The exported MPI names. Every argument of theirs is an integer or a pointer in every ABI, so each can be
 * passed on as a word, and the compiler makes the whole function one indirect jump. */

#include <stdatomic.h>
#include <stdint.h>

#include "host/preload/loader/calls.h"
#include "host/preload/loader/loader.h"

#define LIST_0(type)
#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g
#define LIST_8(type) LIST_7(type), type h
#define LIST_9(type) LIST_8(type), type i
#define LIST_10(type) LIST_9(type), type j
#define LIST_11(type) LIST_10(type), type k
#define LIST_12(type) LIST_11(type), type l
#define LIST_13(type) LIST_12(type), type m

/* The target starts as a function that finds the real one. It orders nothing, as the adapter is loaded before
 * MPI_Init returns; and with an acquiring load, GCC would copy the arguments. */
#define JUMP(name, entry, count)                                                           \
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

/* Fortran bindings and profilers call the PMPI names. */
#define C_JUMPS(name, count) JUMP(MPI_##name, name, count) JUMP(PMPI_##name, name, count)
SIDEWIRE_C_CALLS(C_JUMPS)

/* As each compiler spells them, and as mpi_f08 does. */
#define SPELLINGS(prefix, PREFIX, name, NAME, count) \
    JUMP(prefix##name, name, count)                  \
    JUMP(prefix##name##_, name, count)               \
    JUMP(prefix##name##__, name, count)              \
    JUMP(PREFIX##NAME, name, count) JUMP(prefix##name##_f08_, name, count)
#define FORTRAN_JUMPS(name, NAME, count)     \
    SPELLINGS(mpi_, MPI_, name, NAME, count) \
    SPELLINGS(pmpi_, PMPI_, name, NAME, count) JUMP(pmpir_##name##_f08_, name, count)
SIDEWIRE_FORTRAN_CALLS(FORTRAN_JUMPS)
