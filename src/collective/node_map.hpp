#pragma once

#include <span>
#include <vector>

#include "base/strided_ranges.hpp"
#include "device/channel/peer.hpp"

namespace sidewire {

// A communicator's ranks, node by node. Nodes are numbered in the order of their first ranks, the leaders.
class NodeMap {
public:
    NodeMap() = default;
    // From each rank's node.
    NodeMap(std::span<const NodeId> nodes, int rank);
    // As if every rank were alone on its node.
    static NodeMap apart(int size, int rank);

    int rank() const { return rank_; }
    int size() const { return ranks_.size(); }
    int nodes() const { return starts_.size() - 1; }
    int fullest_node() const { return fullest_; }
    int node_of(int rank) const { return rank == rank_ || nodes() == 1 ? own_node_ : find_node(rank); }
    int index_on_node(int rank) const { return static_cast<int>(places_[rank] - starts_[node_of(rank)]); }
    int rank_on(int node, int index = 0) const {
        return static_cast<int>(ranks_[static_cast<int>(starts_[node]) + index]);
    }
    std::span<const int> neighbours() const { return neighbours_; }
    // How many ranks are on `count` nodes from `first` on, going round past the last.
    int ranks_on(int first, int count) const;

private:
    int find_node(int rank) const;

    int rank_ = 0;
    int own_node_ = 0;
    int fullest_ = 0;
    StridedRanges ranks_;   // node by node
    StridedRanges places_;  // of each rank in ranks_
    StridedRanges starts_;  // of each node in ranks_, and then the end
    std::vector<int> neighbours_;
};

}  // namespace sidewire
