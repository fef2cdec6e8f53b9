/* How the calls of sidewire.h reach the device, or else plain MPI. Nothing here is for programs to use. */

#ifndef SIDEWIRE_STRIDED_CALLS_H
#define SIDEWIRE_STRIDED_CALLS_H

#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SIDEWIRE_PUT_, SIDEWIRE_GET_, SIDEWIRE_ACCUMULATE_ };
enum { SIDEWIRE_NOT_SERVED_ = -1 };

/* One patch, or several with no levels. Compiled into programs, so a change needs a new name for the entry
 * point.
 */
typedef struct {
    int verb;
    int rank;
    MPI_Datatype type;
    const void* scale;
    int levels;
    const int* counts;
    const int* local_strides;
    const int* target_strides;
    int patches;
    const void* const* locals;
    const MPI_Aint* target_disps;
} sidewire_call_;

typedef int sidewire_entry_(const sidewire_call_* call, MPI_Win win);

static inline MPI_Datatype sidewire_patch_type_(const sidewire_call_* call, int run, const int* strides) {
    MPI_Datatype type;
    MPI_Type_contiguous(run, call->type, &type);
    for (int level = 0; level < call->levels; level++) {
        MPI_Datatype inner = type;
        MPI_Type_create_hvector(call->counts[level + 1], 1, strides[level], inner, &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
/* Integers are multiplied as unsigned, which wraps as the device's do. */
#define SIDEWIRE_SCALE_(Type, complex)                                         \
    for (size_t at = 0; at < bytes; at += sizeof(Type) << (complex)) {         \
        Type factor[2] = {0, 0}, value[2] = {0, 0};                            \
        memcpy(factor, scale, sizeof(Type) << (complex));                      \
        memcpy(value, data + at, sizeof(Type) << (complex));                   \
        const Type product[2] = {factor[0] * value[0] - factor[1] * value[1],  \
                                 factor[0] * value[1] + factor[1] * value[0]}; \
        memcpy(data + at, product, sizeof(Type) << (complex));                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

static inline int sidewire_scale_(MPI_Datatype type, const void* scale, char* data, size_t bytes) {
    if (type == MPI_INT)
        SIDEWIRE_SCALE_(unsigned, 0)
    else if (type == MPI_LONG)
        SIDEWIRE_SCALE_(unsigned long, 0)
    else if (type == MPI_FLOAT)
        SIDEWIRE_SCALE_(float, 0)
    else if (type == MPI_DOUBLE)
        SIDEWIRE_SCALE_(double, 0)
    else if (type == MPI_C_FLOAT_COMPLEX)
        SIDEWIRE_SCALE_(float, 1)
    else if (type == MPI_C_DOUBLE_COMPLEX)
        SIDEWIRE_SCALE_(double, 1)
    else
        return MPI_ERR_TYPE;
    return MPI_SUCCESS;
}

#undef SIDEWIRE_SCALE_

static inline char* sidewire_pack_(const sidewire_call_* call, int level, const char* from, char* to) {
    if (level == 0) return (char*)memcpy(to, from, (size_t)call->counts[0]) + call->counts[0];
    for (MPI_Aint row = 0; row < call->counts[level]; row++)
        to = sidewire_pack_(call, level - 1, from + row * call->local_strides[level - 1], to);
    return to;
}

static inline int sidewire_refuse_(MPI_Win win, int code) {
    MPI_Win_call_errhandler(win, code);
    return code;
}

/* The scaled copy must outlive the operation, hence the request. */
static inline int sidewire_add_scaled_(const sidewire_call_* call, int patch, int run, MPI_Datatype target,
                                       MPI_Win win) {
    int dense_strides[SIDEWIRE_MAX_LEVELS];
    size_t bytes = (size_t)call->counts[0];
    for (int level = 0; level < call->levels; level++) {
        if (bytes > 0x7fffffff) return sidewire_refuse_(win, MPI_ERR_COUNT);
        dense_strides[level] = (int)bytes;
        bytes *= (size_t)call->counts[level + 1];
    }
    char* scaled = (char*)malloc(bytes + 1);
    if (!scaled) return sidewire_refuse_(win, MPI_ERR_NO_MEM);
    sidewire_pack_(call, call->levels, (const char*)call->locals[patch], scaled);
    int code = sidewire_scale_(call->type, call->scale, scaled, bytes);
    if (code == MPI_SUCCESS) {
        MPI_Request request;
        MPI_Datatype dense = sidewire_patch_type_(call, run, dense_strides);
        code = MPI_Raccumulate(scaled, 1, dense, call->rank, call->target_disps[patch], 1, target, MPI_SUM,
                               win, &request);
        if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Type_free(&dense);
    } else {
        sidewire_refuse_(win, code);
    }
    free(scaled);
    return code;
}

static inline int sidewire_run_plainly_(const sidewire_call_* call, MPI_Win win) {
    int size = 0;
    int code = MPI_Type_size(call->type, &size);
    if (code != MPI_SUCCESS) return code;
    if (call->levels < 0 || call->levels > SIDEWIRE_MAX_LEVELS) return sidewire_refuse_(win, MPI_ERR_ARG);
    for (int level = 0; level <= call->levels; level++)
        if (call->counts[level] < 0) return sidewire_refuse_(win, MPI_ERR_COUNT);
    if (call->patches < 0 || size == 0 || call->counts[0] % size != 0)
        return sidewire_refuse_(win, MPI_ERR_COUNT);

    const int run = call->counts[0] / size;
    MPI_Datatype here = sidewire_patch_type_(call, run, call->local_strides);
    MPI_Datatype there = sidewire_patch_type_(call, run, call->target_strides);
    for (int patch = 0; patch < call->patches && code == MPI_SUCCESS; patch++) {
        void* local = (void*)call->locals[patch];
        const MPI_Aint disp = call->target_disps[patch];
        if (call->verb == SIDEWIRE_PUT_)
            code = MPI_Put(local, 1, here, call->rank, disp, 1, there, win);
        else if (call->verb == SIDEWIRE_GET_)
            code = MPI_Get(local, 1, here, call->rank, disp, 1, there, win);
        else if (!call->scale)
            code = MPI_Accumulate(local, 1, here, call->rank, disp, 1, there, MPI_SUM, win);
        else
            code = sidewire_add_scaled_(call, patch, run, there, win);
    }
    MPI_Type_free(&here);
    MPI_Type_free(&there);
    return code;
}

/* A window exists by now, so the device is loaded if it ever will be. */
static inline sidewire_entry_* sidewire_find_entry_(void) {
    sidewire_entry_* entry = sidewire_run_plainly_;
    void* found = dlsym(dlopen(NULL, RTLD_LAZY), "sidewire_strided_1"); /* NOLINT(modernize-use-nullptr): C */
    if (found) memcpy(&entry, &found, sizeof entry);
    return entry;
}

static inline int sidewire_run_(const sidewire_call_* call, MPI_Win win) {
    static sidewire_entry_* known;
    sidewire_entry_* entry = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!entry) __atomic_store_n(&known, entry = sidewire_find_entry_(), __ATOMIC_RELAXED);
    const int code = entry(call, win);
    return code == SIDEWIRE_NOT_SERVED_ ? sidewire_run_plainly_(call, win) : code;
}

#endif
