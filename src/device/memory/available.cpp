#include "device/memory/available.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>
#include <string>

namespace sidewire {
namespace {

namespace fs = std::filesystem;

constexpr Bytes unlimited = std::numeric_limits<Bytes>::max() / 2;

// The number after `key` on the first line that starts with it.
std::optional<Bytes> read_number(const fs::path& path, std::string_view key = "") {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        Bytes number = 0;
        if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number) return number;
    }
    return std::nullopt;
}

struct GroupFiles {
    const char* entry;  // how this hierarchy's line in /proc/self/cgroup goes on after its number
    const char* root;
    const char* limit;
    const char* usage;
    const char* cache_prefix;
};

constexpr GroupFiles hierarchies[] = {
    {"::/", "/sys/fs/cgroup", "memory.max", "memory.current", ""},
    {":memory:/", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
};

Bytes room_in(const GroupFiles& files, const fs::path& group) {
    const fs::path folder = files.root / group;
    const auto limit = read_number(folder / files.limit);
    if (!limit || *limit > unlimited) return unlimited;
    Bytes room = *limit - read_number(folder / files.usage).value_or(0);
    for (const char* reclaimable : {"inactive_file ", "active_file "})
        room +=
            read_number(folder / "memory.stat", files.cache_prefix + std::string(reclaimable)).value_or(0);
    return room;
}

Bytes room_in_control_groups() {
    Bytes room = unlimited;
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        for (const GroupFiles& files : hierarchies) {
            const auto at = line.find(files.entry);
            if (at == std::string::npos) continue;
            fs::path group = line.substr(at + std::string_view(files.entry).size());
            for (; !group.empty(); group = group.parent_path()) room = std::min(room, room_in(files, group));
            room = std::min(room, room_in(files, group));
        }
    }
    return room;
}

// Under strict overcommit, a first touch beyond the commit limit raises SIGBUS.
Bytes room_to_commit() {
    if (read_number("/proc/sys/vm/overcommit_memory") != 2) return unlimited;
    return 1024 * (read_number("/proc/meminfo", "CommitLimit:").value_or(0) -
                   read_number("/proc/meminfo", "Committed_AS:").value_or(0));
}

}  // namespace

Bytes available_memory() {
    const auto ram_kib = read_number("/proc/meminfo", "MemAvailable:");
    const Bytes swap_kib = read_number("/proc/meminfo", "SwapFree:").value_or(0);
    return std::max<Bytes>(0, std::min({ram_kib ? (*ram_kib + swap_kib) * 1024 : unlimited,
                                        room_in_control_groups(), room_to_commit()}));
}

}  // namespace sidewire
