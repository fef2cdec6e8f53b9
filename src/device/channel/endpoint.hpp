#pragma once

#include "device/channel/outbox.hpp"
#include "device/channel/peer.hpp"

namespace sidewire {

// All that changes as one sender talks to one peer: the open packet, the link and their counters.
struct Endpoint {
    Endpoint(Peer& peer, std::unique_ptr<Link> link, std::function<void(Outbox&)> list)
        : peer(peer), outbox(std::move(link), std::move(list)) {}

    Peer& peer;
    Outbox outbox;
};

// One sender's endpoints, made on first use. A Peer points to none of this, so a thread could have a table of
// its own. The device has one, which its lock guards.
class EndpointTable {
public:
    // `on_batch` is called when a packet is opened that push_all has yet to send.
    explicit EndpointTable(std::function<void()> on_batch) : on_batch_(std::move(on_batch)) {}

    Endpoint* find(const Peer& peer) const {
        return peer.index < by_peer_.size() ? by_peer_[peer.index].get() : nullptr;
    }
    Endpoint& add(Peer& peer, std::unique_ptr<Link> link);
    // Before the network goes. Open packets stay unsent.
    void close_remote();

    void push_all() {
        while (!unsent_.empty()) {
            Outbox* outbox = unsent_.back();
            unsent_.pop_back();
            outbox->push_listed();
        }
    }
    bool has_unsent() const { return !unsent_.empty(); }
    // Whether a peer that is not lost owes an answer, and has given none since the last call.
    bool any_stalled();

private:
    std::vector<std::unique_ptr<Endpoint>> by_peer_;  // by Peer::index
    std::vector<Outbox*> unsent_;
    std::function<void()> on_batch_;
};

}  // namespace sidewire
