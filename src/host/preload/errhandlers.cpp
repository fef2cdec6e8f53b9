// Error handlers of served windows. The handles are the host's, so that they work on its windows too.

#include <unistd.h>

#include <cstdio>
#include <functional>
#include <map>

#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

using FortranHandler = void(FortranInt* win, FortranInt* code);

struct Handler {
    // Calls the program's function in the way of its language.
    std::function<void(MPI_Win, int)> call;
    // As it was given to MPI_Win_create_errhandler, whose caller may yet say that it is not C.
    MPI_Win_errhandler_function* function = nullptr;
};

// These outlive the destructors that finalize MPI.
auto& handlers = *new std::map<MPI_Errhandler, Handler>;
// MPI has no call that adds a reference to a handler. So ours are counted here, and as many calls of
// MPI_Errhandler_free are kept from the host.
auto& extra_references = *new std::map<MPI_Errhandler, std::int64_t>;

int note_handler(MPI_Errhandler handle, Handler handler) {
    return guarded(MPI_COMM_WORLD, [&] {
        const std::lock_guard guard(properties_mutex);
        handlers[handle] = std::move(handler);
    });
}

bool drop_extra_reference(MPI_Errhandler handle) {
    const std::lock_guard guard(properties_mutex);
    const auto found = extra_references.find(handle);
    if (found == extra_references.end()) return false;
    if (--found->second == 0) extra_references.erase(found);
    return true;
}

bool is_predefined(MPI_Errhandler handle) {
    return handle == MPI_ERRORS_RETURN || is_fatal(handle) || throws_exceptions(handle);
}

// A window holds no reference to a predefined handler.
void release(MPI_Errhandler handle) {
    if (!is_predefined(handle)) PMPI_Errhandler_free(&handle);
}

bool is_valid(MPI_Comm comm) { return (comm != MPI_COMM_WORLD && comm != MPI_COMM_SELF) || world_is_valid(); }

void end_job(int code) {
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    int kind = MPI_ERR_OTHER;
    PMPI_Error_string(code, message.data(), &length);
    PMPI_Error_class(code, &kind);
    std::fprintf(stderr, "%s\n", message.data());
    const int status = kind > 0 && kind < 128 ? kind : EXIT_FAILURE;
    if (world_is_valid()) PMPI_Abort(MPI_COMM_WORLD, status);
    std::fflush(nullptr);
    std::_Exit(status);
}

void call_handler(ServedWindow& served, int code) {
    std::unique_lock guard(properties_mutex);
    MPI_Errhandler handle = served.errhandler;
    const auto found = handlers.find(handle);
    const Handler handler = found != handlers.end() ? found->second : Handler{};
    guard.unlock();

    if (handler.call) handler.call(served.handle, code);
    if (throws_exceptions(handle)) throw_exception(served.handle, code);
    if (is_fatal(handle)) end_job(code);
}

// Not every host would print our message.
void call_handler(MPI_Comm comm, int code) {
    if (!is_valid(comm)) return end_job(code);  // as the initial error handler does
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
    const bool has_rank = is_valid(comm) && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS;
    const std::string where = has_rank ? text("rank ", rank) : text("process ", getpid());
    return raise_error({comm}, error_code(current_error(), where));
}

void drop_errhandler(ServedWindow& served) { release(served.errhandler); }

SIDEWIRE_ENTRY(int, Win_create_errhandler, MPI_Win_errhandler_function* function, MPI_Errhandler* handle) {
    const int code = host_Win_create_errhandler(function, handle);
    const auto call = [function](MPI_Win win, int error) { function(&win, &error); };
    return code == MPI_SUCCESS ? note_handler(*handle, {call, function}) : code;
}

// The host calls the destructor, as it hears of the last reference only once no served window has one.
SIDEWIRE_EXTENSION(int, Win_create_errhandler_x, void (*function)(MPI_Win, int, void*), void* destructor,
                   void* state, MPI_Errhandler* handle) {
    const int code = host_Win_create_errhandler_x(function, destructor, state, handle);
    const auto call = [function, state](MPI_Win win, int error) { function(win, error, state); };
    return code == MPI_SUCCESS ? note_handler(*handle, {call}) : code;
}

SIDEWIRE_INTERNAL(void, MPII_Errhandler_set_cxx, MPI_Errhandler handle,
                  void (*proxy)(int kind, MPI_Win*, int*, MPI_Win_errhandler_function*)) {
    constexpr int window_kind = 2;
    host_MPII_Errhandler_set_cxx(handle, proxy);
    const std::lock_guard guard(properties_mutex);
    const auto found = handlers.find(handle);
    if (found == handlers.end()) return;
    found->second.call = [proxy, function = found->second.function](MPI_Win win, int error) {
        proxy(window_kind, &win, &error, function);
    };
}

SIDEWIRE_INTERNAL(MPI_Errhandler, ompi_cxx_errhandler_create_win, void* function) {
    using Proxy = void(MPI_Win*, int*, const char* message, void* function);
    const auto call = [function](MPI_Win win, int error) {
        host_function<Proxy>("ompi_mpi_cxx_win_errhandler_invoke")(&win, &error, "a window's call", function);
    };
    MPI_Errhandler handle = host_ompi_cxx_errhandler_create_win(function);
    note_handler(handle, {call});
    return handle;
}

SIDEWIRE_FORTRAN_ENTRY(win_create_errhandler, FortranHandler* function, FortranInt* handle,
                       FortranInt* result) {
    int code = call_host_fortran("pmpi_win_create_errhandler_", function, handle);
    const auto call = [function](MPI_Win win, FortranInt error) {
        auto number = static_cast<FortranInt>(number_of(win));
        function(&number, &error);
    };
    if (code == MPI_SUCCESS) code = note_handler(errhandler_from_fortran(*handle), {call});
    return_to_fortran(result, code);
}

SIDEWIRE_ENTRY(int, Win_set_errhandler, MPI_Win win, MPI_Errhandler handle) {
    const auto ours = [&](ServedWindow& served) {
        const bool predefined = is_predefined(handle);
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
