#include "device/shm/node.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "base/error.hpp"
#include "base/spin_lock.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// A neighbour that is polling answers well within this.
constexpr auto patience_before_waking = 3us;
// One that was woken just now needs time to get its core back from its own progress thread. Without that,
// every packet would wake the thread again.
constexpr auto patience_after_waking = 25us;

// One that has only given up its core will poll when it gets it back, unless a rank that computes keeps it.
constexpr auto patience_while_attentive = 100us;

// Rings shrink as the node fills, so that a process's rings stay within about 4 MiB.
Bytes ring_bytes(std::size_t neighbours) {
    const auto share = std::bit_floor((4U << 20) / std::max<std::size_t>(neighbours, 1));
    return std::clamp<Bytes>(static_cast<Bytes>(share), 16 << 10, 256 << 10);
}

}  // namespace

NodeId this_node() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    struct stat network {};
    checked(stat("/proc/self/ns/net", &network), "identify this network namespace in /proc");
    return NodeId{std::hash<std::string>{}(text(boot, ' ', network.st_ino, ' ', getuid()))};
}

class Node::RingLink final : public Link {
public:
    RingLink(Node& node, Peer& peer)
        : node_(node), peer_(peer), ring_(node.arena_, ring_bytes(node.neighbours_.size())) {}

    Limits limits() const override { return ring_.limits(); }
    ByteSpan open(Bytes least) override {
        if (peer_.lost.load(std::memory_order_relaxed)) return {};
        return announced_ || announce() ? ring_.open(least) : ByteSpan{};
    }

    bool send(const PacketHead& head) override {
        const bool listed = ring_.waiting();
        ring_.send(head);
        if (!listed) node_.waiting_.push_back(this);
        return true;
    }

    bool collect() try { return ring_.collect(peer_, node_.receiver_); } catch (const std::exception& error) {
        node_.disconnect(peer_, loss_reason("an answer of its could not be taken", error));
        return true;
    }
    bool waiting() const { return ring_.waiting() && !peer_.lost.load(std::memory_order_relaxed); }

    void wake_if_idle(Clock::time_point now) {
        if (stuck_at_ != ring_.answered()) {
            stuck_at_ = ring_.answered();
            stuck_since_ = now;
        } else if (now - stuck_since_ > patience_before_waking && now - woken_at_ > patience_after_waking) {
            const bool attentive = peer_.neighbour->flags().attentive.load(std::memory_order_relaxed);
            if (attentive && now - stuck_since_ < patience_while_attentive) return;
            stuck_since_ = now;
            if (node_.wake(peer_)) woken_at_ = now;
        }
    }

private:
    bool announce() {
        const Place place = node_.arena_.place_of(ring_.address());
        announced_ =
            node_.control_.send(peer_.id, ControlSocket::Kind::ring, place) == ControlSocket::Outcome::sent;
        peer_.neighbour->flags().control_pending.store(true);
        return announced_;
    }

    Node& node_;
    Peer& peer_;
    RingSender ring_;
    bool announced_ = false;
    PacketNumber stuck_at_ = -1;
    Clock::time_point stuck_since_;
    Clock::time_point woken_at_;
};

Node::Node(Peer& self, Arena& arena, Receiver& receiver)
    : arena_(arena), receiver_(receiver), self_(arena.view(), getpid()), control_(self.id) {
    sched_getaffinity(0, sizeof cpus_, &cpus_);
    flags().id = self.id;
    flags().address = reinterpret_cast<Bytes>(&flags());
    flags().cpus = cpus_;
    self.neighbour = &self_;
}

bool Node::greet(Peer& peer) {
    if (peer.neighbour != nullptr) return true;
    read_control_messages();
    Handshake& handshake = handshakes_[peer.id];
    handshake.peer = &peer;
    if (!handshake.greeted) {
        const auto outcome =
            control_.send(peer.id, ControlSocket::Kind::arena, nowhere, arena_.view().file());
        if (outcome == ControlSocket::Outcome::gone)
            receiver_.lost(peer, "its socket on this node does not answer");
        handshake.greeted = outcome == ControlSocket::Outcome::sent;
    }
    if (!handshake.failure.empty()) fail(ErrorClass::other, handshake.failure);
    if (handshake.greeted && handshake.arena) admit(peer, handshake);
    return peer.neighbour != nullptr;
}

void Node::admit(Peer& peer, Handshake& handshake) {
    peer.neighbour = handshake.neighbour.get();
    neighbours_.push_back(&peer);
    receiver_.found_neighbour(peer);
    CPU_OR(&cpus_, &cpus_, &peer.neighbour->flags().cpus);
    oversubscribed_.store(std::ssize(neighbours_) >= CPU_COUNT(&cpus_), std::memory_order_relaxed);
}

std::unique_ptr<Link> Node::connect(Peer& peer) { return std::make_unique<RingLink>(*this, peer); }

void Node::disconnect(Peer& peer, const std::string& why) noexcept {
    if (peer.lost.load(std::memory_order_relaxed)) return;
    control_.send(peer.id, ControlSocket::Kind::disconnect);
    if (peer.neighbour != nullptr) peer.neighbour->flags().control_pending.store(true);
    receiver_.lost(peer, why);
}

void Node::read_control_messages() {
    flags().control_pending.store(false);
    while (auto message = control_.receive()) {
        if (message->note.kind == ControlSocket::Kind::wake) continue;
        Handshake& handshake = handshakes_[message->note.from];
        try {
            handle(*message, handshake);
        } catch (const std::exception& error) {
            handshake.failure = loss_reason("cannot take a neighbour's shared memory", error);
            // Before it is a neighbour, greet reports the failure, and wire-up tells all ranks.
            if (handshake.peer != nullptr && handshake.peer->neighbour != nullptr)
                disconnect(*handshake.peer, handshake.failure);
        }
    }
}

void Node::handle(ControlSocket::Message& message, Handshake& handshake) {
    const ControlSocket::Kind kind = message.note.kind;
    if (kind == ControlSocket::Kind::arena && !handshake.arena) {
        if (!message.file) fail(ErrorClass::other, "raise the limit on open files");
        auto arena = std::make_unique<ArenaView>(std::move(message.file), false);
        handshake.neighbour = std::make_unique<Neighbour>(*arena, message.pid);
        handshake.arena = std::move(arena);
        handshake.failure.clear();
    } else if (kind == ControlSocket::Kind::ring && handshake.peer != nullptr && handshake.arena) {
        incoming_.emplace_back(handshake.arena->get<Ring>(message.note.place), *handshake.peer);
    } else if (kind == ControlSocket::Kind::disconnect && handshake.peer != nullptr) {
        receiver_.lost(*handshake.peer, "it could not take a packet of ours");
    }
}

bool Node::poll() {
    if (flags().control_pending.load(std::memory_order_relaxed)) [[unlikely]]
        read_control_messages();
    const bool served = serve_rings();
    return collect_answers() || served;
}

void Node::serve_backlog() {
    if (flags().control_pending.load()) read_control_messages();
    for (std::size_t turn = 0; turn < Ring::cell_count && serve_rings(); ++turn) continue;
}

bool Node::serve_rings() {
    bool served = false;
    for (RingReceiver& ring : incoming_) {
        if (!ring.has_request()) continue;
        last_served_ = &ring - incoming_.data();
        flags().attentive.store(true, std::memory_order_relaxed);
        ring.serve_one(receiver_);
        flags().attentive.store(false, std::memory_order_relaxed);
        served = true;
    }
    if (!served && !incoming_.empty()) incoming_[last_served_].anticipate();
    return served;
}

bool Node::collect_answers() {
    bool collected = false;
    for (std::size_t i = 0; i < waiting_.size();) {
        collected |= waiting_[i]->collect();
        if (waiting_[i]->waiting()) {
            ++i;
        } else {
            waiting_[i] = waiting_.back();
            waiting_.pop_back();
        }
    }
    return collected;
}

void Node::wake_if_idle(Clock::time_point now) {
    for (RingLink* link : waiting_) link->wake_if_idle(now);
}

void Node::yield_between_polls() {
    // Ranks that share cores soon hand them back. Anything else that takes this one need not.
    flags().attentive.store(oversubscribed(), std::memory_order_relaxed);
    sched_yield();
    flags().attentive.store(false, std::memory_order_relaxed);
}

bool Node::wake(Peer& peer) {
    std::atomic<bool>& asleep = peer.neighbour->flags().thread_asleep;
    if (!asleep.load(std::memory_order_relaxed) || !asleep.exchange(false)) return false;
    if (control_.send(peer.id, ControlSocket::Kind::wake) == ControlSocket::Outcome::full) asleep.store(true);
    return true;
}

}  // namespace sidewire
