// The communication calls, with the checks that a host makes before its device sees a call.

#include "host/common/strided.hpp"
#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

// MPI_BOTTOM is null, but goes with a type that holds addresses.
void check_buffer(Typed buffer) {
    check_count(buffer.count);
    if (buffer.base != nullptr || buffer.count == 0) return;
    const Layout& layout = layout_of(buffer.type);
    if (layout.size() > 0 && layout.true_lower() == 0) fail(ErrorClass::buffer, "a buffer is null");
}

[[gnu::noinline]] bool check_slowly(HostWindow& window, Typed first, Typed second, TargetBuffer target) {
    check_count(first.count);
    check_count(second.count);
    check_count(target.count);
    if (target.rank == MPI_PROC_NULL) return false;
    check_buffer(first);
    check_buffer(second);
    if (target.disp < 0 && window.window().spec().flavour != Flavour::dynamic)
        fail(ErrorClass::disp, "a displacement cannot be ", target.disp);
    return true;
}

// False if there is nothing to do. MPI_PROC_NULL is negative in every ABI.
[[gnu::always_inline]] inline bool check(HostWindow& window, Typed first, Typed second, TargetBuffer target) {
    const bool usual = (first.count | second.count | target.count | target.disp | target.rank) >= 0 &&
                       first.base != nullptr && second.base != nullptr;
    if (usual) [[likely]]
        return true;
    return check_slowly(window, first, second, target);
}

[[gnu::always_inline]] inline Request* put(HostWindow& window, Typed origin, TargetBuffer target,
                                           bool requested) {
    return check(window, origin, origin, target) ? window.put(origin, target, requested) : nullptr;
}

[[gnu::always_inline]] inline Request* get(HostWindow& window, Typed result, TargetBuffer target,
                                           bool requested) {
    return check(window, result, result, target) ? window.get(result, target, requested) : nullptr;
}

[[gnu::always_inline]] inline Request* accumulate(HostWindow& window, Typed origin, TargetBuffer target,
                                                  MPI_Op op, bool requested) {
    return check(window, origin, origin, target) ? window.accumulate(origin, target, op, requested) : nullptr;
}

[[gnu::always_inline]] inline Request* get_accumulate(HostWindow& window, Typed origin, Typed result,
                                                      TargetBuffer target, MPI_Op op, bool requested) {
    if (!check(window, op == MPI_NO_OP ? result : origin, result, target)) return nullptr;
    return window.get_accumulate(origin, result, target, op, requested);
}

template <class Call, class... Arguments>
[[gnu::always_inline]] inline int access(MPI_Win win, Call call, int (*const& host)(Arguments...),
                                         Arguments... arguments) {
    return on(
        win, [&](ServedWindow & served) __attribute__((always_inline)) { call(served.window, false); },
        [&] { return host(arguments...); });
}

template <class Call, class... Arguments>
[[gnu::always_inline]] inline int request_access(MPI_Win win, MPI_Request* request, Call call,
                                                 int (*const& host)(Arguments...), Arguments... arguments) {
    const auto ours = [&](ServedWindow& served) {
        output(request) = MPI_REQUEST_NULL;
        *request = host_request(call(served.window, true), {.win = win});
    };
    return on(win, ours, [&] { return host(arguments...); });
}

}  // namespace

// A call and its request form, from their parameters, the names of those, and what they do.
#define SIDEWIRE_ACCESS(Name, RequestName, parameters, names, function, ...)                              \
    SIDEWIRE_ENTRY(int, Name, SIDEWIRE_LIST parameters, MPI_Win win) {                                    \
        const auto call = [&](HostWindow & window, bool requested) __attribute__((always_inline)) {       \
            return function(window, __VA_ARGS__, requested);                                              \
        };                                                                                                \
        return access(win, call, host_##Name, SIDEWIRE_LIST names, win);                                  \
    }                                                                                                     \
    SIDEWIRE_ENTRY(int, RequestName, SIDEWIRE_LIST parameters, MPI_Win win, MPI_Request* request) {       \
        const auto call = [&](HostWindow& window, bool requested) {                                       \
            return function(window, __VA_ARGS__, requested);                                              \
        };                                                                                                \
        return request_access(win, request, call, host_##RequestName, SIDEWIRE_LIST names, win, request); \
    }

#define SIDEWIRE_ORIGIN origin, origin_count, origin_type
#define SIDEWIRE_RESULT result, result_count, result_type
#define SIDEWIRE_TARGET rank, disp, target_count, target_type
#define SIDEWIRE_ORIGIN_OF(Size) const void *origin, Size origin_count, MPI_Datatype origin_type
#define SIDEWIRE_RESULT_OF(Size) void *result, Size result_count, MPI_Datatype result_type
#define SIDEWIRE_TARGET_OF(Size) int rank, MPI_Aint disp, Size target_count, MPI_Datatype target_type

#define SIDEWIRE_ACCESS_CALLS(suffix, Size)                                                          \
    SIDEWIRE_ACCESS(Put##suffix, Rput##suffix, (SIDEWIRE_ORIGIN_OF(Size), SIDEWIRE_TARGET_OF(Size)), \
                    (SIDEWIRE_ORIGIN, SIDEWIRE_TARGET), put, {SIDEWIRE_ORIGIN}, {SIDEWIRE_TARGET})   \
    SIDEWIRE_ACCESS(Get##suffix, Rget##suffix, (SIDEWIRE_RESULT_OF(Size), SIDEWIRE_TARGET_OF(Size)), \
                    (SIDEWIRE_RESULT, SIDEWIRE_TARGET), get, {SIDEWIRE_RESULT}, {SIDEWIRE_TARGET})   \
    SIDEWIRE_ACCESS(Accumulate##suffix, Raccumulate##suffix,                                         \
                    (SIDEWIRE_ORIGIN_OF(Size), SIDEWIRE_TARGET_OF(Size), MPI_Op op),                 \
                    (SIDEWIRE_ORIGIN, SIDEWIRE_TARGET, op), accumulate, {SIDEWIRE_ORIGIN},           \
                    {SIDEWIRE_TARGET}, op)                                                           \
    SIDEWIRE_ACCESS(                                                                                 \
        Get_accumulate##suffix, Rget_accumulate##suffix,                                             \
        (SIDEWIRE_ORIGIN_OF(Size), SIDEWIRE_RESULT_OF(Size), SIDEWIRE_TARGET_OF(Size), MPI_Op op),   \
        (SIDEWIRE_ORIGIN, SIDEWIRE_RESULT, SIDEWIRE_TARGET, op), get_accumulate, {SIDEWIRE_ORIGIN},  \
        {SIDEWIRE_RESULT}, {SIDEWIRE_TARGET}, op)
SIDEWIRE_ACCESS_CALLS(, int)
SIDEWIRE_ACCESS_CALLS(_c, MPI_Count)

SIDEWIRE_ENTRY(int, Fetch_and_op, const void* origin, void* result, MPI_Datatype type, int rank,
               MPI_Aint disp, MPI_Op op, MPI_Win win) {
    const auto call = [&](HostWindow & window, bool /*requested*/) __attribute__((always_inline)) {
        if (check(window, {op == MPI_NO_OP ? result : origin, 1, type}, {result, 1, type},
                  {rank, disp, 1, type}))
            window.fetch_and_op(origin, result, type, rank, disp, op);
    };
    return access(win, call, host_Fetch_and_op, origin, result, type, rank, disp, op, win);
}

SIDEWIRE_ENTRY(int, Compare_and_swap, const void* origin, const void* compare, void* result,
               MPI_Datatype type, int rank, MPI_Aint disp, MPI_Win win) {
    const auto call = [&](HostWindow & window, bool /*requested*/) __attribute__((always_inline)) {
        if (check(window, {compare != nullptr ? origin : nullptr, 1, type}, {result, 1, type},
                  {rank, disp, 1, type}))
            window.compare_and_swap(origin, compare, result, type, rank, disp);
    };
    return access(win, call, host_Compare_and_swap, origin, compare, result, type, rank, disp, win);
}

}  // namespace sidewire

int sidewire_strided_1(const sidewire_call_* call, MPI_Win win) {
    using namespace sidewire;
    return on(
        win, [&](ServedWindow& served) { run_strided(served.window.window(), *call); },
        [] { return int{SIDEWIRE_NOT_SERVED_}; });
}
