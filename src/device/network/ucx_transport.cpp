#include "device/network/ucx_transport.hpp"

#include <cstdlib>
#include <unordered_map>

#include "device/error.hpp"
#include "device/network/ucx_library.hpp"
#include "device/signals.hpp"

namespace sidewire {
namespace {

constexpr unsigned message_id = 1;

void check(ucs_status_t status, const char* doing) {
    if (status != UCS_OK)
        fail(ErrorClass::other, "UCX cannot ", doing, ": ", ucx().ucs_status_string(status));
}

using Config = std::unique_ptr<ucp_config_t, void (*)(ucp_config_t*)>;
using Context = std::unique_ptr<ucp_context, void (*)(ucp_context_h)>;
using Worker = std::unique_ptr<ucp_worker, void (*)(ucp_worker_h)>;

// A frame should cross in one piece and one trip. The user's own variables win.
void tune(ucp_config_t* config) {
    const struct {
        const char* variable;
        const char* key;
        const char* value;
    } tunings[] = {
        {"UCX_RNDV_THRESH", "RNDV_THRESH", "1m"},
        {"UCX_TCP_TX_SEG_SIZE", "TX_SEG_SIZE", "272k"},
        {"UCX_TCP_RX_SEG_SIZE", "RX_SEG_SIZE", "272k"},
    };
    for (const auto& tuning : tunings)
        if (std::getenv(tuning.variable) == nullptr)
            ucx().ucp_config_modify(config, tuning.key, tuning.value);
}

Context make_context() {
    ucp_config_t* raw_config = nullptr;
    check(ucx().ucp_config_read(nullptr, nullptr, &raw_config), "read its settings");
    const Config config(raw_config, ucx().ucp_config_release);
    tune(config.get());

    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    ucp_context_h context = nullptr;
    check(ucx().ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config.get(), &context), "start");
    return {context, ucx().ucp_cleanup};
}

Worker make_worker(ucp_context_h context) {
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h worker = nullptr;
    check(ucx().ucp_worker_create(context, &params, &worker), "make a worker");
    return {worker, ucx().ucp_worker_destroy};
}

class UcxTransport final : public Transport {
public:
    explicit UcxTransport(Listener& listener);
    ~UcxTransport() override;

    ByteView address() const override { return address_; }
    void send(Peer& to, FramePtr frame) override;
    bool poll() override { return ucx_.ucp_worker_progress(worker_.get()) != 0; }
    void probe(Peer& peer) override { endpoint(peer); }
    bool arm() override { return ucx_.ucp_worker_arm(worker_.get()) == UCS_OK; }
    int descriptor() const override { return descriptor_; }

private:
    struct Endpoint {
        UcxTransport* transport;
        Peer* peer;
        ucp_ep_h handle;
    };
    struct Fetching {
        UcxTransport* transport;
        FramePtr frame;
    };

    ucp_ep_h endpoint(Peer& peer);
    void report(Peer& peer, ucs_status_t status) { listener_.failed(peer, ucx_.ucs_status_string(status)); }
    void fetch(void* announcement, Bytes length);
    static ucs_status_t on_message(void* self, const void* header, std::size_t header_length, void* data,
                                   std::size_t length, const ucp_am_recv_param_t* param);

    const UcxLibrary& ucx_ = ucx();
    Listener& listener_;
    Context context_ = make_context();
    Worker worker_ = make_worker(context_.get());
    std::vector<std::byte> address_;
    int descriptor_ = -1;
    bool closing_ = false;
    std::unordered_map<const Peer*, Endpoint> endpoints_;
};

UcxTransport::UcxTransport(Listener& listener) : listener_(listener) {
    ucp_am_handler_param_t handler{};
    handler.field_mask =
        UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = message_id;
    handler.cb = on_message;
    handler.arg = this;
    check(ucx_.ucp_worker_set_am_recv_handler(worker_.get(), &handler), "take active messages");
    check(ucx_.ucp_worker_get_efd(worker_.get(), &descriptor_), "give a descriptor to sleep on");

    ucp_address_t* address = nullptr;
    std::size_t length = 0;
    check(ucx_.ucp_worker_get_address(worker_.get(), &address, &length), "give its address");
    const auto* bytes = reinterpret_cast<const std::byte*>(address);
    address_.assign(bytes, bytes + length);
    ucx_.ucp_worker_release_address(worker_.get(), address);
}

// By now every rank has had all that it waits for, and peers may be gone, so nothing is flushed.
UcxTransport::~UcxTransport() {
    closing_ = true;
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    for (const auto& [peer, endpoint] : endpoints_) {
        if (endpoint.handle == nullptr) continue;
        void* request = ucx_.ucp_ep_close_nbx(endpoint.handle, &param);
        if (!UCS_PTR_IS_PTR(request)) continue;
        while (ucx_.ucp_request_check_status(request) == UCS_INPROGRESS)
            ucx_.ucp_worker_progress(worker_.get());
        ucx_.ucp_request_free(request);
    }
}

ucp_ep_h UcxTransport::endpoint(Peer& peer) {
    const auto [entry, fresh] = endpoints_.try_emplace(&peer, Endpoint{this, &peer, nullptr});
    Endpoint& endpoint = entry->second;
    if (!fresh) return endpoint.handle;

    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t*>(peer.address.data());
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.arg = &endpoint;
    params.err_handler.cb = [](void* state, ucp_ep_h /*handle*/, ucs_status_t status) {
        const auto& failed = *static_cast<Endpoint*>(state);
        failed.transport->report(*failed.peer, status);
    };
    if (const ucs_status_t status = ucx_.ucp_ep_create(worker_.get(), &params, &endpoint.handle);
        status != UCS_OK)
        report(peer, status);
    return endpoint.handle;
}

void UcxTransport::send(Peer& to, FramePtr frame) {
    ucp_ep_h handle = endpoint(to);
    if (handle == nullptr) return;
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.user_data = frame.get();
    // A failure here also reaches the endpoint's error handler.
    param.cb.send = [](void* request, ucs_status_t /*status*/, void* sent) {
        const FramePtr done(static_cast<Frame*>(sent));
        ucx().ucp_request_free(request);
    };
    void* request =
        ucx_.ucp_am_send_nbx(handle, message_id, nullptr, 0, frame->data(), frame->length, &param);
    if (UCS_PTR_IS_ERR(request))
        report(to, UCS_PTR_STATUS(request));
    else if (request != nullptr)
        std::ignore = frame.release();
}

ucs_status_t UcxTransport::on_message(void* self, const void* /*header*/, std::size_t /*header_length*/,
                                      void* data, std::size_t length, const ucp_am_recv_param_t* param) {
    auto& transport = *static_cast<UcxTransport*>(self);
    if (transport.closing_ || length > FramePool::large_frame) return UCS_OK;
    if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
        transport.listener_.arrived({static_cast<const std::byte*>(data), length});
        return UCS_OK;
    }
    transport.fetch(data, static_cast<Bytes>(length));
    return UCS_INPROGRESS;
}

// With rendezvous, UCX announces a frame and leaves it to us to fetch.
void UcxTransport::fetch(void* announcement, Bytes length) {
    auto* fetching = new Fetching{this, listener_.frames().take(length)};
    ucp_request_param_t param{};
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.user_data = fetching;
    param.cb.recv_am = [](void* request, ucs_status_t status, std::size_t /*length*/, void* state) {
        const std::unique_ptr<Fetching> done(static_cast<Fetching*>(state));
        if (status == UCS_OK && !done->transport->closing_)
            done->transport->listener_.arrived(done->frame->view());
        ucx().ucp_request_free(request);
    };
    if (UCS_PTR_IS_ERR(
            ucx_.ucp_am_recv_data_nbx(worker_.get(), announcement, fetching->frame->data(), length, &param)))
        delete fetching;
}

}  // namespace

std::unique_ptr<Transport> make_ucx_transport(Transport::Listener& listener) {
    const SignalsBlocked blocked;  // UCX starts a thread of its own
    return std::make_unique<UcxTransport>(listener);
}

}  // namespace sidewire
