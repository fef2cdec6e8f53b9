#pragma once

// A session of the adapter's own, which stands in for MPI_COMM_WORLD and MPI_COMM_SELF while those do not
// exist.

#include <mpi.h>

namespace sidewire {

#ifdef OPEN_MPI
using Session = void*;  // Open MPI 4's header has none
#else
using Session = MPI_Session;
#endif

// False for a null pointer and for MPI_SESSION_NULL.
bool is_session(const Session* session);

// Makes Runtime::self() valid. Needs a session of the program's to be open.
void open_own_session();
// Before the program's last session is finalized, since the host ends only with the last of all.
void close_own_session();
// Collective: finds out if the communicator, just made from a group, and those derived from it can be served.
void greet_session_communicator(MPI_Comm comm);

}  // namespace sidewire
