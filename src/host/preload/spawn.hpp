#pragma once

#include "base/interface.hpp"

namespace sidewire {

// Collective, at the end of MPI_Init in a job that is served. If the job was spawned by ranks with Sidewire,
// the two sides become a process set.
void greet_parents(Duration slack);

}  // namespace sidewire
