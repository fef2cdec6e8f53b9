#pragma once

#include <mpi.h>

#include <utility>
#include <vector>

#include "datatype/interface.hpp"

namespace sidewire {

enum class Library : std::uint8_t { open_mpi, intel_mpi, mpich };
Library host_library();

// The named types that all hosts of an ABI have, the most used first.
std::vector<std::pair<MPI_Datatype, Element>> predefined_types();
std::vector<std::pair<MPI_Op, Op>> predefined_ops();

enum class Family : std::uint8_t {
    integer,
    unsigned_integer,
    boolean,
    logical,
    bfloat,
    real,
    complex,
    integer_pair,
    real_pair,
    extended,
    extended_complex
};

// The member of the family that has the size of `type`; mixed if there is none.
Element element_like(Family family, MPI_Datatype type);

// For any other named type, which the headers of this build may lack. Mixed if the name says nothing.
Element element_by_name(MPI_Datatype type);

// Makes an accumulate take what the host's own does. No other thread may be moving data.
void adopt_host_tolerances();

// Whether the host's compare-and-swap and fetch-and-op take types that the standard does not give them.
bool host_takes_any_type_as_one_value();

}  // namespace sidewire
