#pragma once

#include "base/bytes.hpp"

namespace sidewire {

// How much more this process could touch before the system, or its control group, kills something.
// Shared pages are charged on first touch, so this is the only way to decline a window in time.
Bytes available_memory();

// Below this, asking would cost more than the allocation.
inline constexpr Bytes smallest_checked_allocation = Bytes{4} << 20;

}  // namespace sidewire
