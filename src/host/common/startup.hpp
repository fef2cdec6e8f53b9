#pragma once

namespace sidewire {

// Collective over MPI_COMM_WORLD, at the end of MPI_Init, if the device is on.
void start_job() noexcept;

}  // namespace sidewire
