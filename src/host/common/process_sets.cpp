#include "host/common/process_sets.hpp"

#include <algorithm>
#include <numeric>

#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

struct ProcessSet {
    Group group;
    Membership membership;
};
using Sets = std::vector<std::shared_ptr<const ProcessSet>>;

// Never held while the host runs, which may call back with a lock of its own.
constinit std::mutex mutex;
Sets& sets = *new Sets;  // outlives the destructors that finalize MPI

std::shared_ptr<const ProcessSet> set_at(std::size_t index) {
    const std::lock_guard guard(mutex);
    return index < sets.size() ? sets[index] : nullptr;
}

std::optional<Membership> membership_in(const ProcessSet& set, const Group& group) {
    if (group.handle() == set.group.handle()) return set.membership;
    const auto ranks = group.ranks_in(set.group);
    if (!ranks) return std::nullopt;
    const auto& whole = set.membership.team;
    if (!whole || (std::ssize(*ranks) == whole->size() && std::ranges::is_sorted(*ranks)))
        return set.membership;
    StridedRanges numbers;
    for (const int rank : *ranks) numbers.push_back(whole->number_of(rank));
    return Membership{Standing::served, std::make_shared<const Team>(Runtime::get().device(),
                                                                     std::move(numbers), group.rank())};
}

}  // namespace

Group::Group(MPI_Comm comm) { check_host(PMPI_Comm_group(comm, &handle_)); }

Group::~Group() {
    if (handle_ != MPI_GROUP_NULL && handle_ != MPI_GROUP_EMPTY) PMPI_Group_free(&handle_);
}

int Group::size() const {
    int size = 0;
    check_host(PMPI_Group_size(handle_, &size));
    return size;
}

int Group::rank() const {
    int rank = 0;
    check_host(PMPI_Group_rank(handle_, &rank));
    return rank;
}

std::optional<std::vector<int>> Group::ranks_in(const Group& whole) const {
    const int members = size();
    if (members > whole.size()) return std::nullopt;
    std::vector<int> own(members);
    std::vector<int> ranks(members);
    std::iota(own.begin(), own.end(), 0);
    check_host(PMPI_Group_translate_ranks(handle_, members, own.data(), whole.handle_, ranks.data()));
    if (std::ranges::find(ranks, MPI_UNDEFINED) != ranks.end()) return std::nullopt;
    return ranks;
}

void add_process_set(Group group, Membership membership) {
    if (membership.standing == Standing::hosts || membership_of(group).standing != Standing::hosts) return;
    auto set = std::make_shared<const ProcessSet>(ProcessSet{std::move(group), std::move(membership)});
    const std::lock_guard guard(mutex);
    sets.push_back(std::move(set));
}

void drop_process_sets() {
    Sets dropped;
    const std::lock_guard guard(mutex);
    dropped.swap(sets);
}

void drop_process_sets_with(const Group& newcomers) {
    const auto first = set_at(0);
    if (!first) return;
    const Group outsiders([&](MPI_Group* made) {
        check_host(PMPI_Group_difference(newcomers.handle(), first->group.handle(), made));
    });
    for (std::size_t index = 1; const auto set = set_at(index);) {
        const Group shared([&](MPI_Group* made) {
            check_host(PMPI_Group_intersection(outsiders.handle(), set->group.handle(), made));
        });
        const bool stale = shared.size() > 0;
        const std::lock_guard guard(mutex);
        if (stale)
            std::erase(sets, set);
        else
            ++index;
    }
}

Membership membership_of(const Group& group) {
    for (std::size_t index = 0; const auto set = set_at(index); ++index)
        if (auto membership = membership_in(*set, group)) return std::move(*membership);
    return {Standing::hosts};
}

}  // namespace sidewire
