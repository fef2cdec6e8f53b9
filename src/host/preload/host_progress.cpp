#include "host/preload/host_progress.hpp"

#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/preload/abi.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/requests.hpp"

namespace sidewire {
namespace {

// Asking after a request that never finishes makes every host poll, whatever messages are waiting.
MPI_Request endless = MPI_REQUEST_NULL;

void drive_host() {
    static const auto get_status =
        host_function<decltype(PMPI_Request_get_status)>("PMPI_Request_get_status");
    int done = 0;
    if (endless != MPI_REQUEST_NULL) get_status(endless, &done, MPI_STATUS_IGNORE);
}

}  // namespace

Host preloaded_host(bool threads) { return {threads, drive_host}; }

int serve_others() {
    Runtime* runtime = Runtime::if_started();
    return runtime != nullptr && runtime->device().serving() && runtime->device().progress() ? 1 : 0;
}

void start_driving_host() {
    const auto no_status = [](void*, MPI_Status*) -> int { return MPI_SUCCESS; };
    const auto no_state = [](void*) -> int { return MPI_SUCCESS; };
    const auto no_cancel = [](void*, int) -> int { return MPI_SUCCESS; };
    join_progress_loop(serve_others);
    check_host(PMPI_Grequest_start(no_status, no_state, no_cancel, nullptr, &endless));
}

void stop_driving_host() {
    poll_requests();
    check_host(PMPI_Grequest_complete(endless));
    check_host(PMPI_Request_free(&endless));
}

SIDEWIRE_ENTRY(int, Iprobe, int source, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
    return host_Iprobe(source, tag, comm, found, status);
}

SIDEWIRE_ENTRY(int, Improbe, int source, int tag, MPI_Comm comm, int* found, MPI_Message* message,
               MPI_Status* status) {
    return host_Improbe(source, tag, comm, found, message, status);
}

}  // namespace sidewire
