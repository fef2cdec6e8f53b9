// Our requests are the host's generalized requests, so they mix with its own. The host cannot finish them,
// so while any is open, the Wait and Test calls poll the device too.

#include "host/preload/requests.hpp"

#include <sched.h>

#include "host/common/host_window.hpp"
#include "host/common/runtime.hpp"
#include "host/preload/entry.hpp"

namespace sidewire {
namespace {

// The device and the host each hold a share, as either may be done with it first.
struct Ticket {
    Owner owner;
    MPI_Request handle = MPI_REQUEST_NULL;
    int code = MPI_SUCCESS;
};
using Share = std::shared_ptr<Ticket>;

// A thread that may wait for a request has seen the call that counted it, so both order nothing.
std::atomic<std::int64_t> open_requests{0};        // until the program has let go
std::atomic<std::int64_t> unfinished_requests{0};  // until the device has

bool any(const std::atomic<std::int64_t>& requests) { return requests.load(std::memory_order_relaxed) > 0; }

// A host would give a request's failure to MPI_COMM_WORLD's handler. So the host sees success, while the
// failure goes round it: its owner in `failed`, and its code in the status's tag, which MPI leaves undefined.
constexpr int failed_source = -0x5157;
thread_local std::optional<Ticket> failed;
static_assert(std::is_trivially_destructible_v<decltype(failed)>, "exit handlers may still wait");

int fill_status(int code, MPI_Status* status) {
    status->MPI_SOURCE = code != MPI_SUCCESS ? failed_source : MPI_ANY_SOURCE;
    status->MPI_TAG = code != MPI_SUCCESS ? code : MPI_ANY_TAG;
    status->MPI_ERROR = MPI_SUCCESS;
    PMPI_Status_set_cancelled(status, 0);
    return PMPI_Status_set_elements(status, MPI_BYTE, 0);
}

int report(void* share, MPI_Status* status) {
    const Ticket& ticket = **static_cast<Share*>(share);
    if (ticket.code != MPI_SUCCESS) failed = ticket;
    return fill_status(ticket.code, status);
}

int let_go(void* share) {
    delete static_cast<Share*>(share);
    open_requests.fetch_sub(1, std::memory_order_relaxed);
    return MPI_SUCCESS;
}

int ignore_cancel(void* /*share*/, int /*complete*/) { return MPI_SUCCESS; }

void finish_requests(Device& device) {
    for (const auto& request : device.reap()) {
        const std::unique_ptr<Share> share(static_cast<Share*>(request->host_handle));
        if (!share) continue;
        (*share)->code = request_code(*request);
        PMPI_Grequest_complete((*share)->handle);
        unfinished_requests.fetch_sub(1, std::memory_order_relaxed);
    }
}

// Testing many requests takes long, so the device gets turns in proportion.
void poll(int requests) {
    if (!any(unfinished_requests)) return;
    Device& device = Runtime::get().device();
    for (int turns = requests / 16; device.progress() && turns > 0; --turns) finish_requests(device);
    finish_requests(device);
}

// `test` sets its argument once the wait is over.
template <class Test, class Wait>
int wait_polling(int requests, Test test, Wait wait) {
    while (any(unfinished_requests)) {
        poll(requests);
        int done = 0;
        if (const int code = test(&done); code != MPI_SUCCESS || done != 0) return code;
        if (Runtime::get().device().oversubscribed()) sched_yield();
    }
    return wait();
}

// For a call that has completed at most one request.
int outcome(int host_code) {
    const std::optional<Ticket> ticket = std::exchange(failed, std::nullopt);
    return ticket && host_code == MPI_SUCCESS ? raise_error(ticket->owner, ticket->code) : host_code;
}

// For a call that has filled `*count` statuses if it has completed anything.
int outcome(int host_code, MPI_Status* statuses, const int* count) {
    const std::optional<Ticket> ticket = std::exchange(failed, std::nullopt);
    if (!ticket) return host_code;
    for (int index = 0; statuses != MPI_STATUSES_IGNORE && index < *count; ++index) {
        MPI_Status& status = statuses[index];
        if (status.MPI_SOURCE == failed_source)
            status.MPI_ERROR = status.MPI_TAG;
        else if (host_code == MPI_SUCCESS)
            status.MPI_ERROR = MPI_SUCCESS;
    }
    raise_error(ticket->owner, ticket->code);
    return MPI_ERR_IN_STATUS;
}

// Asking the host would cost as much as the request. It orders nothing, as no call may overlap MPI_Finalize.
std::atomic<bool> self_is_valid{false};

void watch_self() {
    if (!world_is_valid()) return;
    const auto note_end = [](MPI_Comm, int, void*, void*) -> int {
        self_is_valid.store(false, std::memory_order_relaxed);
        return MPI_SUCCESS;
    };
    int key = MPI_KEYVAL_INVALID;
    check_host(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_end, &key, nullptr));
    check_host(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    check_host(PMPI_Comm_free_keyval(&key));
    self_is_valid.store(true, std::memory_order_relaxed);
}

const Hooks hooks(watch_self, [] {});

const auto host_Isend = host_function<decltype(PMPI_Isend)>("PMPI_Isend");

// A send to nobody is the cheapest, but needs a communicator.
MPI_Request finished_request() {
    MPI_Request request = MPI_REQUEST_NULL;
    if (self_is_valid.load(std::memory_order_relaxed)) [[likely]] {
        check_host(host_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request));
        return request;
    }
    const auto succeed = [](void*, MPI_Status* status) { return fill_status(MPI_SUCCESS, status); };
    const auto no_state = [](void*) -> int { return MPI_SUCCESS; };
    check_host(PMPI_Grequest_start(succeed, no_state, ignore_cancel, nullptr, &request));
    check_host(PMPI_Grequest_complete(request));
    return request;
}

}  // namespace

MPI_Request host_request(Request* pending, Owner owner) {
    if (pending == nullptr) return finished_request();
    Device& device = Runtime::get().device();
    const Share ticket = std::make_shared<Ticket>(Ticket{owner});
    const int code = PMPI_Grequest_start(report, let_go, ignore_cancel, new Share(ticket), &ticket->handle);
    if (code == MPI_SUCCESS) {
        open_requests.fetch_add(1, std::memory_order_relaxed);
        unfinished_requests.fetch_add(1, std::memory_order_relaxed);
    }
    device.publish(pending, code == MPI_SUCCESS ? new Share(ticket) : nullptr);
    check_host(code);
    // A program that frees its requests may never wait for one.
    finish_requests(device);
    return ticket->handle;
}

SIDEWIRE_ENTRY(int, Test, MPI_Request* request, int* done, MPI_Status* status) {
    if (!any(open_requests)) return host_Test(request, done, status);
    poll(1);
    return outcome(host_Test(request, done, status));
}

SIDEWIRE_ENTRY(int, Testany, int count, MPI_Request* requests, int* index, int* done, MPI_Status* status) {
    if (!any(open_requests)) return host_Testany(count, requests, index, done, status);
    poll(count);
    return outcome(host_Testany(count, requests, index, done, status));
}

SIDEWIRE_ENTRY(int, Testall, int count, MPI_Request* requests, int* done, MPI_Status* statuses) {
    if (!any(open_requests)) return host_Testall(count, requests, done, statuses);
    poll(count);
    const int code = host_Testall(count, requests, done, statuses);
    if (code == MPI_SUCCESS && *done == 0) failed.reset();  // The request stays, and reports again.
    return outcome(code, statuses, &count);
}

SIDEWIRE_ENTRY(int, Testsome, int count, MPI_Request* requests, int* done, int* indices,
               MPI_Status* statuses) {
    if (!any(open_requests)) return host_Testsome(count, requests, done, indices, statuses);
    poll(count);
    return outcome(host_Testsome(count, requests, done, indices, statuses), statuses, done);
}

SIDEWIRE_ENTRY(int, Wait, MPI_Request* request, MPI_Status* status) {
    const auto wait = [&] { return host_Wait(request, status); };
    const auto test = [&](int* done) { return host_Test(request, done, status); };
    return any(open_requests) ? outcome(wait_polling(1, test, wait)) : wait();
}

SIDEWIRE_ENTRY(int, Waitany, int count, MPI_Request* requests, int* index, MPI_Status* status) {
    const auto wait = [&] { return host_Waitany(count, requests, index, status); };
    const auto test = [&](int* done) { return host_Testany(count, requests, index, done, status); };
    return any(open_requests) ? outcome(wait_polling(count, test, wait)) : wait();
}

SIDEWIRE_ENTRY(int, Waitall, int count, MPI_Request* requests, MPI_Status* statuses) {
    const auto wait = [&] { return host_Waitall(count, requests, statuses); };
    const auto test = [&](int* done) { return host_Testall(count, requests, done, statuses); };
    return any(open_requests) ? outcome(wait_polling(count, test, wait), statuses, &count) : wait();
}

SIDEWIRE_ENTRY(int, Waitsome, int count, MPI_Request* requests, int* finished, int* indices,
               MPI_Status* statuses) {
    const auto wait = [&] { return host_Waitsome(count, requests, finished, indices, statuses); };
    const auto test = [&](int* done) {
        const int code = host_Testsome(count, requests, finished, indices, statuses);
        if (code == MPI_SUCCESS) *done = *finished;
        return code;
    };
    return any(open_requests) ? outcome(wait_polling(count, test, wait), statuses, finished) : wait();
}

namespace {

// These calls leave the request, so its failure is for the call that completes it.
template <class Call>
int look(int requests, Call call) {
    poll(requests);
    const int code = call();
    failed.reset();
    return code;
}

}  // namespace

SIDEWIRE_ENTRY(int, Request_get_status, MPI_Request request, int* done, MPI_Status* status) {
    return look(1, [&] { return host_Request_get_status(request, done, status); });
}

SIDEWIRE_ENTRY(int, Request_get_status_any, int count, MPI_Request* requests, int* index, int* done,
               MPI_Status* status) {
    return look(count, [&] { return host_Request_get_status_any(count, requests, index, done, status); });
}

SIDEWIRE_ENTRY(int, Request_get_status_all, int count, MPI_Request* requests, int* done,
               MPI_Status* statuses) {
    return look(count, [&] { return host_Request_get_status_all(count, requests, done, statuses); });
}

SIDEWIRE_ENTRY(int, Request_get_status_some, int count, MPI_Request* requests, int* done, int* indices,
               MPI_Status* statuses) {
    return look(count,
                [&] { return host_Request_get_status_some(count, requests, done, indices, statuses); });
}

// MPICH's way to wait is to call these two in turn, from any thread or from a hook in its progress loop.
SIDEWIRE_EXTENSION(int, Request_is_complete, MPI_Request request) {
    poll(1);
    return host_Request_is_complete(request);
}

SIDEWIRE_EXTENSION(int, Stream_progress, int stream) {
    poll(1);
    return host_Stream_progress(stream);
}

void poll_requests() { poll(1); }

}  // namespace sidewire
