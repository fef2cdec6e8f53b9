#pragma once

#include "device/network/transport.hpp"

namespace sidewire {

// Frames as UCX active messages, on a context of our own beside the host's.
std::unique_ptr<Transport> make_ucx_transport(Transport::Listener& listener);

}  // namespace sidewire
