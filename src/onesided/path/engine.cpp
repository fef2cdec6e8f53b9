#include "onesided/path/engine.hpp"

#include "device/failure_detector.hpp"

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

void Engine::post(Peer& to, const wire::Message& message) {
    Stream& way = stream(to);
    if (way.post(message) || std::ranges::find(backlogged_, &way) != backlogged_.end()) return;
    backlogged_.push_back(&way);
    device_.activate(ServiceId::onesided);
}

void Engine::keep_advancing(LockHandler& handler) {
    if (std::ranges::find(advancing_, &handler) != advancing_.end()) return;
    advancing_.push_back(&handler);
    device_.activate(ServiceId::onesided);
}

bool Engine::advance() {
    std::erase_if(advancing_, [](LockHandler* handler) { return !handler->advance(); });
    std::erase_if(backlogged_, [](Stream* stream) {
        const bool empty = stream->send_backlog();
        stream->outbox().push();
        return empty;
    });
    return !advancing_.empty() || !backlogged_.empty();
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
    if (Stream* stream = find_stream(peer))
        stream->abandon(nullptr, " is lost: " + device_.failure_detector().why_lost(peer));
}

}  // namespace sidewire
