#include "collective/roster.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace sidewire {

Roster::Roster(std::span<const NodeId> nodes, int rank) : rank_(rank), ranks_(nodes.size()) {
    std::unordered_map<NodeId, int> numbers;
    std::vector<int> counts;
    for (const NodeId id : nodes) {
        const int node = numbers.try_emplace(id, static_cast<int>(numbers.size())).first->second;
        counts.resize(numbers.size());
        seats_.push_back({node, counts[node]++});
    }
    fullest_ = std::ranges::max(counts);
    starts_.resize(counts.size() + 1);
    std::partial_sum(counts.begin(), counts.end(), starts_.begin() + 1);
    for (int each = 0; each < size(); ++each) ranks_[starts_[node_of(each)] + index_on_node(each)] = each;
}

Roster Roster::apart(int size, int rank) {
    std::vector<NodeId> nodes(size);
    for (int each = 0; each < size; ++each) nodes[each] = static_cast<NodeId>(each);
    return {nodes, rank};
}

int Roster::ranks_on(int first, int count) const {
    const int end = first + count;
    return (end <= nodes() ? starts_[end] : size() + starts_[end - nodes()]) - starts_[first];
}

}  // namespace sidewire
