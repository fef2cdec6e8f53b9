#pragma once

#include <functional>

#include "device/network/frame.hpp"

namespace sidewire {

// Delivers each frame once, in any order. UCX is one; tests bring others. Used with the device's lock held.
class Transport {
public:
    class Listener {
    public:
        virtual void arrived(ByteView frame) = 0;
        virtual void failed(Peer& peer, const std::string& why) = 0;
        virtual FramePool& frames() = 0;

    protected:
        ~Listener() = default;
    };

    virtual ~Transport() = default;

    // What other processes need, as Peer::address, to send to this one.
    virtual ByteView address() const = 0;
    // Connects on first use. May be called from within Listener::arrived.
    virtual void send(Peer& to, FramePtr frame) = 0;
    // True if anything happened.
    virtual bool poll() = 0;
    // Called about once a second while a wait depends on the peer; a dead one must end in Listener::failed.
    virtual void probe(Peer& peer) = 0;

    // After a successful arm, the descriptor turns readable when there is something to poll for.
    virtual bool arm() = 0;
    virtual int descriptor() const = 0;
};

using TransportMaker = std::function<std::unique_ptr<Transport>(Transport::Listener&)>;

}  // namespace sidewire
