#pragma once

// What a file of entry points needs. To intercept a call, give it a row in loader/calls.h, and write
//
//     SIDEWIRE_ENTRY(int, Barrier, MPI_Comm comm) {
//         if (!active()) return host_Barrier(comm);
//         return guarded(comm, [&] { ... });
//     }
//
// It then gets the program's MPI_Barrier and PMPI_Barrier calls from every language, and also the
// adapter's own. Only host_Barrier reaches the host.

#include <mpi.h>

#include "host/preload/loader/calls.h"

#define SIDEWIRE_ENTRY(Result, Name, ...) SIDEWIRE_DEFINE(Result, Name, sidewire_##Name, "PMPI_", __VA_ARGS__)
// The same for an MPIX_ name, and for a function that is not for programs to call.
#define SIDEWIRE_EXTENSION(Result, Name, ...) \
    SIDEWIRE_DEFINE(Result, Name, sidewire_MPIX_##Name, "PMPIX_", __VA_ARGS__)
#define SIDEWIRE_INTERNAL(Result, Name, ...) SIDEWIRE_DEFINE(Result, Name, sidewire_##Name, "", __VA_ARGS__)

// Takes the brackets off a list that was passed as one argument.
#define SIDEWIRE_LIST(...) __VA_ARGS__

#define SIDEWIRE_DEFINE(Result, Name, entry, prefix, ...)                                          \
    extern "C" [[gnu::visibility("default")]] Result entry(__VA_ARGS__);                           \
    static_assert(arity_of(entry) == arity::Name, "see loader/calls.h");                           \
    [[maybe_unused]] static const auto host_##Name = host_function<decltype(entry)>(prefix #Name); \
    extern "C" Result entry(__VA_ARGS__)

namespace sidewire {

struct Request;

// From MPI_Init to MPI_Finalize, unless the device is off.
bool active();

// Whether MPI_COMM_WORLD and MPI_COMM_SELF exist. A program with sessions makes calls when they do not.
inline bool world_is_valid() {
    int initialized = 0;
    int finalized = 0;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    return initialized != 0 && finalized == 0;
}

// A static object of this type has `start` called at the end of MPI_Init, and `stop` in MPI_Finalize,
// after the program's last call and while the host still works. Neither is called if the device is off.
struct Hooks {
    Hooks(void (*start)(), void (*stop)());
};

// Whose error handler hears of a failure: the window's, if there is one.
struct Owner {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Win win = MPI_WIN_NULL;
};

// Calls the error handler, and returns the code if that returns.
[[gnu::cold]] int raise_error(Owner owner, int code);
// The same for the exception that is being handled.
[[gnu::cold]] int raise_current_error(MPI_Comm comm);

template <class Call>
int guarded(MPI_Comm comm, Call call) {
    try {
        call();
        return MPI_SUCCESS;
    } catch (...) {
        return raise_current_error(comm);
    }
}

// A request for the program, which every Wait and Test call drives. It is finished at once if `pending`
// is null, and otherwise publishes `pending` to the device. Throws.
MPI_Request host_request(Request* pending, Owner owner);

// ---- For SIDEWIRE_ENTRY ----

namespace arity {
#define SIDEWIRE_ARITY(Name, count) inline constexpr int Name = count;
SIDEWIRE_C_CALLS(SIDEWIRE_ARITY)
SIDEWIRE_EXTENSIONS(SIDEWIRE_ARITY)
SIDEWIRE_INTERNAL_CALLS(SIDEWIRE_ARITY)
#undef SIDEWIRE_ARITY
}  // namespace arity

template <class Result, class... Parameters>
constexpr int arity_of(Result (* /*function*/)(Parameters...)) {
    return sizeof...(Parameters);
}

// One that the host lacks, being of a later MPI, reports that when it is called.
void* host_address(const char* name);

template <class Function>
Function* host_function(const char* name) {
    return reinterpret_cast<Function*>(host_address(name));
}

}  // namespace sidewire
