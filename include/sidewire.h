/* Strided and I/O-vector transfers on an MPI window, described as ARMCI describes them.
 *
 * A patch is counts[0] contiguous bytes, repeated counts[i + 1] times at a distance of strides[i] bytes, for
 * each i below `levels`. A target displacement is in the window's unit, as in MPI_Put.
 *
 * Each call acts as the MPI_Put, MPI_Get or MPI_Accumulate(MPI_SUM) that it stands for: it needs an epoch,
 * completes at the next flush or fence, calls the window's error handler and returns an MPI error code.
 * The arrays that describe a transfer, and `scale`, may be reused as soon as it returns.
 *
 * There is nothing to link. On a window that Sidewire does not serve, these are plain MPI calls. */

#ifndef SIDEWIRE_H
#define SIDEWIRE_H

#include <mpi.h>

#define SIDEWIRE_MAX_LEVELS 16

#include "sidewire/strided_calls.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C */

static inline int sidewire_put_strided(const void* source, const int source_strides[], MPI_Aint target_disp,
                                       const int target_strides[], const int counts[], int levels, int rank,
                                       MPI_Win win) {
    const sidewire_call_ call = {SIDEWIRE_PUT_,  rank,           MPI_BYTE, 0,       levels,      counts,
                                 source_strides, target_strides, 1,        &source, &target_disp};
    return sidewire_run_(&call, win);
}

static inline int sidewire_get_strided(void* result, const int result_strides[], MPI_Aint target_disp,
                                       const int target_strides[], const int counts[], int levels, int rank,
                                       MPI_Win win) {
    const void* local = result;
    const sidewire_call_ call = {SIDEWIRE_GET_,  rank,           MPI_BYTE, 0,      levels,      counts,
                                 result_strides, target_strides, 1,        &local, &target_disp};
    return sidewire_run_(&call, win);
}

/* target += *scale * source, atomically for each element. With a null `scale`, `type` is any predefined type
 * that MPI_SUM allows; otherwise it is MPI_INT, MPI_LONG, MPI_FLOAT, MPI_DOUBLE, MPI_C_FLOAT_COMPLEX or
 * MPI_C_DOUBLE_COMPLEX, and `scale` points to one value of it. */
static inline int sidewire_accumulate_strided(MPI_Datatype type, const void* scale, const void* source,
                                              const int source_strides[], MPI_Aint target_disp,
                                              const int target_strides[], const int counts[], int levels,
                                              int rank, MPI_Win win) {
    const sidewire_call_ call = {SIDEWIRE_ACCUMULATE_, rank,           type, scale,   levels,      counts,
                                 source_strides,       target_strides, 1,    &source, &target_disp};
    return sidewire_run_(&call, win);
}

/* The I/O-vector forms move `count` pieces of `bytes` each. The pieces of an accumulate may overlap. */

static inline int sidewire_put_vector(void* const sources[], const MPI_Aint target_disps[], int bytes,
                                      int count, int rank, MPI_Win win) {
    const sidewire_call_ call = {
        SIDEWIRE_PUT_, rank, MPI_BYTE, 0, 0, &bytes, 0, 0, count, (const void* const*)sources, target_disps};
    return sidewire_run_(&call, win);
}

static inline int sidewire_get_vector(void* const results[], const MPI_Aint target_disps[], int bytes,
                                      int count, int rank, MPI_Win win) {
    const sidewire_call_ call = {
        SIDEWIRE_GET_, rank, MPI_BYTE, 0, 0, &bytes, 0, 0, count, (const void* const*)results, target_disps};
    return sidewire_run_(&call, win);
}

static inline int sidewire_accumulate_vector(MPI_Datatype type, const void* scale, void* const sources[],
                                             const MPI_Aint target_disps[], int bytes, int count, int rank,
                                             MPI_Win win) {
    const sidewire_call_ call = {
        SIDEWIRE_ACCUMULATE_,        rank,        type, scale, 0, &bytes, 0, 0, count,
        (const void* const*)sources, target_disps};
    return sidewire_run_(&call, win);
}

/* NOLINTEND(modernize-use-nullptr) */

#endif
