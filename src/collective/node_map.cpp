#include "collective/node_map.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace sidewire {

NodeMap::NodeMap(std::span<const NodeId> nodes, int rank) : rank_(rank) {
    std::unordered_map<NodeId, std::size_t> numbers;
    std::vector<std::vector<int>> by_node;
    for (int each = 0; each < std::ssize(nodes); ++each) {
        const std::size_t node = numbers.try_emplace(nodes[each], numbers.size()).first->second;
        by_node.resize(numbers.size());
        by_node[node].push_back(each);
    }
    own_node_ = static_cast<int>(numbers[nodes[rank]]);
    neighbours_ = by_node[own_node_];

    std::vector<int> places(nodes.size());
    for (const std::vector<int>& ranks : by_node) {
        fullest_ = std::max(fullest_, static_cast<int>(ranks.size()));
        starts_.push_back(size());
        for (const int each : ranks) {
            places[each] = size();
            ranks_.push_back(each);
        }
    }
    starts_.push_back(size());
    for (const int place : places) places_.push_back(place);
}

int NodeMap::find_node(int rank) const {
    const std::int64_t place = places_[rank];
    int node = 0;
    for (int step = static_cast<int>(std::bit_floor<unsigned>(nodes())); step > 0; step /= 2)
        if (node + step < nodes() && starts_[node + step] <= place) node += step;
    return node;
}

NodeMap NodeMap::apart(int size, int rank) {
    std::vector<NodeId> nodes(size);
    for (int each = 0; each < size; ++each) nodes[each] = static_cast<NodeId>(each);
    return {nodes, rank};
}

int NodeMap::ranks_on(int first, int count) const {
    const int end = first + count;
    return static_cast<int>((end <= nodes() ? starts_[end] : size() + starts_[end - nodes()]) -
                            starts_[first]);
}

}  // namespace sidewire
