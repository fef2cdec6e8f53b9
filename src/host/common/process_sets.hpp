#pragma once

// The groups of processes that are known to have Sidewire: the world, the two sides of a spawn, and the group
// of a session's communicator. Every member adds a set in the same collective call, so all ranks of a
// communicator find the same answer here without asking each other.

#include <mpi.h>

#include "device/interface.h"

namespace sidewire {

enum class Standing : std::uint8_t {
    unknown,
    hosts,
    unsettled,     // all have Sidewire, but have yet to compare settings
    windows_only,  // collectives are the host's, so wire-up waits for a window
    served,
};

struct Membership {
    Standing standing = Standing::unknown;
    std::shared_ptr<const Team> team{};  // if served
};

// One reference to a group of the host's.
class Group {
public:
    explicit Group(MPI_Comm comm);
    // From a call that stores a group.
    template <std::invocable<MPI_Group*> Make>
    explicit Group(Make make) {
        make(&handle_);
    }
    Group(Group&& other) noexcept : handle_(std::exchange(other.handle_, MPI_GROUP_NULL)) {}
    ~Group();

    MPI_Group handle() const { return handle_; }
    int size() const;
    int rank() const;
    // Each member's rank in `whole`, or nothing if one is not there.
    std::optional<std::vector<int>> ranks_in(const Group& whole) const;

private:
    MPI_Group handle_ = MPI_GROUP_NULL;
};

void add_process_set(Group group, Membership membership);
// While the host still works.
void drop_process_sets();
// Drops the sets, but for the first, that claim to hold one of these processes from outside the first.
void drop_process_sets_with(const Group& newcomers);
// The host's, if no set holds the whole group.
Membership membership_of(const Group& group);

}  // namespace sidewire
