#pragma once

#include <functional>

#include "base/settings.hpp"
#include "device/network/frame.hpp"

namespace sidewire {

// Memory that other processes can reach by RDMA for as long as this exists. It may outlive the transport.
struct Registration {
    std::vector<std::byte> key;
    std::shared_ptr<void> pin;
};

// A contiguous copy between this process and a peer's registered memory.
struct RemoteCopy {
    bool outward;
    ByteSpan here;
    Bytes there;  // an address in the peer
    ByteView key;
    // Called once, perhaps at once: with true when the bytes are in place at their destination.
    std::function<void(bool)> done;
};

// Delivers each frame once, in any order. UCX is one; tests bring others. Used with the device's lock held.
class Transport {
public:
    // Called only from within poll.
    class Listener {
    public:
        virtual void arrived(ByteView frame) noexcept = 0;
        virtual void failed(Peer& peer, const std::string& why) = 0;
        virtual FramePool& frames() = 0;
        virtual const Settings& settings() const = 0;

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

    // Connects to the peer, so that its death will end in Listener::failed.
    virtual void probe(Peer& peer) = 0;
    // Called about once a second while something waits: fails the peers whose links have gone silent.
    virtual void check_links() = 0;

    // Whether a RemoteCopy would need no help from the peer's processor.
    virtual bool has_rdma(Peer& peer) = 0;
    // Without a pin if the memory cannot be registered.
    virtual Registration register_memory(ByteSpan memory) = 0;
    virtual void copy(Peer& peer, RemoteCopy copy) = 0;

    // After a successful arm, the descriptor turns readable when there is something to poll for.
    virtual bool arm() = 0;
    virtual int descriptor() const = 0;
};

using TransportMaker = std::function<std::unique_ptr<Transport>(Transport::Listener&)>;

}  // namespace sidewire
