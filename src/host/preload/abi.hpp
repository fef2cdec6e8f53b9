#pragma once

// The few places where the adapter differs between ABIs.

#include <dlfcn.h>
#include <mpi.h>

#include "host/preload/loader/loader.h"

namespace sidewire {

// A default INTEGER, which the standard ABI leaves unnamed.
using FortranInt = int;

inline MPI_Errhandler errhandler_from_fortran(FortranInt handler) {
#if defined(MPICH) || defined(OPEN_MPI)
    return PMPI_Errhandler_f2c(handler);
#else
    return PMPI_Errhandler_fromint(handler);
#endif
}

// MPICH gives each predefined key a second number, for Fortran.
inline bool names_key(FortranInt given, int predefined) {
#ifdef MPICH
    if (given == predefined + 1) return true;
#endif
    return given == predefined;
}

inline bool is_fatal(MPI_Errhandler handler) {
#ifdef OPEN_MPI
    // One adapter serves Open MPI 4 and 5, and only the latter has MPI_ERRORS_ABORT.
    static void* const aborts = dlsym(RTLD_DEFAULT, "ompi_mpi_errors_abort");
    return handler == MPI_ERRORS_ARE_FATAL || (aborts != nullptr && handler == aborts);
#else
    return handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
#endif
}

// Only Open MPI lets others into its progress loop.
inline void join_progress_loop([[maybe_unused]] int (*poll)()) {
#ifdef OPEN_MPI
    using Register = int(int (*)());
    if (void* join = sidewire_host_function("opal_progress_register"))
        reinterpret_cast<Register*>(join)(poll);
#endif
}

}  // namespace sidewire
