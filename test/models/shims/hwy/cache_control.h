#pragma once

#include "checker.hpp"

namespace hwy {

inline void Pause() { checker::yield(); }

}  // namespace hwy
