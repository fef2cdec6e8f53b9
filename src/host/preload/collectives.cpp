// Allreduce, scatter and barrier. The large-count forms are here too, since ranks may mix them with the
// others.

#include "host/preload/comm_table.hpp"
#include "host/preload/entry.hpp"

namespace sidewire {
namespace {

// `ours` says whether it has served the call. `request` is null for a blocking one.
template <class Ours, class Hosts>
int serve(MPI_Comm comm, MPI_Request* request, Ours ours, Hosts hosts) {
    if (!active() || !HostCollectives::started()) return hosts();
    bool served = false;
    const int code = guarded(comm, [&] {
        // The ranks have agreed as the communicator's process set was made.
        HostCollectives* collectives = cached_state_of(comm)->collectives(false);
        Request* pending = nullptr;
        served = collectives != nullptr && ours(*collectives, request != nullptr ? &pending : nullptr);
        if (served && request != nullptr) *request = host_request(pending, {comm});
    });
    return served || code != MPI_SUCCESS ? code : hosts();
}

// The last argument is the nonblocking forms' request.
template <class Host, class Number, class... Handle>
int allreduce(Host host, const void* from, void* to, Number count, MPI_Datatype type, MPI_Op op,
              MPI_Comm comm, Handle... request) {
    const auto hosts = [&] { return host(from, to, count, type, op, comm, request...); };
    const auto ours = [&](HostCollectives& own, Request** pending) {
        return own.allreduce(from, to, count, type, op, pending);
    };
    return ((request == nullptr) || ...) ? hosts() : serve(comm, {request...}, ours, hosts);
}

template <class Host, class Number, class... Handle>
int scatter(Host host, const void* from, Number from_count, MPI_Datatype from_type, void* to, Number to_count,
            MPI_Datatype to_type, int root, MPI_Comm comm, Handle... request) {
    const auto hosts = [&] {
        return host(from, from_count, from_type, to, to_count, to_type, root, comm, request...);
    };
    const auto ours = [&](HostCollectives& own, Request** pending) {
        return own.scatter({from, from_count, from_type}, {to, to_count, to_type}, root, pending);
    };
    return ((request == nullptr) || ...) ? hosts() : serve(comm, {request...}, ours, hosts);
}

}  // namespace

// Even with its fault tolerance off, Open MPI lets a rank revoke a communicator for itself.
SIDEWIRE_EXTENSION(int, Comm_revoke, MPI_Comm comm) {
    const int code = host_Comm_revoke(comm);
    if (code != MPI_SUCCESS || !active() || !HostCollectives::started()) return code;
    return guarded(comm, [&] {
        if (HostCollectives* collectives = cached_state_of(comm)->collectives(false))
            collectives->refuse("its communicator is revoked");
    });
}

SIDEWIRE_ENTRY(int, Barrier, MPI_Comm comm) {
    const auto ours = [](HostCollectives& own, Request** /*pending*/) { return own.barrier(); };
    return serve(comm, nullptr, ours, [&] { return host_Barrier(comm); });
}

SIDEWIRE_ENTRY(int, Allreduce, const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm) {
    return allreduce(host_Allreduce, from, to, count, type, op, comm);
}

SIDEWIRE_ENTRY(int, Allreduce_c, const void* from, void* to, MPI_Count count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm) {
    return allreduce(host_Allreduce_c, from, to, count, type, op, comm);
}

SIDEWIRE_ENTRY(int, Iallreduce, const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm, MPI_Request* request) {
    return allreduce(host_Iallreduce, from, to, count, type, op, comm, request);
}

SIDEWIRE_ENTRY(int, Iallreduce_c, const void* from, void* to, MPI_Count count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm, MPI_Request* request) {
    return allreduce(host_Iallreduce_c, from, to, count, type, op, comm, request);
}

SIDEWIRE_ENTRY(int, Scatter, const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
               MPI_Datatype to_type, int root, MPI_Comm comm) {
    return scatter(host_Scatter, from, from_count, from_type, to, to_count, to_type, root, comm);
}

SIDEWIRE_ENTRY(int, Scatter_c, const void* from, MPI_Count from_count, MPI_Datatype from_type, void* to,
               MPI_Count to_count, MPI_Datatype to_type, int root, MPI_Comm comm) {
    return scatter(host_Scatter_c, from, from_count, from_type, to, to_count, to_type, root, comm);
}

SIDEWIRE_ENTRY(int, Iscatter, const void* from, int from_count, MPI_Datatype from_type, void* to,
               int to_count, MPI_Datatype to_type, int root, MPI_Comm comm, MPI_Request* request) {
    return scatter(host_Iscatter, from, from_count, from_type, to, to_count, to_type, root, comm, request);
}

SIDEWIRE_ENTRY(int, Iscatter_c, const void* from, MPI_Count from_count, MPI_Datatype from_type, void* to,
               MPI_Count to_count, MPI_Datatype to_type, int root, MPI_Comm comm, MPI_Request* request) {
    return scatter(host_Iscatter_c, from, from_count, from_type, to, to_count, to_type, root, comm, request);
}

}  // namespace sidewire
