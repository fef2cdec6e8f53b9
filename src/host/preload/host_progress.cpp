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
thread_local bool driving = false;

void drive_host() {
    static const auto get_status =
        host_function<decltype(PMPI_Request_get_status)>("PMPI_Request_get_status");
    int done = 0;
    const bool before = std::exchange(driving, true);
    if (endless != MPI_REQUEST_NULL) get_status(endless, &done, MPI_STATUS_IGNORE);
    driving = before;
}

// While the device drives, it needs no turn itself, and claiming work keeps Open MPI from yielding.
int progress_callback() { return driving ? 1 : serve_others(); }

}  // namespace

Host preloaded_host(bool threads) {
    Host host{threads, drive_host};
#ifdef OPEN_MPI
    host.messages_per_poll = open_mpi_messages_per_poll;
#endif
    return host;
}

int serve_others() {
    Runtime* runtime = Runtime::if_started();
    return runtime != nullptr && runtime->device().serving() && runtime->device().progress() ? 1 : 0;
}

void start_driving_host() {
    const auto no_status = [](void*, MPI_Status*) -> int { return MPI_SUCCESS; };
    const auto no_state = [](void*) -> int { return MPI_SUCCESS; };
    const auto no_cancel = [](void*, int) -> int { return MPI_SUCCESS; };
    join_progress_loop(progress_callback);
    check_host(PMPI_Grequest_start(no_status, no_state, no_cancel, nullptr, &endless));
}

void stop_driving_host() {
    poll_requests();
    check_host(PMPI_Grequest_complete(endless));
    check_host(PMPI_Request_free(&endless));
}

}  // namespace sidewire
