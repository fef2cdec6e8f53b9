#include "device/ucx/ucx_transport.hpp"

#include <sched.h>

#include <exception>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/signals.hpp"
#include "device/ucx/tcp_watch.hpp"
#include "device/ucx/ucx_rdma.hpp"

namespace sidewire {
namespace {

constexpr unsigned message_id = 1;

int descriptor_of(ucp_worker_h worker) {
    int descriptor = -1;
    check_ucx(ucx().ucp_worker_get_efd(worker, &descriptor), "give a descriptor to sleep on");
    return descriptor;
}

std::vector<std::byte> address_of(ucp_worker_h worker) {
    ucp_address_t* address = nullptr;
    std::size_t length = 0;
    check_ucx(ucx().ucp_worker_get_address(worker, &address, &length), "give its address");
    const auto* bytes = reinterpret_cast<const std::byte*>(address);
    std::vector<std::byte> copy(bytes, bytes + length);
    ucx().ucp_worker_release_address(worker, address);
    return copy;
}

// No exception may cross UCX's frames, so every callback is noexcept.
class UcxTransport final : public Transport {
public:
    explicit UcxTransport(Listener& listener);
    ~UcxTransport() override;

    ByteView address() const override { return address_; }
    void send(Peer& to, FramePtr frame) override;
    bool poll() override;
    void probe(Peer& peer) override { endpoint(peer); }
    void check_links() override { watch_.check(); }
    bool has_rdma(Peer& peer) override;
    Registration register_memory(ByteSpan memory) override { return ucx_register(context_, memory); }
    void copy(Peer& peer, RemoteCopy copy) override { ucx_copy(endpoint(peer).usable(), std::move(copy)); }
    bool arm() override { return !has_failures_ && ucx_.ucp_worker_arm(worker_.get()) == UCS_OK; }
    int descriptor() const override { return descriptor_; }

private:
    struct Endpoint {
        UcxTransport* transport;
        Peer* peer;
        ucp_ep_h handle = nullptr;
        ucs_status_t status = UCS_OK;
        std::optional<bool> has_rdma{};
        bool reported = false;

        ucp_ep_h usable() const { return status == UCS_OK ? handle : nullptr; }
        void fail(ucs_status_t cause) {
            if (status != UCS_OK) return;
            status = cause;
            transport->has_failures_ = true;
        }
    };

    Endpoint& endpoint(Peer& peer);
    void report_failures();
    void finish_sends();
    void close(ucp_ep_h handle);
    void fetch(void* announcement, Bytes length);
    static ucs_status_t on_message(void* self, const void* header, std::size_t header_length, void* data,
                                   std::size_t length, const ucp_am_recv_param_t* param) noexcept;

    const UcxLibrary& ucx_ = ucx();
    Listener& listener_;
    bool closing_ = false;
    int unfinished_sends_ = 0;
    std::unordered_map<const Peer*, Endpoint> endpoints_;
    bool has_failures_ = false;    // that poll has yet to report
    std::exception_ptr deferred_;  // from a callback, for poll to throw
    // Destroying the worker may call back, so it goes before all of the above.
    UcxContext context_ = make_ucx_context(listener_.settings());
    UcxWorker worker_ = make_ucx_worker(context_.get());
    std::vector<std::byte> address_ = address_of(worker_.get());
    int descriptor_ = descriptor_of(worker_.get());
    TcpWatch watch_{descriptor_, listener_.settings().link_timeout};
};

UcxTransport::UcxTransport(Listener& listener) : listener_(listener) {
    ucp_am_handler_param_t handler{};
    handler.field_mask =
        UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = message_id;
    handler.cb = on_message;
    handler.arg = this;
    check_ucx(ucx_.ucp_worker_set_am_recv_handler(worker_.get(), &handler), "take active messages");
}

// Peers may be gone by now, so nothing is flushed.
UcxTransport::~UcxTransport() {
    closing_ = true;
    finish_sends();
    for (const auto& [peer, endpoint] : endpoints_)
        if (endpoint.handle != nullptr) close(endpoint.handle);
}

// A rank of another job may still need the last signal that this one sent it.
void UcxTransport::finish_sends() {
    const auto deadline = std::chrono::steady_clock::now() + listener_.settings().link_timeout;
    while (unfinished_sends_ > 0 && std::chrono::steady_clock::now() < deadline)
        if (ucx_.ucp_worker_progress(worker_.get()) == 0) sched_yield();
}

void UcxTransport::close(ucp_ep_h handle) {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    void* request = ucx_.ucp_ep_close_nbx(handle, &param);
    if (!UCS_PTR_IS_PTR(request)) return;
    while (ucx_.ucp_request_check_status(request) == UCS_INPROGRESS) ucx_.ucp_worker_progress(worker_.get());
    ucx_.ucp_request_free(request);
}

bool UcxTransport::poll() {
    const bool moved = ucx_.ucp_worker_progress(worker_.get()) != 0;
    if (!has_failures_) [[likely]]
        return moved;
    report_failures();
    return true;
}

void UcxTransport::report_failures() {
    if (deferred_) std::rethrow_exception(std::exchange(deferred_, nullptr));
    // The listener may make endpoints, so it is not called during the pass over them.
    std::vector<std::pair<Endpoint*, std::string>> failures;
    for (auto& [peer, endpoint] : endpoints_)
        if (endpoint.status != UCS_OK && !endpoint.reported)
            failures.emplace_back(&endpoint, text("its process has ended or cannot be reached (UCX: ",
                                                  ucx_.ucs_status_string(endpoint.status), ')'));
    has_failures_ = false;
    for (const auto& [endpoint, why] : failures) {
        endpoint->reported = true;
        listener_.failed(*endpoint->peer, why);
    }
}

UcxTransport::Endpoint& UcxTransport::endpoint(Peer& peer) {
    const auto [entry, fresh] = endpoints_.try_emplace(&peer, Endpoint{this, &peer});
    Endpoint& endpoint = entry->second;
    if (!fresh) return endpoint;

    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                        UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t*>(peer.address.data());
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler.arg = &endpoint;
    params.err_handler.cb = [](void* state, ucp_ep_h /*handle*/, ucs_status_t status) noexcept {
        static_cast<Endpoint*>(state)->fail(status);
    };
    if (const ucs_status_t status = ucx_.ucp_ep_create(worker_.get(), &params, &endpoint.handle);
        status != UCS_OK)
        endpoint.fail(status);
    return endpoint;
}

bool UcxTransport::has_rdma(Peer& peer) {
    Endpoint& to = endpoint(peer);
    if (!to.has_rdma) to.has_rdma = to.usable() != nullptr && ucx_has_rdma_lane(to.handle);
    return *to.has_rdma;
}

void UcxTransport::send(Peer& to, FramePtr frame) {
    Endpoint& way = endpoint(to);
    if (way.usable() == nullptr) return;
    frame->carrier = &way;
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.user_data = frame.get();
    param.cb.send = [](void* request, ucs_status_t status, void* sent) noexcept {
        const FramePtr done(static_cast<Frame*>(sent));
        auto& used = *static_cast<Endpoint*>(done->carrier);
        if (status != UCS_OK) used.fail(status);
        --used.transport->unfinished_sends_;
        ucx().ucp_request_free(request);
    };
    void* request =
        ucx_.ucp_am_send_nbx(way.handle, message_id, nullptr, 0, frame->data(), frame->length, &param);
    if (UCS_PTR_IS_ERR(request)) {
        way.fail(UCS_PTR_STATUS(request));
    } else if (request != nullptr) {
        ++unfinished_sends_;
        std::ignore = frame.release();
    }
}

ucs_status_t UcxTransport::on_message(void* self, const void* /*header*/, std::size_t /*header_length*/,
                                      void* data, std::size_t length,
                                      const ucp_am_recv_param_t* param) noexcept {
    auto& transport = *static_cast<UcxTransport*>(self);
    if (transport.closing_ || length > FramePool::large_frame) return UCS_OK;
    if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
        transport.listener_.arrived({static_cast<const std::byte*>(data), length});
        return UCS_OK;
    }
    try {
        transport.fetch(data, static_cast<Bytes>(length));
        return UCS_INPROGRESS;
    } catch (const std::exception&) {
        transport.deferred_ = std::current_exception();
        transport.has_failures_ = true;
        return UCS_OK;
    }
}

// With rendezvous, UCX announces a frame and leaves it to us to fetch. If that fails, so has the endpoint.
void UcxTransport::fetch(void* announcement, Bytes length) {
    FramePtr frame = listener_.frames().take(length);
    frame->carrier = this;
    ucp_request_param_t param{};
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.user_data = frame.get();
    param.cb.recv_am = [](void* request, ucs_status_t status, std::size_t /*length*/, void* filled) noexcept {
        const FramePtr done(static_cast<Frame*>(filled));
        const auto& transport = *static_cast<UcxTransport*>(done->carrier);
        if (status == UCS_OK && !transport.closing_) transport.listener_.arrived(done->view());
        ucx().ucp_request_free(request);
    };
    Frame* lent = frame.release();
    if (UCS_PTR_IS_ERR(ucx_.ucp_am_recv_data_nbx(worker_.get(), announcement, lent->data(), length, &param)))
        frame.reset(lent);
}

}  // namespace

std::unique_ptr<Transport> make_ucx_transport(Transport::Listener& listener) {
    const SignalsBlocked blocked;  // UCX starts a thread of its own
    return std::make_unique<UcxTransport>(listener);
}

}  // namespace sidewire
