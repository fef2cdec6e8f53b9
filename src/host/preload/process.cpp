// The start and end of the adapter: from the first MPI_Init or MPI_Session_init to the last finalize.

#include <sched.h>

#include "base/interface.hpp"
#include "host/common/collectives.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"
#include "host/common/startup.hpp"
#include "host/preload/abi.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/host_progress.hpp"
#include "host/preload/session.hpp"
#include "host/preload/spawn.hpp"
#include "host/preload/windows.hpp"

namespace sidewire {
namespace {

#ifdef OPEN_MPI
constexpr bool is_open_mpi = true;
#else
constexpr bool is_open_mpi = false;
#endif

bool is_active = false;
std::atomic<bool> has_world{false};  // orders nothing

// Held through each call that starts or ends a model, since threads may open and close sessions at once.
struct Life {
    std::recursive_mutex mutex;
    int sessions = 0;
    bool met_world = false;  // since the adapter started
    bool device_is_to_stop = false;
    bool may_start = true;
};
Life& life = *new Life;  // outlives the destructors that finalize MPI

struct HookPair {
    void (*start)();
    void (*stop)();
};

std::vector<HookPair>& hooks() {
    static auto& all = *new std::vector<HookPair>;  // outlives the destructors that finalize MPI
    return all;
}

// Any call may then have to end because a rank has died or revoked its communicator, which only the host
// knows.
bool tolerates_faults() {
    const auto* enabled = static_cast<const bool*>(sidewire_host_function("ompi_ftmpi_enabled"));
    return enabled != nullptr && *enabled;
}

void start(bool threads) {
    if (is_active && threads) Runtime::allow_threads();
    if (is_active || !life.may_start || !Runtime::configure(preloaded_host(threads))) return;
    if (tolerates_faults()) {
        const bool speaks = has_world && HostBootstrap(MPI_COMM_WORLD).rank() == 0;
        return Runtime::note_hand_over("all is", "its fault tolerance is on", speaks);
    }
    start_driving_host();
    is_active = true;
    for (const HookPair& pair : hooks()) pair.start();
}

// No rank may stop serving while another can still use a window that was never freed. Open MPI's own finalize
// waits for all ranks, and polls the device meanwhile.
void wait_for_all_ranks(MPI_Comm world) {
    MPI_Request barrier = MPI_REQUEST_NULL;
    check_host(PMPI_Ibarrier(world, &barrier));
    for (int done = 0; done == 0; sched_yield()) {
        serve_others();
        check_host(PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE));
    }
}

// While the host still works.
void finish() {
    if (!is_active) return;
    counters_on = false;
    MPI_Comm& world = Runtime::private_world();
    if (world != MPI_COMM_NULL) wait_for_all_ranks(world);
    stop_driving_host();
    if (world != MPI_COMM_NULL) {
        // Over TCP, MPICH 4's finalize hangs if one rank is still making progress in an earlier call when
        // another closes its connections. So the ranks meet once more, without the host.
        if (HostCollectives::started()) check_host(PMPI_Barrier(world));
        check_host(PMPI_Comm_free(&world));
    }
    is_active = false;
    for (const HookPair& pair : hooks()) pair.stop();
    drop_process_sets();
    // The callbacks of the world's attributes are yet to come, and may use a window that is left.
    life.may_start = !has_served_windows();
    if (life.may_start) stop_datatypes();
    life.met_world = false;
    life.device_is_to_stop = true;
}

int after_finalize(int host_code) {
    if (!std::exchange(life.device_is_to_stop, false)) return host_code;
    Runtime::stop();
    forget_error_codes();
    return host_code;
}

// Open MPI ends the world in MPI_Finalize, and MPICH only with the last session.
int end_world(MPI_Comm /*comm*/, int /*key*/, void* /*value*/, void* /*state*/) {
    const int code = guarded(MPI_COMM_WORLD, [] {
        if (life.sessions == 0) finish();
        if (is_active) open_own_session();
    });
    has_world = false;
    return code;
}

// The host deletes MPI_COMM_SELF's attributes in reverse order, so ours goes after the program's, whose
// callbacks may still use windows.
void watch_for_end_of_world() {
    int key = MPI_KEYVAL_INVALID;
    check_host(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_world, &key, nullptr));
    check_host(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    check_host(PMPI_Comm_free_keyval(&key));
}

template <class Hosts>
int start_world(Hosts hosts) {
    const std::lock_guard guard(life.mutex);
    const auto begun = Clock::now();
    // Some hosts build MPI_Init on PMPI_Init_thread, so that this is called twice.
    if (const int code = hosts(); code != MPI_SUCCESS || has_world.exchange(true)) return code;
    // A slow start hints at slow ranks. After a session, MPICH's MPI_Init does not even wait for the others.
    const Duration slack = is_open_mpi || life.sessions == 0
                               ? std::chrono::duration_cast<Duration>(Clock::now() - begun)
                               : std::chrono::hours(1);
    return guarded(MPI_COMM_WORLD, [&] {
        int level = MPI_THREAD_SINGLE;
        check_host(PMPI_Query_thread(&level));
        watch_for_end_of_world();
        start(level == MPI_THREAD_MULTIPLE);
        if (!is_active) return;
        life.met_world = true;
        if (start_job(slack)) greet_parents(slack);
        close_own_session();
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

SIDEWIRE_ENTRY(int, Init, int* count, char*** words) {
    return start_world([&] { return host_Init(count, words); });
}

SIDEWIRE_ENTRY(int, Init_thread, int* count, char*** words, int required, int* provided) {
    return start_world([&] { return host_Init_thread(count, words, required, provided); });
}

SIDEWIRE_ENTRY(int, Finalize) {
    const std::lock_guard guard(life.mutex);
    return after_finalize(host_Finalize());
}

// Each session has a thread level of its own.
SIDEWIRE_ENTRY(int, Session_init, MPI_Info info, MPI_Errhandler handler, Session* session) {
    const std::lock_guard guard(life.mutex);
    if (const int code = host_Session_init(info, handler, session)) return code;
    ++life.sessions;
    return guarded(MPI_COMM_WORLD, [] { start(true); });
}

SIDEWIRE_ENTRY(int, Session_finalize, Session* session) {
    const std::lock_guard guard(life.mutex);
    if (life.sessions == 0 || !is_session(session)) return host_Session_finalize(session);
    if (--life.sessions == 0 && !has_world) {
        const int code = guarded(Runtime::self(), [] {
            finish();
            close_own_session();
        });
        if (code != MPI_SUCCESS) return code;
    }
    const int code = host_Session_finalize(session);
    if (code != MPI_SUCCESS) ++life.sessions;
    return after_finalize(code);
}

SIDEWIRE_ENTRY(int, Comm_create_from_group, MPI_Group group, const char* tag, MPI_Info info,
               MPI_Errhandler handler, MPI_Comm* comm) {
    const int code = host_Comm_create_from_group(group, tag, info, handler, comm);
    if (code != MPI_SUCCESS || !is_active || life.met_world || *comm == MPI_COMM_NULL) return code;
    return guarded(*comm, [&] { greet_session_communicator(*comm); });
}

}  // namespace sidewire
