// Error handlers of served windows. The handles are the host's, so that they work on its windows too.

#include <cstdio>
#include <map>

#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

using FortranHandler = void(FortranInt* win, FortranInt* code);

struct Handler {
    MPI_Win_errhandler_function* in_c = nullptr;
    FortranHandler* in_fortran = nullptr;
};

// These outlive the destructors that finalize MPI.
auto& handlers = *new std::map<MPI_Errhandler, Handler>;
// MPI has no call that adds a reference to a handler. So ours are counted here, and as many calls of
// MPI_Errhandler_free are kept from the host.
auto& extra_references = *new std::map<MPI_Errhandler, std::int64_t>;

int note_handler(MPI_Errhandler handle, Handler handler) {
    return guarded(MPI_COMM_WORLD, [&] {
        const std::lock_guard guard(properties_mutex);
        handlers[handle] = handler;
    });
}

bool drop_extra_reference(MPI_Errhandler handle) {
    const std::lock_guard guard(properties_mutex);
    const auto found = extra_references.find(handle);
    if (found == extra_references.end()) return false;
    if (--found->second == 0) extra_references.erase(found);
    return true;
}

// A window holds no reference to a predefined handler.
void release(MPI_Errhandler handle) {
    if (handle != MPI_ERRORS_RETURN && !is_fatal(handle)) PMPI_Errhandler_free(&handle);
}

void end_job(int code) {
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    int kind = MPI_ERR_OTHER;
    PMPI_Error_string(code, message.data(), &length);
    PMPI_Error_class(code, &kind);
    std::fprintf(stderr, "%s\n", message.data());
    PMPI_Abort(MPI_COMM_WORLD, kind > 0 && kind < 128 ? kind : EXIT_FAILURE);
}

void call_handler(ServedWindow& served, int code) {
    std::unique_lock guard(properties_mutex);
    MPI_Errhandler handle = served.errhandler;
    const auto found = handlers.find(handle);
    const Handler handler = found != handlers.end() ? found->second : Handler{};
    guard.unlock();

    MPI_Win win = served.handle;
    auto fortran_win = static_cast<FortranInt>(number_of(win));
    if (handler.in_c != nullptr) handler.in_c(&win, &code);
    if (handler.in_fortran != nullptr) handler.in_fortran(&fortran_win, &code);
    if (is_fatal(handle)) end_job(code);
}

// Not every host would print our message.
void call_handler(MPI_Comm comm, int code) {
    MPI_Errhandler handle = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(comm, &handle);
    if (is_fatal(handle)) end_job(code);
    PMPI_Errhandler_free(&handle);
    PMPI_Comm_call_errhandler(comm, code);
}

}  // namespace

int raise_error(Owner owner, int code) {
    if (ServedWindow* served = find_window(owner.win))
        call_handler(*served, code);
    else
        call_handler(owner.comm, code);
    return code;
}

int raise_current_error(MPI_Comm comm) {
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    return raise_error({comm}, error_code(current_error(), text("rank ", rank)));
}

void drop_errhandler(ServedWindow& served) { release(served.errhandler); }

SIDEWIRE_ENTRY(int, Win_create_errhandler, MPI_Win_errhandler_function* function, MPI_Errhandler* handle) {
    const int code = host_Win_create_errhandler(function, handle);
    return code == MPI_SUCCESS ? note_handler(*handle, {.in_c = function}) : code;
}

SIDEWIRE_FORTRAN_ENTRY(win_create_errhandler, FortranHandler* function, FortranInt* handle,
                       FortranInt* result) {
    int code = call_host_fortran("pmpi_win_create_errhandler_", function, handle);
    if (code == MPI_SUCCESS) code = note_handler(errhandler_from_fortran(*handle), {.in_fortran = function});
    return_to_fortran(result, code);
}

SIDEWIRE_ENTRY(int, Win_set_errhandler, MPI_Win win, MPI_Errhandler handle) {
    const auto ours = [&](ServedWindow& served) {
        const bool predefined = handle == MPI_ERRORS_RETURN || is_fatal(handle);
        std::unique_lock guard(properties_mutex);
        if (!predefined && !handlers.contains(handle))
            fail(ErrorClass::arg, "the error handler was not made by MPI_Win_create_errhandler");
        if (!predefined) ++extra_references[handle];
        MPI_Errhandler before = std::exchange(served.errhandler, handle);
        guard.unlock();
        release(before);
    };
    return on(win, ours, [&] { return host_Win_set_errhandler(win, handle); });
}

SIDEWIRE_ENTRY(int, Win_get_errhandler, MPI_Win win, MPI_Errhandler* handle) {
    const auto ours = [&](ServedWindow& served) {
        const std::lock_guard guard(properties_mutex);
        output(handle) = served.errhandler;
        ++extra_references[served.errhandler];
    };
    return on(win, ours, [&] { return host_Win_get_errhandler(win, handle); });
}

SIDEWIRE_ENTRY(int, Win_call_errhandler, MPI_Win win, int code) {
    if (!is_ours(win)) return host_Win_call_errhandler(win, code);
    if (find_window(win) == nullptr) return raise_freed_window();
    raise_error({.win = win}, code);
    return MPI_SUCCESS;
}

SIDEWIRE_ENTRY(int, Errhandler_free, MPI_Errhandler* handle) {
    if (handle == nullptr || !drop_extra_reference(*handle)) return host_Errhandler_free(handle);
    *handle = MPI_ERRHANDLER_NULL;
    return MPI_SUCCESS;
}

// MPICH 4.0 loses the message of a code that was added to a predefined class.
SIDEWIRE_ENTRY(int, Error_string, int code, char* place, int* length) {
    const std::string message = message_of(code);
    if (message.empty() || place == nullptr || length == nullptr)
        return host_Error_string(code, place, length);
    std::copy_n(message.c_str(), message.size() + 1, place);
    *length = static_cast<int>(message.size());
    return MPI_SUCCESS;
}

}  // namespace sidewire
