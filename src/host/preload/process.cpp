// The start and end of the adapter, and the calls that concern no window.

#include <sched.h>

#include "device/counters.hpp"
#include "host/common/collectives.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/preload/abi.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/host_progress.hpp"

namespace sidewire {
namespace {

bool is_active = false;

struct HookPair {
    void (*start)();
    void (*stop)();
};

std::vector<HookPair>& hooks() {
    static auto& all = *new std::vector<HookPair>;  // outlives the destructors that finalize MPI
    return all;
}

// No rank may stop serving while another can still use a window that was never freed.
void wait_for_all_ranks() {
    if (HostCollectives::started()) return check_host(PMPI_Barrier(MPI_COMM_WORLD));
    MPI_Request barrier = MPI_REQUEST_NULL;
    check_host(host_function<decltype(PMPI_Ibarrier)>("PMPI_Ibarrier")(MPI_COMM_WORLD, &barrier));
    for (int done = 0; done == 0; sched_yield()) {
        serve_others();
        check_host(PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE));
    }
}

int finish(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
    return guarded(MPI_COMM_WORLD, [] {
        counters_on = false;
        wait_for_all_ranks();
        stop_driving_host();
        // Over TCP, MPICH 4's finalize hangs if one rank is still making progress in an earlier call when
        // another closes its connections. So the ranks meet once more, without the host.
        if (HostCollectives::started()) wait_for_all_ranks();
        for (const HookPair& pair : hooks()) pair.stop();
        is_active = false;
    });
}

// MPI_Finalize deletes MPI_COMM_SELF's attributes in reverse order, so ours goes after the program's, whose
// callbacks may still use windows.
void finish_last_in_finalize() {
    int key = MPI_KEYVAL_INVALID;
    check_host(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, nullptr));
    check_host(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    check_host(PMPI_Comm_free_keyval(&key));
}

int start(int host_code) {
    // Some hosts build MPI_Init on PMPI_Init_thread, so that this is called twice.
    if (host_code != MPI_SUCCESS || is_active) return host_code;
    return guarded(MPI_COMM_WORLD, [] {
        int level = MPI_THREAD_SINGLE;
        check_host(PMPI_Query_thread(&level));
        if (!Runtime::configure(preloaded_host(level == MPI_THREAD_MULTIPLE))) return;
        start_driving_host();
        finish_last_in_finalize();
        is_active = true;
        for (const HookPair& pair : hooks()) pair.start();
    });
}

int missing_call() {
    return guarded(MPI_COMM_WORLD,
                   [] { fail(ErrorClass::other, "the MPI library is too old for this call"); });
}

}  // namespace

bool active() { return is_active; }

Hooks::Hooks(void (*start)(), void (*stop)()) { hooks().push_back({start, stop}); }

void* host_address(const char* name) {
    void* function = sidewire_host_function(name);
    return function != nullptr ? function : reinterpret_cast<void*>(missing_call);
}

SIDEWIRE_ENTRY(int, Init, int* count, char*** words) { return start(host_Init(count, words)); }

SIDEWIRE_ENTRY(int, Init_thread, int* count, char*** words, int required, int* provided) {
    return start(host_Init_thread(count, words, required, provided));
}

SIDEWIRE_ENTRY(int, Finalize) {
    const int code = host_Finalize();
    Runtime::stop();
    return code;
}

}  // namespace sidewire
