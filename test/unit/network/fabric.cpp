#include "network/fabric.hpp"

#include <cstring>

namespace sidewire::simulated {

class Fabric::Port final : public Transport {
public:
    Port(Fabric& fabric, Listener& listener, ProcessId self, std::function<void()> on_poll)
        : fabric_(fabric), listener_(listener), self_(self), on_poll_(std::move(on_poll)) {}

    ByteView address() const override { return address_; }

    void send(Peer& to, FramePtr frame) override {
        probe(to);
        if (fabric_.unplugged_.contains(self_)) return;
        std::vector<std::byte> bytes(frame->view().begin(), frame->view().end());
        if (fabric_.mirror) {
            const ProcessId from = fabric_.mirror(to.id);
            std::memcpy(bytes.data() + offsetof(FrameHead, from), &from, sizeof from);
        }
        const Tick due = fabric_.schedule(fabric_.mirror ? self_ : to.id,
                                          [bytes = std::move(bytes)](Listener& at) { at.arrived(bytes); });
        ++fabric_.frames_from[self_];
        Tick& latest = latest_due_[to.id];
        if (due < latest) ++fabric_.frames_overtaken;
        latest = std::max(latest, due);
    }

    bool poll() override {
        on_poll_();
        auto& due = fabric_.due_[self_];
        if (due.empty() || due.begin()->first > fabric_.now || fabric_.unplugged_.contains(self_))
            return false;
        ++fabric_.events;
        due.extract(due.begin()).mapped()(listener_);
        return true;
    }

    void probe(Peer& peer) override {
        if (fabric_.endpoints_of[self_].insert(peer.id).second) connected_.push_back(&peer);
        if (fabric_.unplugged_.contains(peer.id))
            fabric_.schedule(self_, [&peer](Listener& at) { at.failed(peer, "it was unplugged"); });
    }
    void check_links() override {
        for (Peer* peer : connected_) probe(*peer);
    }

    bool has_rdma(Peer& /*peer*/) override { return false; }

    Registration register_memory(ByteSpan memory) override {
        const std::int64_t key = ++fabric_.registrations;
        const auto bytes = std::as_bytes(std::span(&key, 1));
        Registration registration{{bytes.begin(), bytes.end()}, std::make_shared<int>()};
        fabric_.registered_[key] = {memory, registration.pin};
        return registration;
    }

    // The bytes move at the last moment, and without the peer's knowledge.
    void copy(Peer& peer, RemoteCopy copy) override {
        std::int64_t key = 0;
        std::memcpy(&key, copy.key.data(), sizeof key);
        ++fabric_.copies;
        fabric_.schedule(self_, [this, &peer, key, copy = std::move(copy)](Listener& /*at*/) {
            const auto& [memory, pin] = fabric_.registered_.at(key);
            auto* there = reinterpret_cast<std::byte*>(copy.there);
            if (pin.expired() || there < memory.data() ||
                there + copy.here.size() > memory.data() + memory.size())
                ++fabric_.copies_into_unregistered_memory;
            else if (copy.outward)
                std::memcpy(there, copy.here.data(), copy.here.size());
            else
                std::memcpy(copy.here.data(), there, copy.here.size());
            copy.done(!fabric_.unplugged_.contains(peer.id));
        });
    }

    bool arm() override { return false; }
    int descriptor() const override { return -1; }

private:
    Fabric& fabric_;
    Listener& listener_;
    ProcessId self_;
    std::function<void()> on_poll_;
    std::array<std::byte, 200> address_{};  // about as long as UCX's, with InfiniBand
    std::vector<Peer*> connected_;
    std::unordered_map<ProcessId, Tick> latest_due_;
};

std::unique_ptr<Transport> Fabric::plug_in(Transport::Listener& listener, ProcessId self,
                                           std::function<void()> on_poll) {
    return std::make_unique<Port>(*this, listener, self, std::move(on_poll));
}

Tick Fabric::schedule(ProcessId at, Delivery delivery) {
    ++events;
    const Tick due = now + 1 + static_cast<Tick>(random_() % longest_delay_);
    due_[at].emplace(due, std::move(delivery));
    return due;
}

}  // namespace sidewire::simulated
