#pragma once

/* All that src/host may use of this layer: the device, its transport, and wire-up. C sees only the count of
 * the host's sends. */

#include "device/host_sends.h"

#ifdef __cplusplus
#include "device/bootstrap.hpp"
#include "device/device.hpp"
#include "device/memory/available.hpp"
#include "device/team.hpp"
#include "device/ucx/ucx_transport.hpp"
#endif
