#pragma once

#include <cstdint>

namespace sidewire {

// The first two are modes of one target's lock. The others are modes of the window's: any number of ranks may
// be in MPI_Win_lock_all epochs, or any number may hold exclusive locks, but never some of each.
enum class LockMode : std::uint8_t { shared, exclusive, all, writer };

constexpr bool is_window_mode(LockMode mode) { return mode >= LockMode::all; }

}  // namespace sidewire
