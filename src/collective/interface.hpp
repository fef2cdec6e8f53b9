#pragma once

// All that src/host may use of this layer: communicators, and the scheduler that makes them.

#include "collective/label.hpp"
#include "collective/scheduler.hpp"
