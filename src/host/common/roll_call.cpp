#include "host/common/roll_call.hpp"

#include "host/common/errors.hpp"
#include "host/common/patience.hpp"
#include "host/common/runtime.hpp"

#ifdef OPEN_MPI

extern "C" bool ompi_mpi_param_check;

namespace sidewire {
namespace {

// Open MPI keeps negative tags for itself, and MPI_ANY_TAG matches none of them. It does not use this one.
constexpr int hidden_tag = -5;

template <class Post>
MPI_Request with_hidden_tag(Post post) {
    static constinit std::mutex mutex;
    const std::lock_guard guard(mutex);
    MPI_Request request = MPI_REQUEST_NULL;
    const bool checks = std::exchange(ompi_mpi_param_check, false);
    const int code = post(&request);
    ompi_mpi_param_check = checks;
    check_host(code);
    return request;
}

// A two-phase commit on a binary tree. A rank may give up until it has voted yes, and votes yes only to a
// parent that it has heard from. So the answer is the same everywhere, even if patience runs out on a rank
// that is slow.
class RollCall {
public:
    RollCall(MPI_Comm comm, Duration slack) : comm_(comm), own_(comm), patience_(own_.size(), slack) {
        for (int child = 2 * own_.rank() + 1; child < own_.size() && children_.size() < 2; ++child)
            children_.push_back(child);
    }

    bool hold() {
        const int parent = (own_.rank() - 1) / 2;
        const bool is_root = own_.rank() == 0;
        for (const int child : children_) tell(child, true);
        const bool has_parent = !is_root && hear(parent, &patience_);
        bool all = is_root || has_parent;
        for (const int child : children_) all = all && hear(child, &patience_);
        if (!is_root) tell(parent, all);
        if (!is_root && all) all = hear(parent, nullptr);
        for (const int child : children_) tell(child, all);
        if (!all)
            Runtime::note_hand_over(subject_of(comm_), "some ranks lack Sidewire, or have it off",
                                    !has_parent);
        return all;
    }

private:
    void tell(int rank, bool yes) {
        static constexpr char words[] = {0, 1};
        MPI_Request request = with_hidden_tag([&](MPI_Request* made) {
            return PMPI_Isend(&words[yes ? 1 : 0], 1, MPI_CHAR, rank, hidden_tag, comm_, made);
        });
        check_host(PMPI_Request_free(&request));
    }

    bool hear(int rank, Patience* patience) {
        char word = 0;
        MPI_Request request = with_hidden_tag(
            [&](MPI_Request* made) { return PMPI_Irecv(&word, 1, MPI_CHAR, rank, hidden_tag, comm_, made); });
        int done = 0;
        do check_host(PMPI_Test(&request, &done, MPI_STATUS_IGNORE));
        while (done == 0 && (patience == nullptr || !patience->is_spent()));
        if (done == 0) check_host(PMPI_Cancel(&request));
        check_host(PMPI_Wait(&request, MPI_STATUS_IGNORE));
        return word != 0;
    }

    MPI_Comm comm_;
    HostBootstrap own_;
    Patience patience_;
    std::vector<int> children_;
};

}  // namespace

bool call_roll(MPI_Comm comm, Duration slack, MPI_Comm* /*copy*/) { return RollCall(comm, slack).hold(); }

}  // namespace sidewire

#else

#include "host/common/process_sets.hpp"

namespace sidewire {

// In MPICH's family, only this call has messages of a context and a tag of its own. It cannot be cancelled.
bool call_roll(MPI_Comm comm, Duration slack, MPI_Comm* copy) {
    constexpr int tag = 0x5157;
    const Group group(comm);
    if (group.size() == 1) return true;
    const Watchdog watchdog({group.size(), slack},
                            "some ranks lack Sidewire, or have it off: start all of them with it, or none");
    MPI_Comm made = MPI_COMM_NULL;
    check_host(PMPI_Comm_create_group(comm, group.handle(), tag, copy != nullptr ? copy : &made));
    if (copy == nullptr) check_host(PMPI_Comm_free(&made));
    return true;
}

}  // namespace sidewire

#endif
