#pragma once

// All that src/host may use of this layer: windows, and the engine that a process's windows share.

#include "onesided/path/engine.hpp"
#include "onesided/window.hpp"
