#pragma once

#include <array>
#include <mutex>

#include "base/settings.hpp"
#include "device/channel/endpoint.hpp"
#include "device/directory.hpp"
#include "device/host_progress.hpp"
#include "device/network/network.hpp"
#include "device/request.hpp"
#include "device/shm/node.hpp"

namespace sidewire {

class FailureDetector;
class ProgressThread;

// A layer's end of the channels. Called with the device's lock held, perhaps on the progress thread,
// so it neither waits, throws nor touches the host.
class Service {
public:
    // A remote peer's packet that is not admitted waits, with all that follow it, for Network::resume.
    virtual bool admits(ByteView /*request*/) const { return true; }
    virtual bool serve(Peer& from, ByteView request, ByteSpan reply) = 0;
    // Called for every packet, whichever service sent it.
    virtual void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) = 0;
    virtual void lost(Peer& peer) = 0;
    // Called on every poll from Device::activate until it returns false: for work that no packet prompts.
    virtual bool advance() = 0;

protected:
    ~Service() = default;
};

// One process's channels, shared memory and progress. One lock guards all but the arena and the directory.
class Device final : private Receiver {
public:
    using Guard = std::unique_lock<PoliteLock>;

    // Tests pass a transport and a node of their own.
    Device(Settings settings, Host host, TransportMaker make_transport, NodeId node = this_node());
    ~Device();

    const Settings& settings() const { return settings_; }
    const Host& host() const { return host_; }
    // For windows that are made from now on. Until then, only one thread at a time has been calling.
    void allow_threads() { host_.threads = true; }
    HostProgress& host_progress() { return host_progress_; }
    Arena& arena() { return arena_; }
    Directory& directory() { return directory_; }
    Peer& self() { return directory_.self(); }
    // Whether packets are served while the program waits in the host.
    bool is_attended() const { return settings_.progress_thread || host_.polls_device; }
    bool oversubscribed() const { return node_.oversubscribed(); }

    Guard lock() { return Guard(lock_); }
    bool lock_is_wanted() const { return lock_.wanted(); }
    Guard try_lock() { return {lock_, std::try_to_lock}; }

    // For the host's progress loop, and for calls that a program may spin on; true if anything happened.
    bool progress() noexcept;
    // Drives the host as well, and lets others have the core if it is shared.
    void progress_with_host();
    // From here on, other ranks may send to this one at any time.
    void start_serving();
    void serve_if_asked() {
        if (node_.flags().asked_to_serve.load(std::memory_order_relaxed)) start_serving();
    }
    // Ends the progress thread and the network. The arena stays, as a program may still read its memory.
    void stop();
    bool serving() const { return serving_.load(std::memory_order_acquire); }

    // Gives a request its host's handle, with which reap will return it.
    void publish(Request* request, void* host_handle);
    // The requests that have finished since the last call, after their epilogues.
    std::vector<std::unique_ptr<Request>> reap();

    // All that follows needs the lock.

    FinishedRequests& finished() { return finished_; }
    void attach(ServiceId id, Service* service) { services_[static_cast<std::size_t>(id)] = service; }
    void activate(ServiceId id);

    Node& node() { return node_; }
    // Loads UCX on first use.
    Network& network();
    Network* network_if_any() { return network_.get(); }
    EndpointTable& endpoints() { return endpoints_; }
    Outbox& outbox(Peer& peer) {
        Endpoint* endpoint = endpoints_.find(peer);
        return (endpoint != nullptr ? *endpoint : connect(peer)).outbox;
    }

    // Serves what has arrived; true if anything had.
    bool poll();
    // The same for a thread of the program. Serving takes long, and the progress thread must not think it
    // away.
    bool poll_attentively() {
        const bool moved = poll();
        if (moved) note_attention();
        return moved;
    }
    // Sends the peer's open batch, if there is one.
    void push(const Peer& peer) {
        if (Endpoint* endpoint = endpoints_.find(peer)) endpoint->outbox.push();
    }
    void push_all() { endpoints_.push_all(); }
    bool has_sends_pending() const { return endpoints_.has_unsent() || node_.awaits_answers(); }
    bool active() const { return active_ != 0; }
    // For a service whose advance got further, so that the poll counts as one in which something happened.
    void note_movement() { service_moved_ = true; }
    // Says that a thread of the program is polling, so that the progress thread can keep away.
    void note_attention() { attention_.store(attention() + 1, std::memory_order_relaxed); }
    std::uint64_t attention() const { return attention_.load(std::memory_order_relaxed); }

    FailureDetector& failure_detector() { return *failure_detector_; }
    void lost(Peer& peer, const std::string& why) noexcept override;
    // For an exception in a poll that has no caller to take it, and no one peer to blame. Any packet may have
    // been dropped, so all peers are lost and told so, and what is pending on either side fails.
    void disconnect_all(const std::exception& cause) noexcept;

private:
    Endpoint& connect(Peer& peer);
    bool poll_eagerly();
    void found_neighbour(Peer& peer) override;
    bool admits(ServiceId service, ByteView request) const override;
    bool serve(Peer& from, ServiceId service, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, bool accepted, ByteView reply) override;

    alignas(cache_line) PoliteLock lock_;
    std::atomic<std::uint64_t> attention_{0};  // orders nothing
    std::atomic<bool> serving_{false};         // publishes thread_
    unsigned active_ = 0;                      // a bit for each service
    bool service_moved_ = false;
    Settings settings_;
    Host host_;
    HostProgress host_progress_{host_};
    TransportMaker make_transport_;
    std::array<Service*, service_count> services_{};
    Arena arena_;
    Directory directory_;
    EndpointTable endpoints_;
    FinishedRequests finished_;
    Node node_;
    std::unique_ptr<FailureDetector> failure_detector_;
    unsigned progress_calls_ = 0;
    int eager_polls_ = 0;
    std::unique_ptr<Network> network_;
    Descriptor wake_event_;  // made early: the program may have no descriptor left when the thread starts
    std::unique_ptr<ProgressThread> thread_;
};

}  // namespace sidewire
