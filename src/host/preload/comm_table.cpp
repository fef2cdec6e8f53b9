// The program's delete callbacks may use a communicator after ours has run, and an attribute that is set then
// is never deleted. So the state outlives its attribute, until the host is done with the handle.

#include "host/preload/comm_table.hpp"

#include <cstring>

#include "host/common/errors.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/loader/loader.h"

namespace sidewire {
namespace {

struct Record : CommState {
    using CommState::CommState;
    bool has_streams = false;
};

int key = MPI_KEYVAL_INVALID;
// The world's and MPI_COMM_SELF's, whose handles stand for nothing else until the host ends.
std::array<Record*, 2> predefined{};

// A call that frees a communicator. A callback may make another.
struct Freeing {
    MPI_Comm comm;
    Record* record;
    Freeing* outer;
    bool deleted = false;
};
constinit thread_local Freeing* freeing = nullptr;

Freeing* freeing_of(MPI_Comm comm) {
    Freeing* call = freeing;
    while (call != nullptr && call->comm != comm) call = call->outer;
    return call;
}

// MPICH deletes the attributes only when the last request lets go, in a call whose end is not seen here. The
// communicator then gets a name, which tells it from the next one with its handle.
struct Lingering {
    MPI_Comm comm;
    Record* record;
};
constinit thread_local Lingering lingering{};
constexpr const char* lingering_name = "freed communicator";

bool lingers(MPI_Comm comm) {
    if (lingering.record == nullptr || lingering.comm != comm) return false;
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    PMPI_Comm_get_name(comm, name.data(), &length);
    if (std::strcmp(name.data(), lingering_name) == 0) return true;
    delete std::exchange(lingering.record, nullptr);
    return false;
}

int forget(MPI_Comm comm, int /*key*/, void* value, void* /*state*/) {
    auto* record = static_cast<Record*>(value);
    cached_states.withdraw(comm);
    if (Freeing* call = freeing_of(comm)) {
        call->deleted = true;
    } else if (active()) {
        PMPI_Comm_set_name(comm, lingering_name);
        delete std::exchange(lingering, {comm, record}).record;
    } else {
        delete record;
    }
    return MPI_SUCCESS;
}

Record* stream_record() noexcept {
    auto* record = new (std::nothrow) Record(MPI_COMM_NULL, Standing::hosts);
    if (record != nullptr) record->has_streams = true;
    return record;
}

// A duplicate has the streams of its original.
int copy(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* value, void* place, int* copied) {
    *copied = static_cast<Record*>(value)->has_streams ? 1 : 0;
    if (*copied == 0) return MPI_SUCCESS;
    return (*static_cast<Record**>(place) = stream_record()) != nullptr ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

// Its ranks are threads, each with attributes of its own.
bool is_thread_communicator(MPI_Comm comm) {
    static const auto test =
        reinterpret_cast<int (*)(MPI_Comm, int*)>(sidewire_host_function("PMPIX_Comm_test_threadcomm"));
    int threads = 0;
    return test != nullptr && test(comm, &threads) == MPI_SUCCESS && threads != 0;
}

// Null for a bad handle, too.
Record* record_of(MPI_Comm comm) {
    if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF) {
        Record* record = predefined[comm == MPI_COMM_WORLD ? 0 : 1];
        cached_states.offer(comm, record);
        return record;
    }
    if (const Freeing* call = freeing_of(comm)) return call->record;
    if (lingers(comm)) return lingering.record;
    if (comm == MPI_COMM_NULL || is_thread_communicator(comm)) return nullptr;
    Record* record = nullptr;
    int found = 0;
    if (PMPI_Comm_get_attr(comm, key, static_cast<void*>(&record), &found) != MPI_SUCCESS) return nullptr;
    if (found == 0) {
        auto made = std::make_unique<Record>(comm);
        check_host(PMPI_Comm_set_attr(comm, key, made.get()));
        record = made.release();
    }
    cached_states.offer(comm, record);
    return record;
}

// The record is made first, if need be, as a callback may be the first to use the communicator.
int free_through(int (*hosts)(MPI_Comm*), MPI_Comm* comm) {
    if (!active() || comm == nullptr) return hosts(comm);
    Freeing call{*comm, nullptr, freeing};
    if (const int code = guarded(*comm, [&] { call.record = record_of(*comm); })) return code;
    freeing = &call;
    const int code = hosts(comm);
    freeing = call.outer;
    if (!call.deleted) return code;
    // A callback that fails keeps the communicator alive, and other ranks may have kept their record.
    if (code == MPI_SUCCESS || PMPI_Comm_set_attr(call.comm, key, call.record) != MPI_SUCCESS)
        delete call.record;
    return code;
}

// The host moves a stream's traffic only in calls on its communicators, and its requests mix with no others.
[[maybe_unused]] int mark_streams(int host_code, const MPI_Comm* comm) {
    if (host_code != MPI_SUCCESS || !active()) return host_code;
    return guarded(*comm, [&] {
        Record* record = record_of(*comm);
        if (record == nullptr) return;
        *record = Record(*comm, Standing::hosts);
        record->has_streams = true;
    });
}

void start() {
    check_host(PMPI_Comm_create_keyval(copy, forget, &key, nullptr));
    predefined = {new Record(MPI_COMM_WORLD), new Record(MPI_COMM_SELF)};
}

// A session may start the host again, with the same handles.
void stop() {
    PMPI_Comm_free_keyval(&key);
    std::construct_at(&cached_states);
    for (Record* record : predefined) delete record;
}

const Hooks hooks(start, stop);

}  // namespace

CommState* state_of(MPI_Comm comm) {
    static auto& hosts = *new CommState(MPI_COMM_NULL, Standing::hosts);  // never written to
    Record* record = record_of(comm);
    return record != nullptr ? record : &hosts;
}

bool host_vouches_for(MPI_Comm /*comm*/) { return false; }

SIDEWIRE_ENTRY(int, Comm_free, MPI_Comm* comm) { return free_through(host_Comm_free, comm); }

SIDEWIRE_ENTRY(int, Comm_disconnect, MPI_Comm* comm) { return free_through(host_Comm_disconnect, comm); }

#ifdef MPICH
SIDEWIRE_EXTENSION(int, Stream_comm_create, MPI_Comm parent, int stream, MPI_Comm* comm) {
    return mark_streams(host_Stream_comm_create(parent, stream, comm), comm);
}

SIDEWIRE_EXTENSION(int, Stream_comm_create_multiplex, MPI_Comm parent, int count, int* streams,
                   MPI_Comm* comm) {
    return mark_streams(host_Stream_comm_create_multiplex(parent, count, streams, comm), comm);
}
#endif

}  // namespace sidewire
