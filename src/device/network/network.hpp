#pragma once

#include <unordered_map>
#include <unordered_set>

#include "device/network/transport.hpp"

namespace sidewire {

class Connection;

// The channel to remote peers. Used with the device's lock held.
class Network final : private Transport::Listener {
public:
    using PeerFinder = std::function<Peer*(ProcessId)>;

    Network(ProcessId self, const Settings& settings, Receiver& receiver, PeerFinder find_peer,
            const TransportMaker& make_transport);
    ~Network();

    std::unique_ptr<Link> connect(Peer& peer);
    // Offers again the packets that were not admitted.
    void resume();
    void disconnect_all(const std::string& why) noexcept;
    Transport& transport() { return *transport_; }

private:
    friend class Connection;

    void arrived(ByteView frame) noexcept override;
    void failed(Peer& peer, const std::string& why) override { receiver_.lost(peer, why); }
    FramePool& frames() override { return frames_; }
    const Settings& settings() const override { return settings_; }
    Connection& connection(Peer& peer);

    ProcessId self_;
    const Settings& settings_;
    Receiver& receiver_;
    PeerFinder find_peer_;
    FramePool frames_;
    std::unordered_map<ProcessId, std::unique_ptr<Connection>> connections_;
    std::unordered_set<Connection*> held_;
    std::unique_ptr<Transport> transport_;
};

}  // namespace sidewire
