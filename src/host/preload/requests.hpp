#pragma once

namespace sidewire {

// Tells the host of the requests that the device has finished.
void poll_requests();

}  // namespace sidewire
