#pragma once

#include "host/common/process_sets.hpp"

namespace sidewire {

enum class Purpose : std::uint8_t { collectives, window };

// Collective, over ranks that all have Sidewire. They compare builds and settings, start their devices, and
// wire up, as far as the purpose needs. If any of that fails, one rank says why, and the answer is the host.
Membership agree(MPI_Comm comm, Purpose purpose);

// Collective, as a new communicator is about to be handed to the program, whose ranks may lack Sidewire.
// `slack` is how far apart they may be. If `copy` is given, it may get a private copy of the communicator.
Membership greet(MPI_Comm comm, Duration slack, MPI_Comm* copy = nullptr);

// The same for MPI_COMM_WORLD, at the end of MPI_Init. False if the job is the host's.
bool start_job(Duration slack = {});

}  // namespace sidewire
