#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "device/shm/control_socket.hpp"
#include "device/shm/neighbour.hpp"
#include "device/shm/ring.hpp"

namespace sidewire {

// Equal for the processes that can reach each other's control sockets.
NodeId this_node();

// This process's dealings with the others on its node. Used with the device's lock held.
class Node {
public:
    Node(Peer& self, Arena& arena, Receiver& receiver);

    // One step of swapping arenas with a peer, who must do the same; true once it is a neighbour.
    bool greet(Peer& peer);
    std::unique_ptr<Link> connect(Peer& peer);
    // Loses the peer, and tells it, as it would otherwise wait for ever for its answers.
    void disconnect(Peer& peer, const std::string& why) noexcept;

    // Serves requests and collects answers; true if there were any.
    bool poll();
    // Serves all that is in the rings now.
    void serve_backlog();
    std::span<Peer* const> neighbours() const { return neighbours_; }
    bool awaits_answers() const { return !waiting_.empty(); }
    // Wakes the progress threads of the neighbours that have left a packet lying.
    void wake_if_idle(Clock::time_point now);
    // Gives up the core, and lets neighbours know that there is no need to wake anything. Needs no lock.
    void yield_between_polls();
    // False if its thread was not asleep. Needs no lock.
    bool wake(Peer& peer);

    // For the progress thread, which sleeps on the descriptor.
    int descriptor() const { return control_.descriptor(); }
    void read_control_messages();
    ProcessFlags& flags() { return self_.flags(); }

    // Whether the processes known on this node outnumber their cores. Needs no lock.
    bool oversubscribed() const { return oversubscribed_.load(std::memory_order_relaxed); }

private:
    class RingLink;
    // The exchange of arenas with one process.
    struct Handshake {
        Peer* peer = nullptr;  // once we have learnt of it; its control message may come first
        bool greeted = false;
        std::string failure;  // why its arena cannot be mapped
        std::unique_ptr<ArenaView> arena;
        std::unique_ptr<Neighbour> neighbour;
    };

    void admit(Peer& peer, Handshake& handshake);
    void handle(ControlSocket::Message& message, Handshake& handshake);
    bool serve_rings();
    bool collect_answers();

    Arena& arena_;
    Receiver& receiver_;
    Neighbour self_;
    ControlSocket control_;
    std::unordered_map<ProcessId, Handshake> handshakes_;
    std::vector<RingReceiver> incoming_;
    std::size_t last_served_ = 0;     // in incoming_
    std::vector<RingLink*> waiting_;  // the links with unanswered packets
    std::vector<Peer*> neighbours_;
    cpu_set_t cpus_{};
    std::atomic<bool> oversubscribed_{false};
};

}  // namespace sidewire
