#pragma once

// MPI_Alloc_mem is the host's, since shared pages are not private after a fork, are slow to fault in, and are
// hidden from memory checkers. A program that wants its neighbours to reach the memory directly asks for it.

#include <string_view>

#include "base/interface.hpp"

namespace sidewire {

// The one key that Open MPI passes on to its components.
inline constexpr const char* mapped_memory_key = "mpool_hints";
bool asks_for_mapped_memory(std::string_view value);

// Memory that neighbours can map, or null.
void* allocate_mapped(Bytes size, Bytes alignment) noexcept;
// False for any other memory. Works until the process ends.
bool release_mapped(void* memory) noexcept;

}  // namespace sidewire
