// The synchronization calls.

#include "host/preload/served_window.hpp"

namespace sidewire {
namespace {

template <class Call, class... Arguments>
[[gnu::always_inline]] inline int synchronize(MPI_Win win, Call call, int (*const& host)(Arguments...),
                                              Arguments... arguments) {
    return on(
        win, [&](ServedWindow& served) { call(served.window); }, [&] { return host(arguments...); });
}

}  // namespace

SIDEWIRE_ENTRY(int, Win_fence, int assertions, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.fence(assertions); };
    return synchronize(win, call, host_Win_fence, assertions, win);
}

SIDEWIRE_ENTRY(int, Win_post, MPI_Group group, int assertions, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.post(group, assertions); };
    return synchronize(win, call, host_Win_post, group, assertions, win);
}

SIDEWIRE_ENTRY(int, Win_start, MPI_Group group, int assertions, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.start(group, assertions); };
    return synchronize(win, call, host_Win_start, group, assertions, win);
}

SIDEWIRE_ENTRY(int, Win_complete, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().complete(); };
    return synchronize(win, call, host_Win_complete, win);
}

SIDEWIRE_ENTRY(int, Win_wait, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().wait(); };
    return synchronize(win, call, host_Win_wait, win);
}

SIDEWIRE_ENTRY(int, Win_test, MPI_Win win, int* done) {
    const auto call = [&](HostWindow& window) {
        int& result = output(done);
        result = window.window().test() ? 1 : 0;
    };
    return synchronize(win, call, host_Win_test, win, done);
}

SIDEWIRE_ENTRY(int, Win_lock, int type, int rank, int assertions, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.lock(type, rank, assertions); };
    return synchronize(win, call, host_Win_lock, type, rank, assertions, win);
}

SIDEWIRE_ENTRY(int, Win_unlock, int rank, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.unlock(rank); };
    return synchronize(win, call, host_Win_unlock, rank, win);
}

SIDEWIRE_ENTRY(int, Win_lock_all, int assertions, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.lock_all(assertions); };
    return synchronize(win, call, host_Win_lock_all, assertions, win);
}

SIDEWIRE_ENTRY(int, Win_unlock_all, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().unlock_all(); };
    return synchronize(win, call, host_Win_unlock_all, win);
}

SIDEWIRE_ENTRY(int, Win_flush, int rank, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.flush(rank, Completion::remote); };
    return synchronize(win, call, host_Win_flush, rank, win);
}

SIDEWIRE_ENTRY(int, Win_flush_local, int rank, MPI_Win win) {
    const auto call = [&](HostWindow& window) { window.flush(rank, Completion::local); };
    return synchronize(win, call, host_Win_flush_local, rank, win);
}

SIDEWIRE_ENTRY(int, Win_flush_all, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().flush_all(Completion::remote); };
    return synchronize(win, call, host_Win_flush_all, win);
}

SIDEWIRE_ENTRY(int, Win_flush_local_all, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().flush_all(Completion::local); };
    return synchronize(win, call, host_Win_flush_local_all, win);
}

SIDEWIRE_ENTRY(int, Win_sync, MPI_Win win) {
    const auto call = [](HostWindow& window) { window.window().sync(); };
    return synchronize(win, call, host_Win_sync, win);
}

}  // namespace sidewire
