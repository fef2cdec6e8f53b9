#include "host/preload/session.hpp"

#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/common/startup.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/loader/loader.h"

namespace sidewire {
namespace {

struct OwnSession {
    Session handle{};
    MPI_Comm self = MPI_COMM_NULL;
};
constinit std::mutex mutex;
constinit std::optional<OwnSession> own;

template <class... Arguments>
void call_host(const char* name, Arguments... arguments) {
    check_host(host_function<int(Arguments...)>(name)(arguments...));
}

Group process_set(const char* name) {
    return Group(
        [&](MPI_Group* group) { call_host("PMPI_Group_from_session_pset", own->handle, name, group); });
}

}  // namespace

bool is_session(const Session* session) {
#ifdef OPEN_MPI
    return session != nullptr && *session != sidewire_host_function("ompi_mpi_instance_null");
#else
    return session != nullptr && *session != MPI_SESSION_NULL;
#endif
}

void open_own_session() {
    const std::lock_guard guard(mutex);
    if (own) return;
    Session handle{};
    call_host("PMPI_Session_init", MPI_INFO_NULL, MPI_ERRORS_RETURN, &handle);
    own = OwnSession{handle};
    call_host("PMPI_Comm_create_from_group", process_set("mpi://SELF").handle(), "sidewire", MPI_INFO_NULL,
              MPI_ERRORS_ARE_FATAL, &own->self);
    Runtime::set_self(own->self);
    Runtime::set_world_rank(process_set("mpi://WORLD").rank());
}

void close_own_session() {
    const std::lock_guard guard(mutex);
    if (!own) return;
    Runtime::set_self(MPI_COMM_SELF);
    if (own->self != MPI_COMM_NULL) PMPI_Comm_free(&own->self);
    call_host("PMPI_Session_finalize", &own->handle);
    own.reset();
}

// The set is a group of our own session, as the program's may be finalized while others go on.
void greet_session_communicator(MPI_Comm comm) {
    open_own_session();
    const Group world = process_set("mpi://WORLD");
    const auto ranks = Group(comm).ranks_in(world);
    if (!ranks) return;
    const Membership membership = greet(comm, {});
    const auto members = [&](MPI_Group* group) {
        check_host(PMPI_Group_incl(world.handle(), static_cast<int>(ranks->size()), ranks->data(), group));
    };
    add_process_set(Group(members), membership);
}

}  // namespace sidewire
