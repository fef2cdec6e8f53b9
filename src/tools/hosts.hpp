#pragma once

// The ways into an MPI library, and where this installation keeps them.

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace sidewire {

struct HostEntry {
    std::string_view name;
    std::string_view other_names;  // each between spaces
    std::string_view serves;
    std::string_view file;  // under libdir; present if it was built

    bool built() const;
};

std::span<const HostEntry> host_table();
// Throws for an unknown name.
const HostEntry& host_named(std::string_view typed);
// The entry for a rank, going by the launcher that started this process.
const HostEntry& host_of_launcher();

// Sets what the host needs in this process's environment, and returns the names of those variables.
std::vector<const char*> enable(const HostEntry& host);

std::filesystem::path own_path();
// Found from the command's own place, so that an installation can be moved.
std::filesystem::path library_folder();
std::filesystem::path data_folder();

}  // namespace sidewire
