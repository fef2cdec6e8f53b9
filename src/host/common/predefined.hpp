#pragma once

#include <mpi.h>

#include <utility>
#include <vector>

#include "datatype/element.hpp"

namespace sidewire {

// The named types that this host has, the most used first.
std::vector<std::pair<MPI_Datatype, Element>> predefined_types();
std::vector<std::pair<MPI_Op, Op>> predefined_ops();

enum class Family : std::uint8_t {
    integer,
    unsigned_integer,
    logical,
    real,
    complex,
    integer_pair,
    real_pair,
    extended,
    extended_complex
};

// The member of the family that has the size of `type`; mixed if there is none.
Element element_like(Family family, MPI_Datatype type);

}  // namespace sidewire
