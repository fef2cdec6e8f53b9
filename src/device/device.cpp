#include "device/device.hpp"

#include "device/failure_detector.hpp"
#include "device/progress_thread.hpp"

namespace sidewire {

Device::Device(Settings settings, Host host, TransportMaker make_transport, NodeId node)
    : settings_(std::move(settings)),
      host_(std::move(host)),
      make_transport_(std::move(make_transport)),
      directory_(node, settings_.mode() == DeviceMode::ucx),
      endpoints_([this] {
          if (thread_) thread_->note_batch();
      }),
      node_(self(), arena_, *this),
      failure_detector_(std::make_unique<FailureDetector>(*this)) {
    if (settings_.progress_thread) wake_event_ = ProgressThread::make_wake_event();
    attach(ServiceId::failure_detector, failure_detector_.get());
}

Device::~Device() = default;

void Device::stop() {
    thread_.reset();
    const Guard guard = lock();
    endpoints_.close_remote();
    serving_.store(false);
    node_.flags().finalized = true;
    network_.reset();
}

bool Device::progress() noexcept {
    const Guard guard = try_lock();
    note_attention();
    if (!guard) {
        // The holder may be the progress thread, which shares this core.
        sched_yield();
        return false;
    }
    try {
        push_all();
        const bool moved = network_ ? poll_eagerly() : poll();
        if (node_.awaits_answers()) node_.wake_if_idle(Clock::now());
        if (++progress_calls_ % 64 == 0) failure_detector_->check_endpoints();
        return moved;
    } catch (const std::exception& error) {
        disconnect_all(error);
        return false;
    }
}

// A turn of the host's loop takes several polls' time, so for a while after traffic we take the larger share.
bool Device::poll_eagerly() {
    bool moved = poll();
    for (int extra = 0; extra < 32 && eager_polls_ > 0 && !moved; ++extra, --eager_polls_) moved = poll();
    if (moved) eager_polls_ = 128;
    return moved;
}

void Device::progress_with_host() {
    if (serving()) progress();
    host_progress_.drain();
    if (oversubscribed()) sched_yield();
}

void Device::start_serving() {
    if (serving()) return;
    const Guard guard = lock();
    if (!thread_ && settings_.progress_thread) thread_ = std::make_unique<ProgressThread>(*this, wake_event_);
    serving_.store(true, std::memory_order_release);
    node_.flags().serves.store(thread_ != nullptr, std::memory_order_relaxed);
}

void Device::publish(Request* request, void* host_handle) {
    const Guard guard = lock();
    request->host_handle = host_handle;
    finished_.add_part(request);
}

std::vector<std::unique_ptr<Request>> Device::reap() {
    if (!finished_.any()) return {};
    Guard guard = lock();
    auto requests = finished_.take();
    guard.unlock();
    for (const auto& request : requests)
        if (request->epilogue) request->epilogue(*request);
    return requests;
}

void Device::activate(ServiceId id) {
    active_ |= 1U << static_cast<unsigned>(id);
    if (thread_) thread_->wake();
}

Network& Device::network() {
    if (network_) return *network_;
    const auto find_peer = [this](ProcessId id) { return directory_.find(id); };
    network_ = std::make_unique<Network>(self().id, settings_, static_cast<Receiver&>(*this), find_peer,
                                         make_transport_);
    if (thread_) thread_->wake();
    return *network_;
}

Endpoint& Device::connect(Peer& peer) {
    return endpoints_.add(peer, peer.remote ? network().connect(peer) : node_.connect(peer));
}

bool Device::poll() {
    bool moved = node_.poll();
    if (network_) moved |= network_->transport().poll();
    for (std::size_t id = 0; active_ >> id != 0; ++id) {
        const unsigned bit = 1U << id;
        if ((active_ & bit) != 0 && (services_[id] == nullptr || !services_[id]->advance())) active_ &= ~bit;
    }
    return std::exchange(service_moved_, false) || moved;
}

void Device::found_neighbour(Peer& peer) { failure_detector_->watch(*peer.neighbour); }

bool Device::admits(ServiceId service, ByteView request) const {
    const auto id = static_cast<std::size_t>(service);
    return id >= service_count || services_[id] == nullptr || services_[id]->admits(request);
}

bool Device::serve(Peer& from, ServiceId service, ByteView request, ByteSpan reply) try {
    if (request.empty() && reply.empty()) return true;
    const auto id = static_cast<std::size_t>(service);
    return id < service_count && services_[id] != nullptr && services_[id]->serve(from, request, reply);
} catch (const std::exception& error) {
    // A connection disconnects by itself. A ring must get past the packet, so that is refused.
    if (from.remote) throw;
    node_.disconnect(from, loss_reason("a packet of its could not be served", error));
    return false;
}

void Device::answered(Peer& by, bool accepted, ByteView reply) {
    const PacketNumber packet = endpoints_.find(by)->outbox.count_answer();
    for (Service* service : services_)
        if (service != nullptr) service->answered(by, packet, accepted, reply);
}

void Device::lost(Peer& peer, const std::string& why) noexcept {
    if (peer.lost.exchange(true, std::memory_order_relaxed)) return;
    best_effort([&] { failure_detector_->record_loss(peer, why); });
    // No link to a lost peer opens another packet, so whatever is tried from here on fails at once.
    best_effort([&] { push(peer); });
    for (Service* service : services_)
        if (service != nullptr) best_effort([&] { service->lost(peer); });
}

void Device::disconnect_all(const std::exception& cause) noexcept {
    const std::string why = loss_reason("this process could not make progress", cause);
    for (Peer* peer : node_.neighbours()) node_.disconnect(*peer, why);
    if (network_) network_->disconnect_all(why);
}

}  // namespace sidewire
