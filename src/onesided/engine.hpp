#pragma once

#include <thread>

#include "onesided/rdma.hpp"

namespace sidewire {

class Messenger;
struct Remote;

// What the windows of one process share: both halves of the protocol, joined to the device's channels.
class Engine final : private Service {
public:
    explicit Engine(Device& device);
    ~Engine();

    Device& device() { return device_; }

    // How many shared windows there are, through which a program's loads can reach other windows' memory.
    // Orders nothing.
    std::atomic<int>& shared_windows() { return shared_windows_; }
    bool has_deferred() const { return has_deferred_.load(std::memory_order_relaxed); }

    // All that follows needs the device's lock.

    Server& server() { return server_; }
    Rdma& rdma() { return rdma_; }
    Stream& stream(Peer& peer);
    FencesLeft& fences_left() { return fences_left_; }

    // A lock that its thread has called for, and that has not been asked of the target yet.
    struct DeferredLock {
        std::thread::id thread;
        Messenger* messenger;
        Remote* remote;
    };
    void defer(const DeferredLock& lock);
    void forget_deferred(const Remote* remote);
    std::optional<DeferredLock> deferred_by(std::thread::id thread) const;

private:
    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) override;
    void lost(Peer& peer) override;
    bool advance() override { return server_.advance(); }
    Stream* find_stream(const Peer& peer) const;

    Device& device_;
    FencesLeft fences_left_;
    std::atomic<int> shared_windows_{0};
    Server server_;
    Rdma rdma_{device_, server_};
    std::vector<std::unique_ptr<Stream>> streams_;  // by Peer::index
    std::vector<DeferredLock> deferred_;            // at most one for each thread
    std::atomic<bool> has_deferred_{false};         // a thread needs to see only its own
};

}  // namespace sidewire
