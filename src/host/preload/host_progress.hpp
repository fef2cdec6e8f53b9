#pragma once

#include "device/interface.h"

namespace sidewire {

// What the device needs to know of the host.
Host preloaded_host(bool threads);
// Between these, the device moves the host's traffic along, and Open MPI the device's.
void start_driving_host();
void stop_driving_host();
// One poll of the device, if it serves other ranks; 1 if anything happened.
int serve_others();

}  // namespace sidewire
