#pragma once

#include <sched.h>

#include <cstdint>
#include <span>
#include <vector>

namespace sidewire {

// The parts of the node that hold all of a process's CPUs, widest first: package, NUMA group, caches, core.
using Location = std::vector<std::uint64_t>;

// The node's caches and NUMA domains, from hwloc. Loading them costs milliseconds.
class Topology {
public:
    static const Topology& of_this_node();
    // From hwloc's description of a synthetic node, such as "pack:2 l3:8 core:8 pu:1"; null for this node.
    explicit Topology(const char* synthetic);

    // Empty if the CPUs span the node, or if hwloc could not describe it.
    Location locate(const cpu_set_t& cpus) const;

private:
    std::vector<Location> by_cpu_;
};

}  // namespace sidewire
