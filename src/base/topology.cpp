#include "base/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <optional>

namespace sidewire {

const Topology& Topology::of_this_node() {
    static const Topology& topology = *new Topology(nullptr);  // outlives the destructors that use MPI
    return topology;
}

Topology::Topology(const char* synthetic) {
    // A host may have brought an hwloc of its own, whose objects are laid out differently.
    if (hwloc_get_api_version() >> 16 != HWLOC_API_VERSION >> 16) return;
    hwloc_topology_t raw = nullptr;
    if (hwloc_topology_init(&raw) != 0) return;
    const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(raw, hwloc_topology_destroy);
    // Neighbours may be in other cgroups, and the x86 component would move this thread from core to core.
    hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_components(raw, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (synthetic != nullptr && hwloc_topology_set_synthetic(raw, synthetic) != 0) return;
    if (hwloc_topology_load(raw) != 0) return;

    for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(raw, HWLOC_OBJ_PU, cpu)) != nullptr;) {
        by_cpu_.resize(std::max<std::size_t>(by_cpu_.size(), cpu->os_index + 1));
        Location& location = by_cpu_[cpu->os_index];
        for (hwloc_obj_t part = cpu; part->parent != nullptr; part = part->parent)
            location.insert(location.begin(), part->gp_index);
    }
}

Location Topology::locate(const cpu_set_t& cpus) const {
    std::optional<Location> common;
    for (std::size_t cpu = 0; cpu < by_cpu_.size(); ++cpu) {
        if (!CPU_ISSET(cpu, &cpus) || by_cpu_[cpu].empty()) continue;
        if (!common) common = by_cpu_[cpu];
        common->erase(std::ranges::mismatch(*common, by_cpu_[cpu]).in1, common->end());
    }
    return common.value_or(Location{});
}

}  // namespace sidewire
