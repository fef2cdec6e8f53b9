#include "onesided/engine.hpp"

namespace sidewire {

Engine::Engine(Device& device) : device_(device), server_(device) {
    const Device::Guard guard = device_.lock();
    device_.attach(ServiceId::onesided, this);
    device_.attach(ServiceId::rdma, &rdma_);
}

Engine::~Engine() {
    const Device::Guard guard = device_.lock();
    device_.attach(ServiceId::onesided, nullptr);
    device_.attach(ServiceId::rdma, nullptr);
}

void Engine::defer(const DeferredLock& lock) {
    deferred_.push_back(lock);
    has_deferred_.store(true, std::memory_order_relaxed);
}

void Engine::forget_deferred(const Remote* remote) {
    std::erase_if(deferred_, [&](const DeferredLock& lock) { return lock.remote == remote; });
    has_deferred_.store(!deferred_.empty(), std::memory_order_relaxed);
}

std::optional<Engine::DeferredLock> Engine::deferred_by(std::thread::id thread) const {
    for (const DeferredLock& lock : deferred_)
        if (lock.thread == thread) return lock;
    return std::nullopt;
}

Stream* Engine::find_stream(const Peer& peer) const {
    return peer.index < streams_.size() ? streams_[peer.index].get() : nullptr;
}

Stream& Engine::stream(Peer& peer) {
    if (peer.index >= streams_.size()) streams_.resize(peer.index + 1);
    auto& stream = streams_[peer.index];
    if (!stream) stream = std::make_unique<Stream>(device_, peer);
    return *stream;
}

bool Engine::serve(Peer& from, ByteView request, ByteSpan reply) try {
    return server_.serve(from, request, reply);
} catch (const std::exception&) {
    // Out of memory, or a lock whose holder died. The origin hears of it, and has a caller to tell.
    return false;
}

void Engine::answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) {
    if (Stream* stream = find_stream(by)) stream->answered(packet, accepted, reply);
}

void Engine::lost(Peer& peer) {
    if (Stream* stream = find_stream(peer)) stream->abandon(nullptr, " is lost: " + device_.why_lost(peer));
}

}  // namespace sidewire
