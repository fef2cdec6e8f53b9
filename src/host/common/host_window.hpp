#pragma once

#include <mpi.h>

#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"
#include "onesided/interface.hpp"

namespace sidewire {

// A buffer, and a place in a window, in the program's terms.
struct Typed {
    const void* base;
    Count count;
    MPI_Datatype type;
};
struct TargetBuffer {
    int rank;
    MPI_Aint disp;
    Count count;
    MPI_Datatype type;
};

// From MPI_WIN_FLAVOR_*.
Flavour flavour_of(int flavor);
// The error code that a finished request ends with.
int request_code(const Request& request) noexcept;

// A window as MPI's calls see it: handles, assertions and MPI_PROC_NULL turned into the device's terms.
// Calls throw, as Window's do; `guarded` turns that into an error code.
class HostWindow {
public:
    // Collective. Empty on all ranks if the window is the host's to make.
    static std::optional<HostWindow> create(MPI_Comm comm, MPI_Info info, WindowSpec spec);
    // Collective. A window that the host's finalize finds open is destroyed without it.
    void close();

    Window& window() { return *window_; }
    MPI_Group group() const { return group_; }
    // The handle whose name error messages give.
    void name_by(MPI_Win handle) { handle_ = handle; }

    template <class Call>
    [[gnu::always_inline]] int guarded(Call call) noexcept {
        try {
            call();
            return MPI_SUCCESS;
        } catch (...) {
            return failure_code();
        }
    }

    // With `wants_request`, a result that is not null is still on its way: see Device::publish.
    Request* put(Typed origin, TargetBuffer target, bool wants_request = false);
    Request* get(Typed result, TargetBuffer target, bool wants_request = false);
    Request* accumulate(Typed origin, TargetBuffer target, MPI_Op op, bool wants_request = false);
    Request* get_accumulate(Typed origin, Typed result, TargetBuffer target, MPI_Op op,
                            bool wants_request = false);
    void fetch_and_op(const void* origin, void* result, MPI_Datatype type, int rank, MPI_Aint disp,
                      MPI_Op op);
    void compare_and_swap(const void* origin, const void* compare, void* result, MPI_Datatype type, int rank,
                          MPI_Aint disp);

    void fence(int assertions);
    void post(MPI_Group origins, int assertions);
    void start(MPI_Group targets, int assertions);
    void lock(int type, int rank, int assertions);
    void lock_all(int assertions);
    void unlock(int rank) {
        if (rank != MPI_PROC_NULL) window_->unlock(rank);
    }
    void flush(int rank, Completion completion) {
        if (rank != MPI_PROC_NULL) window_->flush(rank, completion);
    }
    Window::Memory shared_query(int rank);

private:
    explicit HostWindow(std::unique_ptr<Window> window) : window_(std::move(window)) {}
    [[gnu::cold]] int failure_code() const noexcept;
    std::span<const int> ranks_of(MPI_Group group, std::vector<int>& room) const;

    // Most calls give one type twice, which is then looked up once.
    static Buffer buffer(Typed typed, TargetBuffer target, const Layout& target_layout) {
        return buffer_of(typed.base, typed.count,
                         typed.type == target.type ? target_layout : layout_of(typed.type));
    }

    std::unique_ptr<Window> window_;
    MPI_Group group_ = MPI_GROUP_NULL;
    MPI_Win handle_ = MPI_WIN_NULL;
    std::uint64_t serial_ = 0;
    // Room for ranks_of. One thread may post while another starts.
    std::vector<int> origins_;
    std::vector<int> targets_;
};

[[gnu::always_inline]] inline Request* HostWindow::put(Typed origin, TargetBuffer target,
                                                       bool wants_request) {
    const Layout& layout = layout_of(target.type);
    return window_->access<Verb::put>(target.rank, target.disp,
                                      {Verb::put, Op::replace, buffer(origin, target, layout),
                                       Operation::nothing(), buffer_of(nullptr, target.count, layout)},
                                      wants_request);
}

[[gnu::always_inline]] inline Request* HostWindow::get(Typed result, TargetBuffer target,
                                                       bool wants_request) {
    const Layout& layout = layout_of(target.type);
    return window_->access<Verb::get>(
        target.rank, target.disp,
        {Verb::get, Op::no_op, Operation::nothing(), buffer(result, target, layout),
         buffer_of(nullptr, target.count, layout)},
        wants_request);
}

[[gnu::always_inline]] inline Request* HostWindow::accumulate(Typed origin, TargetBuffer target, MPI_Op op,
                                                              bool wants_request) {
    const Layout& layout = layout_of(target.type);
    return window_->access<Verb::accumulate>(target.rank, target.disp,
                                             {Verb::accumulate, op_of(op), buffer(origin, target, layout),
                                              Operation::nothing(), buffer_of(nullptr, target.count, layout)},
                                             wants_request);
}

// With MPI_NO_OP, the standard says to ignore the origin, whose datatype may then be null.
[[gnu::always_inline]] inline Request* HostWindow::get_accumulate(Typed origin, Typed result,
                                                                  TargetBuffer target, MPI_Op host_op,
                                                                  bool wants_request) {
    const Layout& layout = layout_of(target.type);
    const Op op = op_of(host_op);
    return window_->access<Verb::get_accumulate>(
        target.rank, target.disp,
        {Verb::get_accumulate, op, op == Op::no_op ? Operation::nothing() : buffer(origin, target, layout),
         buffer(result, target, layout), buffer_of(nullptr, target.count, layout)},
        wants_request);
}

[[gnu::always_inline]] inline void HostWindow::fetch_and_op(const void* origin, void* result,
                                                            MPI_Datatype type, int rank, MPI_Aint disp,
                                                            MPI_Op op) {
    if (const Layout& layout = layout_of(type); layout.size() != layout.grain()) [[unlikely]]
        check_fetched_type(layout);
    get_accumulate({origin, 1, type}, {result, 1, type}, {rank, disp, 1, type}, op);
}

[[gnu::always_inline]] inline void HostWindow::compare_and_swap(const void* origin, const void* compare,
                                                                void* result, MPI_Datatype type, int rank,
                                                                MPI_Aint disp) {
    const Layout& layout = layout_to_swap(type);
    window_->access<Verb::compare_and_swap>(
        rank, disp,
        {Verb::compare_and_swap, Op::replace, buffer_of(origin, 1, layout), buffer_of(result, 1, layout),
         buffer_of(nullptr, 1, layout), static_cast<const std::byte*>(compare)});
}

}  // namespace sidewire
