#include "device/channel/endpoint.hpp"

namespace sidewire {

Endpoint& EndpointTable::add(Peer& peer, std::unique_ptr<Link> link) {
    if (peer.index >= by_peer_.size()) by_peer_.resize(peer.index + 1);
    by_peer_[peer.index] = std::make_unique<Endpoint>(peer, std::move(link), [this](Outbox& outbox) {
        unsent_.push_back(&outbox);
        on_batch_();
    });
    return *by_peer_[peer.index];
}

void EndpointTable::close_remote() {
    unsent_.clear();
    for (auto& endpoint : by_peer_)
        if (endpoint && endpoint->peer.remote) endpoint.reset();
}

bool EndpointTable::any_stalled() {
    bool stalled = false;
    for (const auto& endpoint : by_peer_)
        stalled |=
            endpoint && endpoint->outbox.stalled() && !endpoint->peer.lost.load(std::memory_order_relaxed);
    return stalled;
}

}  // namespace sidewire
