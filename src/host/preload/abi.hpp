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

// MPI::ERRORS_THROW_EXCEPTIONS, of the C++ bindings that MPI-3 removed.
inline bool throws_exceptions([[maybe_unused]] MPI_Errhandler handler) {
#ifdef OPEN_MPI
    static void* const throws = dlsym(RTLD_DEFAULT, "ompi_mpi_errors_throw_exceptions");
    return throws != nullptr && handler == throws;
#elif defined(MPIR_ERRORS_THROW_EXCEPTIONS)
    return handler == MPIR_ERRORS_THROW_EXCEPTIONS;
#else
    return false;
#endif
}

// What that handler does. MPICH's bindings throw by themselves, once the call has returned its code.
inline void throw_exception([[maybe_unused]] MPI_Win win, [[maybe_unused]] int code) {
#ifdef OPEN_MPI
    if (void* thrower = sidewire_host_function("ompi_mpi_cxx_win_throw_excptn_fctn"))
        reinterpret_cast<MPI_Win_errhandler_function*>(thrower)(&win, &code, "a window's call");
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
