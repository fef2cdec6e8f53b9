#include "device/device.hpp"

#include "device/liveness.hpp"
#include "device/progress_thread.hpp"

namespace sidewire {

Device::Device(Settings settings, Host host, TransportMaker make_transport, NodeId node)
    : settings_(std::move(settings)),
      host_(std::move(host)),
      make_transport_(std::move(make_transport)),
      directory_(node, settings_.mode() == DeviceMode::ucx),
      node_(self(), arena_, *this),
      liveness_(std::make_unique<Liveness>(*this)) {
    attach(ServiceId::liveness, liveness_.get());
}

Device::~Device() = default;

void Device::stop() {
    thread_.reset();
    const Guard guard = lock();
    unsent_.clear();
    for (Peer* peer : connected_)
        if (peer->remote) peer->outbox.reset();
    serving_.store(false);
    node_.flags().finalized = true;
    network_.reset();
}

bool Device::progress() {
    const Guard guard = try_lock();
    note_attention();
    if (!guard) {
        // The holder may be the progress thread, which shares this core.
        sched_yield();
        return false;
    }
    push_all();
    const bool moved = network_ ? poll_eagerly() : poll();
    if (node_.awaits_answers()) node_.wake_if_idle(Clock::now());
    if (++progress_calls_ % 64 == 0) watch_for_stalls();
    return moved;
}

// A turn of the host's loop takes several polls' time, so for a while after traffic we take the larger share.
bool Device::poll_eagerly() {
    bool moved = poll();
    for (int extra = 0; extra < 32 && eager_polls_ > 0 && !moved; ++extra, --eager_polls_) moved = poll();
    if (moved) eager_polls_ = 128;
    return moved;
}

// A request is waited for in the host, where no wait of ours would look for a loss.
void Device::watch_for_stalls() {
    const auto now = Clock::now();
    if (now < next_stall_check_) return;
    next_stall_check_ = now + std::chrono::seconds(1);
    bool stalled = false;
    for (Peer* peer : connected_)
        stalled |= peer->outbox && peer->outbox->stalled() && !peer->lost.load(std::memory_order_relaxed);
    if (stalled) look_for_losses();
}

void Device::progress_with_host() {
    if (serving()) progress();
    host_progress_.drain();
    if (oversubscribed()) sched_yield();
}

void Device::start_serving() {
    if (serving()) return;
    const Guard guard = lock();
    if (!thread_ && settings_.progress_thread) thread_ = std::make_unique<ProgressThread>(*this);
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
    if (thread_) thread_->rouse();
}

Network& Device::network() {
    if (network_) return *network_;
    const auto find_peer = [this](ProcessId id) { return directory_.find(id); };
    network_ = std::make_unique<Network>(self().id, settings_, static_cast<Receiver&>(*this), find_peer,
                                         make_transport_);
    if (thread_) thread_->rouse();
    return *network_;
}

Outbox& Device::connect(Peer& peer) {
    const auto list = [this](Outbox& outbox) {
        unsent_.push_back(&outbox);
        if (thread_) thread_->note_batch();
    };
    peer.outbox = std::make_unique<Outbox>(peer.remote ? network().connect(peer) : node_.connect(peer), list);
    connected_.push_back(&peer);
    return *peer.outbox;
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

void Device::push_all() {
    while (!unsent_.empty()) {
        Outbox* outbox = unsent_.back();
        unsent_.pop_back();
        outbox->push_listed();
    }
}

void Device::probe(Peer& peer) {
    if (&peer == &self() || peer.lost.load(std::memory_order_relaxed)) return;
    if (peer.neighbour == nullptr) {
        if (network_ && !peer.address.empty()) network_->transport().probe(peer);
    } else if (!peer.neighbour->arena().owner_lives()) {
        lost(peer, "its process has ended");
    }
}

void Device::look_for_losses() {
    const auto now = Clock::now();
    if (now < next_loss_check_) return;
    next_loss_check_ = now + std::chrono::milliseconds(900);
    for (Peer* peer : node_.neighbours()) probe(*peer);
    if (network_) network_->transport().check_links();
}

bool Device::admits(ServiceId service, ByteView request) const {
    const auto id = static_cast<std::size_t>(service);
    return id >= service_count || services_[id] == nullptr || services_[id]->admits(request);
}

bool Device::serve(Peer& from, ServiceId service, ByteView request, ByteSpan reply) {
    if (request.empty() && reply.empty()) return true;
    const auto id = static_cast<std::size_t>(service);
    return id < service_count && services_[id] != nullptr && services_[id]->serve(from, request, reply);
}

void Device::answered(Peer& by, bool accepted, ByteView reply) {
    const PacketNumber packet = by.outbox->count_answer();
    for (Service* service : services_)
        if (service != nullptr) service->answered(by, packet, accepted, reply);
}

void Device::lost(Peer& peer, const std::string& why) {
    if (!losses_.emplace(&peer, why).second) return;
    peer.lost.store(true, std::memory_order_relaxed);
    // No link to a lost peer opens another packet, so whatever is tried from here on fails at once.
    if (peer.outbox) peer.outbox->push();
    for (Service* service : services_)
        if (service != nullptr) service->lost(peer);
}

}  // namespace sidewire
