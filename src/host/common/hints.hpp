#pragma once

#include <mpi.h>

#include <array>
#include <string>

#include "onesided/interface.hpp"

namespace sidewire {

// The info keys that a window reports, with the values that hold unless the program gives others.
// Accumulates are always ordered and locks always work, so most hints are only reported back.
struct Hint {
    const char* key;
    const char* fallback;
    bool changeable;  // by MPI_Win_set_info
};

inline constexpr std::array window_hints{
    Hint{"no_locks", "false", true},
    Hint{"accumulate_ordering", "rar,raw,war,waw", true},
    Hint{"accumulate_ops", "same_op_no_op", true},
    Hint{"same_size", "false", true},
    Hint{"same_disp_unit", "false", true},
    Hint{"alloc_shared_noncontig", "false", true},
    Hint{"mpi_minimum_memory_alignment", "", false},
    Hint{"sidewire_version", "", false},
};

// By position in window_hints; an empty value is not reported.
using HintValues = std::array<std::string, window_hints.size()>;

// Without spaces and capitals; empty if the key is not set.
std::string info_value(MPI_Info info, const char* key);

// Puts into `spec` what the hints ask of a new window.
void apply_hints(MPI_Info info, WindowSpec& spec);
HintValues hints_in_use(MPI_Info info, const Window& window);
// Takes the changeable hints that `info` has.
void change_hints(MPI_Info info, HintValues& values);

}  // namespace sidewire
