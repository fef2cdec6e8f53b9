// A window's table of functions. Open MPI has checked the handles and dropped operations on MPI_PROC_NULL.

#include <cstdio>

#include "host/common/hints.hpp"
#include "host/common/host_window.hpp"
#include "host/common/runtime.hpp"
#include "host/common/strided.hpp"
#include "host/openmpi/glue.h"
#include "ompi/mca/osc/osc.h"

namespace sidewire {
namespace {

struct Module : ompi_osc_base_module_t {
    HostWindow host_window;
};

ompi_osc_base_module_t* table_of(MPI_Win win) {
    return *reinterpret_cast<ompi_osc_base_module_t**>(reinterpret_cast<char*>(win) + sidewire_module_offset);
}

Module& module_of(MPI_Win win) { return *static_cast<Module*>(table_of(win)); }

// Open MPI's fatal handler sends its message through the launcher, which may lose it as the job ends.
[[gnu::cold]] int announce_if_fatal(MPI_Win win, int code) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Win_get_errhandler(win, &handler);
    if (handler == MPI_ERRORS_ARE_FATAL) std::fprintf(stderr, "%s\n", message_of(code).c_str());
    PMPI_Errhandler_free(&handler);
    return code;
}

template <class Call>
[[gnu::always_inline]] inline int on(MPI_Win win, Call call) {
    HostWindow& window = module_of(win).host_window;
    const int code = window.guarded([&]() __attribute__((always_inline)) { call(window); });
    return code == MPI_SUCCESS ? code : announce_if_fatal(win, code);
}

template <class Call>
[[gnu::always_inline]] inline int requested(MPI_Win win, MPI_Request* handle, Call call) {
    return on(win, [&](HostWindow& window) {
        Request* request = call(window);
        *handle = request != nullptr ? sidewire_new_request(win) : sidewire_finished_request();
        if (request != nullptr) Runtime::get().device().publish(request, *handle);
    });
}

int put(const void* origin, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
        MPI_Datatype target_type, MPI_Win win) {
    return on(win, [&](HostWindow& w) {
        w.put({origin, count, type}, {rank, disp, target_count, target_type});
    });
}

int get(void* result, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
        MPI_Datatype target_type, MPI_Win win) {
    return on(win, [&](HostWindow& w) {
        w.get({result, count, type}, {rank, disp, target_count, target_type});
    });
}

int accumulate(const void* origin, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
               MPI_Datatype target_type, MPI_Op op, MPI_Win win) {
    return on(win, [&](HostWindow& w) {
        w.accumulate({origin, count, type}, {rank, disp, target_count, target_type}, op);
    });
}

int get_accumulate(const void* origin, int count, MPI_Datatype type, void* result, int result_count,
                   MPI_Datatype result_type, int rank, ptrdiff_t disp, int target_count,
                   MPI_Datatype target_type, MPI_Op op, MPI_Win win) {
    return on(win, [&](HostWindow& w) {
        w.get_accumulate({origin, count, type}, {result, result_count, result_type},
                         {rank, disp, target_count, target_type}, op);
    });
}

int rget(void* result, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
         MPI_Datatype target_type, MPI_Win win, MPI_Request* request) {
    return requested(win, request, [&](HostWindow& w) {
        return w.get({result, count, type}, {rank, disp, target_count, target_type}, true);
    });
}

int rput(const void* origin, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
         MPI_Datatype target_type, MPI_Win win, MPI_Request* request) {
    return requested(win, request, [&](HostWindow& w) {
        return w.put({origin, count, type}, {rank, disp, target_count, target_type}, true);
    });
}

int raccumulate(const void* origin, int count, MPI_Datatype type, int rank, ptrdiff_t disp, int target_count,
                MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request) {
    return requested(win, request, [&](HostWindow& w) {
        return w.accumulate({origin, count, type}, {rank, disp, target_count, target_type}, op, true);
    });
}

int rget_accumulate(const void* origin, int count, MPI_Datatype type, void* result, int result_count,
                    MPI_Datatype result_type, int rank, ptrdiff_t disp, int target_count,
                    MPI_Datatype target_type, MPI_Op op, MPI_Win win, MPI_Request* request) {
    return requested(win, request, [&](HostWindow& w) {
        return w.get_accumulate({origin, count, type}, {result, result_count, result_type},
                                {rank, disp, target_count, target_type}, op, true);
    });
}

int fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank, ptrdiff_t disp, MPI_Op op,
                 MPI_Win win) {
    return on(win, [&](HostWindow& w) { w.fetch_and_op(origin, result, type, rank, disp, op); });
}

int compare_and_swap(const void* origin, const void* compare, void* result, MPI_Datatype type, int rank,
                     ptrdiff_t disp, MPI_Win win) {
    return on(win, [&](HostWindow& w) { w.compare_and_swap(origin, compare, result, type, rank, disp); });
}

int shared_query(MPI_Win win, int rank, size_t* size, int* disp_unit, void* base) {
    return on(win, [&](HostWindow& w) {
        const Window::Memory memory = w.shared_query(rank);
        *size = memory.size;
        *disp_unit = static_cast<int>(memory.disp_unit);
        *static_cast<void**>(base) = memory.base;
    });
}

// Open MPI frees the windows that the program left, after finalizing has begun and all ranks are done.
int free_window(MPI_Win win) {
    int finalized = 0;
    PMPI_Finalized(&finalized);
    const int code = finalized != 0 ? MPI_SUCCESS : on(win, [](HostWindow& w) { w.close(); });
    sidewire_leave_info(win, code == MPI_SUCCESS);
    if (code == MPI_SUCCESS) delete &module_of(win);
    return code;
}

template <Completion completion>
int flush(int rank, MPI_Win win) {
    return on(win, [&](HostWindow& w) { w.flush(rank, completion); });
}

template <Completion completion>
int flush_all(MPI_Win win) {
    return on(win, [](HostWindow& w) { w.window().flush_all(completion); });
}

constexpr ompi_osc_base_module_t functions{
    .osc_win_shared_query = shared_query,
    .osc_win_attach =
        [](MPI_Win win, void* base, size_t size) {
            return on(win, [&](HostWindow& w) { w.window().attach(base, static_cast<Bytes>(size)); });
        },
    .osc_win_detach =
        [](MPI_Win win, const void* base) {
            return on(win, [&](HostWindow& w) { w.window().detach(base); });
        },
    .osc_free = free_window,
    .osc_put = put,
    .osc_get = get,
    .osc_accumulate = accumulate,
    .osc_compare_and_swap = compare_and_swap,
    .osc_fetch_and_op = fetch_and_op,
    .osc_get_accumulate = get_accumulate,
    .osc_rput = rput,
    .osc_rget = rget,
    .osc_raccumulate = raccumulate,
    .osc_rget_accumulate = rget_accumulate,
    .osc_fence = [](int assertions,
                    MPI_Win win) { return on(win, [&](HostWindow& w) { w.fence(assertions); }); },
    .osc_start = [](MPI_Group group, int assertions,
                    MPI_Win win) { return on(win, [&](HostWindow& w) { w.start(group, assertions); }); },
    .osc_complete = [](MPI_Win win) { return on(win, [](HostWindow& w) { w.window().complete(); }); },
    .osc_post = [](MPI_Group group, int assertions,
                   MPI_Win win) { return on(win, [&](HostWindow& w) { w.post(group, assertions); }); },
    .osc_wait = [](MPI_Win win) { return on(win, [](HostWindow& w) { w.window().wait(); }); },
    .osc_test = [](MPI_Win win,
                   int* done) { return on(win, [&](HostWindow& w) { *done = w.window().test() ? 1 : 0; }); },
    .osc_lock = [](int type, int rank, int assertions,
                   MPI_Win win) { return on(win, [&](HostWindow& w) { w.lock(type, rank, assertions); }); },
    .osc_unlock = [](int rank, MPI_Win win) { return on(win, [&](HostWindow& w) { w.unlock(rank); }); },
    .osc_lock_all = [](int assertions,
                       MPI_Win win) { return on(win, [&](HostWindow& w) { w.lock_all(assertions); }); },
    .osc_unlock_all = [](MPI_Win win) { return on(win, [](HostWindow& w) { w.window().unlock_all(); }); },
    .osc_sync = [](MPI_Win win) { return on(win, [](HostWindow& w) { w.window().sync(); }); },
    .osc_flush = flush<Completion::remote>,
    .osc_flush_all = flush_all<Completion::remote>,
    .osc_flush_local = flush<Completion::local>,
    .osc_flush_local_all = flush_all<Completion::local>,
};

void report_hints(MPI_Win win, const HintValues& values) {
    static std::mutex mutex;
    static HintValues& last_values = *new HintValues;  // outlives the destructors that use MPI
    static opal_info_t* last_info = nullptr;
    const std::lock_guard guard(mutex);
    if (values != last_values) {
        std::array<const char*, window_hints.size()> texts{};
        std::transform(values.begin(), values.end(), texts.begin(),
                       [](const std::string& value) { return value.c_str(); });
        if (last_info != nullptr) sidewire_drop_info(last_info);
        last_info = sidewire_new_info(texts.data());
        last_values = values;
    }
    sidewire_give_info(win, last_info);
}

}  // namespace
}  // namespace sidewire

using namespace sidewire;

int sidewire_create_module(MPI_Win win, MPI_Comm comm, MPI_Info info, int flavor, void** base, size_t size,
                           int disp_unit, ompi_osc_base_module_t** module) try {
    WindowSpec spec{flavour_of(flavor), nullptr, static_cast<Bytes>(size), disp_unit};
    if (spec.flavour == Flavour::create) spec.base = *base;
    std::optional<HostWindow> window = HostWindow::create(comm, info, spec);
    if (!window) return MPI_SUCCESS;
    window->name_by(win);
    report_hints(win, hints_in_use(info, window->window()));
    if (spec.flavour != Flavour::dynamic) *base = window->window().base();
    *module = new Module{functions, std::move(*window)};
    return MPI_SUCCESS;
} catch (...) {
    // Open MPI passes on neither the code nor its message.
    const Error error = current_error();
    std::fprintf(stderr, "sidewire: cannot make a window: %s\n", error.what());
    return host_class(error.kind());
}

int sidewire_strided_1(const sidewire_call_* call, MPI_Win win) {
    if (win == nullptr || win == MPI_WIN_NULL || table_of(win)->osc_put != put) return SIDEWIRE_NOT_SERVED_;
    const int code = on(win, [&](HostWindow& w) { run_strided(w.window(), *call); });
    if (code != MPI_SUCCESS) PMPI_Win_call_errhandler(win, code);
    return code;
}

int sidewire_progress() {
    Runtime* runtime = Runtime::if_started();
    if (runtime == nullptr || !runtime->device().serving()) return 0;
    const bool moved = runtime->device().progress();
    for (const auto& request : runtime->device().reap())
        if (request->host_handle != nullptr)
            sidewire_finish_request(static_cast<MPI_Request>(request->host_handle), request_code(*request));
    return moved ? 1 : 0;
}
