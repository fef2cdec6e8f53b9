#pragma once

#include "device/network/transport.hpp"
#include "device/ucx/ucx_context.hpp"

// The RDMA calls of Transport, in UCX's terms.
namespace sidewire {

Registration ucx_register(const UcxContext& context, ByteSpan memory);
void ucx_copy(ucp_ep_h endpoint, RemoteCopy copy);

// UCX 1.13 tells of an endpoint's transports only in the description that it prints.
std::string ucx_describe(ucp_ep_h endpoint);
bool describes_rdma_lane(std::string_view description);

}  // namespace sidewire
