#include "collective/tree.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sidewire {
namespace {

// Joins ranks that share their first `depth` parts under the first of them.
void join(const std::vector<int>& ranks, std::size_t depth, std::span<const Location> locations,
          std::vector<int>& parents) {
    std::map<std::uint64_t, std::vector<int>> parts;
    std::vector<int> heads;
    for (const int rank : ranks) {
        const Location& location = locations[rank];
        const bool in_a_part = depth < location.size();
        if (!in_a_part || !parts.contains(location[depth])) heads.push_back(rank);
        if (in_a_part) parts[location[depth]].push_back(rank);
    }
    for (const auto& [part, members] : parts) join(members, depth + 1, locations, parents);
    for (std::size_t i = 1; i < heads.size(); ++i) parents[heads[i]] = heads[(i - 1) / Tree::radix];
}

}  // namespace

std::vector<int> Tree::lay_over(std::span<const Location> locations) {
    std::vector<int> ranks(locations.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    std::vector<int> parents(locations.size(), none);
    join(ranks, 0, locations, parents);
    return parents;
}

Tree Tree::of(int rank, std::span<const int> parents) {
    Tree tree{parents[rank], {}};
    for (int other = 0; other < std::ssize(parents); ++other)
        if (parents[other] == rank) tree.children.push_back(other);
    return tree;
}

}  // namespace sidewire
