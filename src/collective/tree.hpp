#pragma once

#include <span>
#include <vector>

#include "base/topology.hpp"

namespace sidewire {

// One rank's place in the tree over its node's ranks, whose root is the first of them.
struct Tree {
    // The most children that a rank has within one part of the node.
    static constexpr int radix = 8;
    static constexpr int none = -1;

    // Each rank's parent, such that only one edge leaves any cache, NUMA group or package.
    static std::vector<int> lay_over(std::span<const Location> locations);
    static Tree of(int rank, std::span<const int> parents);

    int parent = none;
    std::vector<int> children;
};

}  // namespace sidewire
