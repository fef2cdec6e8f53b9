// The coll component's calls, on their way to the device.

#include "host/common/comm_state.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/openmpi/coll_glue.h"
#include "host/openmpi/glue.h"

using namespace sidewire;

namespace {

// The module lasts longer than any attribute, so the state is there for the program's delete callbacks too.
CommState& state_in(sidewire_collectives& collectives) {
    if (collectives.state == nullptr) collectives.state = new CommState(collectives.comm);
    return *static_cast<CommState*>(collectives.state);
}

template <class Body>
int serve(sidewire_collectives* collectives, const char* function, bool synchronises, MPI_Request* request,
          Body body) try {
    HostCollectives* own = state_in(*collectives).collectives(synchronises);
    Request* pending = nullptr;
    if (own == nullptr || !body(*own, request != nullptr ? &pending : nullptr)) return SIDEWIRE_FOR_THE_HOST;
    if (request == nullptr) return MPI_SUCCESS;
    *request =
        pending != nullptr ? sidewire_new_collective_request(collectives->comm) : sidewire_finished_request();
    if (pending != nullptr) Runtime::if_started()->device().publish(pending, *request);
    return MPI_SUCCESS;
} catch (const std::exception&) {
    return error_code(current_error(), function);
}

}  // namespace

CommState* sidewire::state_of(MPI_Comm comm) {
    sidewire_collectives* collectives = sidewire_collectives_of(comm);
    return collectives != nullptr ? &state_in(*collectives) : nullptr;
}

void sidewire_drop_collectives(sidewire_collectives* collectives) {
    delete static_cast<CommState*>(collectives->state);
}

int sidewire_barrier(sidewire_collectives* collectives) {
    return serve(collectives, "barrier", true, nullptr,
                 [](HostCollectives& own, Request** /*pending*/) { return own.barrier(); });
}

int sidewire_allreduce(sidewire_collectives* collectives, const void* from, void* to, int count,
                       MPI_Datatype type, MPI_Op op, MPI_Request* request) {
    return serve(collectives, "allreduce", request == nullptr && count > 0, request,
                 [&](HostCollectives& own, Request** pending) {
                     return own.allreduce(from, to, count, type, op, pending);
                 });
}

int sidewire_scatter(sidewire_collectives* collectives, const void* from, int from_count,
                     MPI_Datatype from_type, void* to, int to_count, MPI_Datatype to_type, int root,
                     MPI_Request* request) {
    return serve(collectives, "scatter", false, request, [&](HostCollectives& own, Request** pending) {
        return own.scatter({from, from_count, from_type}, {to, to_count, to_type}, root, pending);
    });
}
