#pragma once

#include "onesided/path/rdma.hpp"

namespace sidewire {

// What the windows of one process share: both halves of the protocol, joined to the device's channels.
class Engine final : private Service {
public:
    explicit Engine(Device& device);
    ~Engine();

    Device& device() { return device_; }
    // How many windows have given the program a pointer to another rank's memory, through which its own loads
    // can reach what any window exposes. Orders nothing.
    std::atomic<int>& windows_with_pointers() { return windows_with_pointers_; }

    // All that follows needs the device's lock.

    Server& server() { return server_; }
    Rdma& rdma() { return rdma_; }
    Stream& stream(Peer& peer);
    FencesLeft& fences_left() { return fences_left_; }

    // Sends a message that moves no data, now or once there is room, after all that went to that peer before.
    void post(Peer& to, const wire::Message& message);
    // Has the handler advanced on every poll, until it says that it is done, or is forgotten.
    void keep_advancing(LockHandler& handler);
    void forget(const LockHandler& handler) { std::erase(advancing_, &handler); }

private:
    bool admits(ByteView request) const override { return server_.admits(request); }
    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) override;
    void lost(Peer& peer) override;
    bool advance() override;
    Stream* find_stream(const Peer& peer) const;

    Device& device_;
    FencesLeft fences_left_;
    std::atomic<int> windows_with_pointers_{0};
    Server server_;
    Rdma rdma_{device_, server_};
    std::vector<std::unique_ptr<Stream>> streams_;  // by Peer::index
    std::vector<Stream*> backlogged_;
    std::vector<LockHandler*> advancing_;
};

}  // namespace sidewire
