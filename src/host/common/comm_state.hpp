#pragma once

#include "host/common/collectives.hpp"
#include "host/common/process_sets.hpp"

namespace sidewire {

// What Sidewire keeps of one of the host's communicators: whether it is served, alike on all its ranks, and
// with which team. Making and destroying it neither waits nor calls the host.
class CommState {
public:
    explicit CommState(MPI_Comm comm, Standing standing = Standing::unknown)
        : comm_(comm), membership_{standing} {}

    // Null if the call is the host's. Only in a call that `synchronises` may the ranks stop to agree.
    HostCollectives* collectives(bool synchronises) {
        return collectives_ ? collectives_.get() : start_collectives(synchronises);
    }
    // As Runtime::team_of.
    std::shared_ptr<const Team> team();

private:
    HostCollectives* start_collectives(bool synchronises);
    Standing standing();

    std::unique_ptr<HostCollectives> collectives_;
    MPI_Comm comm_;
    Membership membership_;
};

// Each way into a host defines these two.

// Null if there is nowhere to keep it.
CommState* state_of(MPI_Comm comm);
// For a communicator that lies in no process set: whether the host can tell that all its ranks have Sidewire.
bool host_vouches_for(MPI_Comm comm);

}  // namespace sidewire
