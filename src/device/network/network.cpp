#include "device/network/network.hpp"

#include <cstring>
#include <utility>

#include "device/network/connection.hpp"

namespace sidewire {
namespace {

// A connection also receives, and may do so before anything is sent, so the network owns it.
class ConnectionLink final : public Link {
public:
    explicit ConnectionLink(Connection& connection) : connection_(connection) {}
    Limits limits() const override { return Connection::limits; }
    ByteSpan open(Bytes least) override { return connection_.open(least); }
    bool send(const PacketHead& head) override { return connection_.send(head); }

private:
    Connection& connection_;
};

}  // namespace

Network::Network(ProcessId self, const Settings& settings, Receiver& receiver, PeerFinder find_peer,
                 const TransportMaker& make_transport)
    : self_(self),
      settings_(settings),
      receiver_(receiver),
      find_peer_(std::move(find_peer)),
      transport_(make_transport(*this)) {}

Network::~Network() = default;

std::unique_ptr<Link> Network::connect(Peer& peer) {
    return std::make_unique<ConnectionLink>(connection(peer));
}

void Network::resume() {
    if (held_.empty()) return;
    for (Connection* connection : std::exchange(held_, {})) connection->resume();
}

// A service that hears of a loss may connect to another peer, which reorders the table.
void Network::disconnect_all(const std::string& why) noexcept {
    for (std::size_t size = 0; std::exchange(size, connections_.size()) != connections_.size();)
        for (const auto& [id, connection] : connections_) {
            connection->disconnect(why);
            if (connections_.size() != size) break;
        }
}

Connection& Network::connection(Peer& peer) {
    if (const auto known = connections_.find(peer.id); known != connections_.end()) return *known->second;
    return *connections_.emplace(peer.id, std::make_unique<Connection>(*this, peer)).first->second;
}

void Network::arrived(ByteView frame) noexcept {
    FrameHead head{};
    if (frame.size() < sizeof head) return;
    std::memcpy(&head, frame.data(), sizeof head);
    // Ranks learn of each other before either sends, so an unknown sender is not one of ours.
    const ByteView body = frame.subspan(sizeof head);
    if (const auto known = connections_.find(head.from); known != connections_.end())
        return known->second->arrived(head, body);
    Peer* peer = nullptr;
    const bool connected = best_effort([&] {
        peer = find_peer_(head.from);
        if (peer != nullptr && !peer->address.empty()) connection(*peer).arrived(head, body);
    });
    if (!connected && peer != nullptr) receiver_.lost(*peer, "out of memory");
}

}  // namespace sidewire
