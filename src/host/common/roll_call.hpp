#pragma once

// Finds out whether all ranks of a communicator have Sidewire. A rank without it is already running the
// program, so no message of ours may match a receive or a collective of the program's.

#include <mpi.h>

#include "base/interface.hpp"

namespace sidewire {

// Collective over the ranks that have Sidewire, with the same answer on all. Where the host offers no way to
// give up on the others, it ends the job instead of returning false. The arguments are those of `greet`.
bool call_roll(MPI_Comm comm, Duration slack, MPI_Comm* copy);

// What a line that hands the communicator to the host calls it.
inline const char* subject_of(MPI_Comm comm) {
    return comm == MPI_COMM_WORLD ? "all is" : "a communicator is";
}

}  // namespace sidewire
