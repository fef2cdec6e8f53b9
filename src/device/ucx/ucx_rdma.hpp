#pragma once

#include "device/network/transport.hpp"
#include "device/ucx/ucx_context.hpp"

// The RDMA calls of Transport, in UCX's terms.
namespace sidewire {

Registration ucx_register(const UcxContext& context, ByteSpan memory);
void ucx_copy(ucp_ep_h endpoint, RemoteCopy copy);

// Whether one of the endpoint's transports does RDMA in hardware.
bool ucx_has_rdma_lane(ucp_ep_h endpoint);
// The same from ucp_ep_print_info's text, which is all that UCX 1.13 offers.
bool describes_rdma_lane(std::string_view description);

}  // namespace sidewire
