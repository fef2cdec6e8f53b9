#pragma once

#include <mpi.h>

/* The arguments that a datatype was made from, as MPI_Type_get_contents gives them, wherever they lie. */
typedef struct {
    int combiner;
    MPI_Count integers, addresses, counts, types;
    const int* ints;
    const MPI_Aint* aints;
    const MPI_Count* large;
    const MPI_Datatype* children;
} sidewire_description;
