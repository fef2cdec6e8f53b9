#pragma once

// All that src/host may use of this layer: sizes, errors, settings, counters and the version.

#include "base/bytes.hpp"
#include "base/counters.hpp"
#include "base/error.hpp"
#include "base/loaded_libraries.hpp"
#include "base/settings.hpp"
#include "base/version.hpp"
