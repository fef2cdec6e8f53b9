#pragma once

// The state of each communicator, in an attribute and behind a cache of handles.

#include "host/common/comm_state.hpp"
#include "host/common/datatypes.hpp"

namespace sidewire {

inline constinit HandleCache<MPI_Comm, CommState*, 10> cached_states;

// As state_of, for every call.
inline CommState* cached_state_of(MPI_Comm comm) {
    CommState* const* cached = cached_states.find(comm);
    return cached != nullptr ? *cached : state_of(comm);
}

}  // namespace sidewire
