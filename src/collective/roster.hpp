#pragma once

#include <span>
#include <vector>

#include "device/peer.hpp"

namespace sidewire {

// A communicator's ranks, node by node. Nodes are numbered in the order of their first ranks, the leaders.
class Roster {
public:
    Roster() = default;
    // From each rank's node.
    Roster(std::span<const NodeId> nodes, int rank);
    // As if every rank were alone on its node.
    static Roster apart(int size, int rank);

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(ranks_.size()); }
    int nodes() const { return static_cast<int>(starts_.size()) - 1; }
    int fullest_node() const { return fullest_; }
    int node_of(int rank) const { return seats_[rank].node; }
    int index_on_node(int rank) const { return seats_[rank].index; }
    std::span<const int> ranks_on(int node) const {
        return {ranks_.data() + starts_[node], ranks_.data() + starts_[node + 1]};
    }
    std::span<const int> neighbours() const { return ranks_on(node_of(rank_)); }
    // The ranks on `count` nodes from `first` on, going round past the last.
    int ranks_on(int first, int count) const;

private:
    struct Seat {
        int node;
        int index;
    };

    int rank_ = 0;
    int fullest_ = 0;
    std::vector<Seat> seats_;
    std::vector<int> ranks_;
    std::vector<int> starts_;
};

}  // namespace sidewire
