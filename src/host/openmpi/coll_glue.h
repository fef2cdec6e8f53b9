#pragma once

/* What the coll component's C and C++ need of each other. */

#include <mpi.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- From the device (C++) ---- */

/* What a module keeps of its communicator. The first call makes the state. */
typedef struct {
    MPI_Comm comm;
    void* state;
} sidewire_collectives;
void sidewire_drop_collectives(sidewire_collectives* collectives);

/* These return an MPI error code, or this. `request` is null for the blocking forms. */
enum { SIDEWIRE_FOR_THE_HOST = -1 };
int sidewire_barrier(sidewire_collectives* collectives);
int sidewire_allreduce(sidewire_collectives* collectives, const void* from, void* to, int count,
                       MPI_Datatype type, MPI_Op op, MPI_Request* request);
int sidewire_scatter(sidewire_collectives* collectives, const void* from, int from_count,
                     MPI_Datatype from_type, void* to, int to_count, MPI_Datatype to_type, int root,
                     MPI_Request* request);

/* ---- From Open MPI's objects (C) ---- */

/* Null if the communicator has no module of ours. */
sidewire_collectives* sidewire_collectives_of(MPI_Comm comm);
MPI_Request sidewire_new_collective_request(MPI_Comm comm);

#ifdef __cplusplus
}
#endif
