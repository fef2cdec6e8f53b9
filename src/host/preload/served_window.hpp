#pragma once

// The host never sees the windows that Sidewire serves. A window of the host's as a handle would cost
// microseconds and one of MPICH's 2,048 context ids, so the adapter has handles of its own, and answers every
// call that takes one.

#include <bit>
#include <mutex>

#include "host/common/hints.hpp"
#include "host/common/host_window.hpp"
#include "host/preload/abi.hpp"
#include "host/preload/entry.hpp"

namespace sidewire {

struct Attribute;

struct ServedWindow {
    HostWindow window;
    HintValues hints;
    // The predefined attributes, which C reads through pointers.
    MPI_Aint size;
    int disp_unit;
    int flavor;
    int model = MPI_WIN_UNIFIED;
    MPI_Win handle = MPI_WIN_NULL;

    std::string name{};
    MPI_Errhandler errhandler = MPI_ERRORS_ARE_FATAL;
    std::vector<std::shared_ptr<Attribute>> attributes{};  // in the order in which they were set
};

// Guards what threads may change in any window (hints, name, handler, attributes), and the tables behind
// those. Never held while the host or the program runs.
inline constinit std::mutex properties_mutex;

// A handle is the same odd number in C and Fortran, which no host's is: Open MPI's are aligned addresses or
// small numbers, and to MPICH this is a window handle of the kind "invalid".
inline constexpr std::uintptr_t first_handle = 0x20000001;
inline constexpr std::size_t most_windows = std::size_t{1} << 20;
inline constinit std::array<ServedWindow*, most_windows> served_windows{};

// The casts suit integer and pointer handles alike.
inline std::uintptr_t number_of(MPI_Win win) { return (std::uintptr_t)win; }
inline MPI_Win handle_of(std::uintptr_t number) { return (MPI_Win)number; }

// An even number comes out far past the table.
inline std::size_t slot_of(MPI_Win win) { return std::rotr(number_of(win) - first_handle, 1); }
inline bool is_ours(MPI_Win win) { return slot_of(win) < most_windows; }
inline ServedWindow* find_window(MPI_Win win) {
    return is_ours(win) ? served_windows[slot_of(win)] : nullptr;
}

[[gnu::cold]] int raise_freed_window();

// Runs `ours` on a served window, with its exceptions going to the error handler, and else `hosts`.
template <class Ours, class Hosts>
[[gnu::always_inline]] inline int on(MPI_Win win, Ours ours, Hosts hosts) {
    ServedWindow* served = find_window(win);
    if (served == nullptr) [[unlikely]]
        return is_ours(win) ? raise_freed_window() : hosts();
    const int code = served->window.guarded([&]() __attribute__((always_inline)) { ours(*served); });
    return code == MPI_SUCCESS ? code : raise_error({.win = win}, code);
}

// Where a call is to store a result.
template <class Value>
Value& output(Value* place) {
    if (place == nullptr) fail(ErrorClass::arg, "the pointer for a result is null");
    return *place;
}

// For MPI_Win_free. The first returns the code of a delete callback that failed.
int delete_attributes(ServedWindow& served);
void drop_errhandler(ServedWindow& served);

// Defines a call of loader/calls.h's Fortran list, for mpif.h, the mpi module and mpi_f08. The last
// argument is the place for the error code, which mpi_f08 may leave null.
#define SIDEWIRE_FORTRAN_ENTRY(name, ...) \
    extern "C" [[gnu::visibility("default")]] void sidewire_##name(__VA_ARGS__)

// Looked up late, since a Fortran library may be loaded after MPI_Init.
template <class... Arguments>
int call_host_fortran(const char* name, Arguments... arguments) {
    FortranInt code = MPI_ERR_OTHER;
    host_function<void(Arguments..., FortranInt*)>(name)(arguments..., &code);
    return code;
}

inline void return_to_fortran(FortranInt* place, int code) {
    if (place != nullptr) *place = code;
}

}  // namespace sidewire
