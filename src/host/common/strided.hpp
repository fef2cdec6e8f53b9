#pragma once

#include <sidewire.h>

#include "host/common/host_window.hpp"

// Each host defines it: SIDEWIRE_NOT_SERVED_ unless the window is ours, and otherwise as an MPI call.
extern "C" [[gnu::visibility("default")]] sidewire_entry_ sidewire_strided_1;

namespace sidewire {

// A call of <sidewire.h>. Throws, and has then changed nothing.
void run_strided(Window& window, const sidewire_call_& call);

}  // namespace sidewire
