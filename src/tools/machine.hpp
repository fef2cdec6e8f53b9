#pragma once

// What this machine offers. Each probe tries the thing itself, and throws Error if it fails.

#include <string>

namespace sidewire {

std::string describe_topology();
std::string probe_memfd_sharing();
std::string probe_cross_memory_attach();
std::string probe_ucx();

}  // namespace sidewire
