#include "device/ucx/ucx_rdma.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <sstream>

namespace sidewire {
namespace {

// A copy is over when each of its requests is: the put or get, and after a put the flush.
class Copying {
public:
    Copying(ucp_rkey_h key, std::function<void(bool)> done) : key_(key), done_(std::move(done)) {}

    ucp_request_param_t callback() {
        ucp_request_param_t param{};
        param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
        param.user_data = this;
        param.cb.send = [](void* request, ucs_status_t status, void* self) noexcept {
            ucx().ucp_request_free(request);
            static_cast<Copying*>(self)->end_part(status);
        };
        return param;
    }
    void started(ucs_status_ptr_t request) {
        if (UCS_PTR_IS_PTR(request)) ++parts_;
        worked_ &= !UCS_PTR_IS_ERR(request);
    }
    void end_part(ucs_status_t status) {
        worked_ &= status == UCS_OK;
        if (--parts_ > 0) return;
        const std::unique_ptr<Copying> self(this);
        ucx().ucp_rkey_destroy(key_);
        done_(worked_);
    }

private:
    ucp_rkey_h key_;
    std::function<void(bool)> done_;
    int parts_ = 1;  // the starting is one
    bool worked_ = true;
};

bool is_rdma_transport(std::string_view name) {
    return name.starts_with("rc_") || name.starts_with("dc_") || name == "srd" || name == "ugni_rdma";
}

// ucp_ep_attr_t as far as its `transports`. The UCX that is loaded may have that field although the headers
// of this build do not, and UCX only ever appends to the structure.
struct TransportQuery {
    struct Entry {
        const char* transport;
        const char* device;
    };
    static constexpr std::uint64_t transports_field = 1U << 3;

    std::uint64_t field_mask;
    char name[UCP_ENTITY_NAME_MAX];
    sockaddr_storage local_sockaddr;
    sockaddr_storage remote_sockaddr;
    Entry* entries;
    unsigned count;
    std::size_t entry_size;
};
static_assert(offsetof(TransportQuery, remote_sockaddr) == offsetof(ucp_ep_attr_t, remote_sockaddr));

// Nothing if this UCX does not know the field, and so leaves the entries alone.
std::optional<bool> query_rdma_lane(ucp_ep_h endpoint) {
    std::array<TransportQuery::Entry, 64> lanes{};
    TransportQuery query{};
    query.field_mask = TransportQuery::transports_field;
    query.entries = lanes.data();
    query.count = lanes.size();
    query.entry_size = sizeof lanes[0];
    const ucs_status_t status = ucx().ucp_ep_query(endpoint, reinterpret_cast<ucp_ep_attr_t*>(&query));
    if (status != UCS_OK || lanes[0].transport == nullptr) return std::nullopt;
    return std::ranges::any_of(lanes, [](const TransportQuery::Entry& lane) {
        return lane.transport != nullptr && is_rdma_transport(lane.transport);
    });
}

std::string describe(ucp_ep_h endpoint) {
    char* printed = nullptr;
    std::size_t length = 0;
    FILE* stream = open_memstream(&printed, &length);
    if (stream == nullptr) throw std::bad_alloc();
    ucx().ucp_ep_print_info(endpoint, stream);
    std::fclose(stream);
    const std::unique_ptr<char, void (*)(void*)> owner(printed, std::free);
    return {printed, length};
}

}  // namespace

Registration ucx_register(const UcxContext& context, ByteSpan memory) {
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH;
    params.address = memory.data();
    params.length = memory.size();
    ucp_mem_h handle = nullptr;
    if (ucx().ucp_mem_map(context.get(), &params, &handle) != UCS_OK) return {};
    std::shared_ptr<void> pin(handle,
                              [context](ucp_mem_h mapped) { ucx().ucp_mem_unmap(context.get(), mapped); });

    void* key = nullptr;
    std::size_t length = 0;
    if (ucx().ucp_rkey_pack(context.get(), handle, &key, &length) != UCS_OK) return {};
    const std::unique_ptr<void, void (*)(void*)> owner(key, ucx().ucp_rkey_buffer_release);
    return {{static_cast<std::byte*>(key), static_cast<std::byte*>(key) + length}, std::move(pin)};
}

// Unpacking a key is cheap beside a long copy, and then nothing of UCX's is kept for a window.
void ucx_copy(ucp_ep_h endpoint, RemoteCopy copy) {
    ucp_rkey_h key = nullptr;
    if (endpoint == nullptr || ucx().ucp_ep_rkey_unpack(endpoint, copy.key.data(), &key) != UCS_OK)
        return copy.done(false);
    auto* copying = new Copying(key, std::move(copy.done));
    const ucp_request_param_t param = copying->callback();
    if (copy.outward) {
        copying->started(
            ucx().ucp_put_nbx(endpoint, copy.here.data(), copy.here.size(), copy.there, key, &param));
        copying->started(ucx().ucp_ep_flush_nbx(endpoint, &param));
    } else {
        copying->started(
            ucx().ucp_get_nbx(endpoint, copy.here.data(), copy.here.size(), copy.there, key, &param));
    }
    copying->end_part(UCS_OK);
}

bool ucx_has_rdma_lane(ucp_ep_h endpoint) {
    const std::optional<bool> answer = query_rdma_lane(endpoint);
    return answer ? *answer : describes_rdma_lane(describe(endpoint));
}

// A lane's line reads "lane[0]:  2:rc_mlx5/mlx5_0:1.0 md[4] -> ...".
bool describes_rdma_lane(std::string_view description) {
    std::istringstream lines{std::string(description)};
    for (std::string line; std::getline(lines, line);) {
        const std::size_t lane = line.find("lane[");
        if (lane == std::string::npos) continue;
        const std::size_t slash = line.find('/', lane);
        const std::size_t start = line.rfind(':', slash) + 1;
        if (is_rdma_transport(std::string_view(line).substr(start, slash - start))) return true;
    }
    return false;
}

}  // namespace sidewire
