#include "host/common/host_window.hpp"

#include <numeric>

#include "base/interface.hpp"
#include "host/common/collectives.hpp"
#include "host/common/hints.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

void check_assertions(int given, int allowed) {
    if ((given & ~allowed) != 0)
        fail(ErrorClass::assertion, "this call does not take the assertion ", given & ~allowed);
}

// The exception that is being handled, in the window's terms.
Error current_error_in(const Team& team) {
    try {
        throw;
    } catch (const NeighbourDied& death) {
        for (const int rank : team.neighbours())
            if (team.peer(rank).id == death.process)
                return {death.kind(), text("rank ", rank, " is lost: its process has ended")};
        return current_error();
    } catch (...) {
        return current_error();
    }
}

bool is_checked(int assertions) { return (assertions & MPI_MODE_NOCHECK) == 0; }

}  // namespace

Flavour flavour_of(int flavor) {
    if (flavor == MPI_WIN_FLAVOR_CREATE) return Flavour::create;
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) return Flavour::allocate;
    return flavor == MPI_WIN_FLAVOR_SHARED ? Flavour::shared : Flavour::dynamic;
}

int request_code(const Request& request) noexcept {
    return request.error ? error_code(*request.error, "a request") : MPI_SUCCESS;
}

std::optional<HostWindow> HostWindow::create(MPI_Comm comm, MPI_Info info, WindowSpec spec) {
    static std::atomic<std::uint64_t> windows_made{0};
    const auto team = Runtime::team_of(comm);
    if (!team) {
        count(Counter::windows_to_host);
        return std::nullopt;
    }
    if (spec.flavour == Flavour::allocate || spec.flavour == Flavour::shared) apply_hints(info, spec);
    TeamBootstrap bootstrap(comm, *team);
    std::string declined;
    auto window = Window::create(Runtime::get().engine(), team, bootstrap, spec, declined);
    if (!window) {
        Runtime::note_hand_over("a window is", declined, bootstrap.rank() == 0);
        return std::nullopt;
    }
    HostWindow made(std::move(window));
    check_host(PMPI_Comm_group(comm, &made.group_));
    made.serial_ = ++windows_made;
    return made;
}

void HostWindow::close() {
    window_->close();
    check_host(PMPI_Group_free(&group_));
}

int HostWindow::failure_code() const noexcept {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    if (handle_ != MPI_WIN_NULL) PMPI_Win_get_name(handle_, name.data(), &length);
    const std::string which = length > 0 ? text('"', name.data(), '"') : text(serial_);
    return error_code(current_error_in(window_->team()),
                      text("rank ", window_->team().rank(), ", window ", which));
}

std::span<const int> HostWindow::ranks_of(MPI_Group group, std::vector<int>& room) const {
    if (group == MPI_GROUP_NULL) fail(ErrorClass::group, "the group is null");
    int size = 0;
    check_host(PMPI_Group_size(group, &size));
    if (size == 0) return {};
    room.resize(std::size_t{2} * size);
    const std::span places = std::span(room).first(size);
    const std::span ranks = std::span(room).last(size);
    std::iota(places.begin(), places.end(), 0);
    check_host(PMPI_Group_translate_ranks(group, size, places.data(), group_, ranks.data()));
    if (std::count(ranks.begin(), ranks.end(), MPI_UNDEFINED) > 0)
        fail(ErrorClass::group, "the group has a process that the window does not");
    return ranks;
}

void HostWindow::fence(int assertions) {
    check_assertions(assertions, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED);
    window_->fence((assertions & MPI_MODE_NOSUCCEED) == 0);
}

void HostWindow::post(MPI_Group origins, int assertions) {
    check_assertions(assertions, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    window_->post(ranks_of(origins, origins_), is_checked(assertions));
}

void HostWindow::start(MPI_Group targets, int assertions) {
    check_assertions(assertions, MPI_MODE_NOCHECK);
    window_->start(ranks_of(targets, targets_), is_checked(assertions));
}

void HostWindow::lock(int type, int rank, int assertions) {
    if (type != MPI_LOCK_SHARED && type != MPI_LOCK_EXCLUSIVE)
        fail(ErrorClass::locktype, type, " is not a lock type");
    check_assertions(assertions, MPI_MODE_NOCHECK);
    if (rank == MPI_PROC_NULL) return;
    window_->lock(rank, type == MPI_LOCK_SHARED ? LockMode::shared : LockMode::exclusive,
                  is_checked(assertions));
}

void HostWindow::lock_all(int assertions) {
    check_assertions(assertions, MPI_MODE_NOCHECK);
    window_->lock_all(is_checked(assertions));
}

// MPI_PROC_NULL stands for the first rank that has any memory, even if that is not mapped here.
Window::Memory HostWindow::shared_query(int rank) {
    if (window_->spec().flavour == Flavour::dynamic)
        fail(ErrorClass::rma_flavor, "a dynamic window has no memory to query");
    if (rank != MPI_PROC_NULL) return window_->memory_of(rank);
    for (int first = 0; first < window_->team().size(); ++first)
        if (window_->size_of(first) > 0) return window_->memory_of(first);
    return {nullptr, 0, window_->memory_of(0).disp_unit};
}

}  // namespace sidewire
