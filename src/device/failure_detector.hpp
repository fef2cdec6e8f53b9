#pragma once

#include <unordered_map>
#include <unordered_set>

#include "device/team.hpp"

namespace sidewire {

inline constexpr int any_rank = -1;

// Whom a wait depends on, so that it ends in an error if they die.
struct WaitDependency {
    const Team* team;                         // null before there is one
    int rank;                                 // the one that is waited for, or any_rank
    bool whole_team = false;                  // that rank may itself be waiting for any other
    const std::vector<int>* ranks = nullptr;  // with any_rank: those that are waited for, if it is known
};

// When a wait next probes its ranks. Each wait starts with a fresh one.
struct ProbeTimer {
    Clock::time_point due{};
};

// Decides which processes are lost, and ends the waits that depend on them.
//
// A neighbour is lost when its process has ended, and a remote peer when its channel says so. Nothing is
// probed until a wait has lasted a second, so a job in which nobody waits sends nothing. The waiting rank
// then also asks its peer which processes that one knows to be lost, so the news follows each chain of waits.
// Used with the device's lock held.
class FailureDetector final : public Service {
public:
    explicit FailureDetector(Device& device) : device_(device) {}
    ~FailureDetector();

    // For a wait to call again and again. Throws once a rank that it depends on is lost.
    void check(const WaitDependency& dependency, ProbeTimer& timer, Clock::time_point now);
    // Throws if the peer is known to be lost.
    void require_alive(const Peer& peer, int rank) const;
    // Probes the links, and throws if any rank is known to be lost, here or to another rank.
    void require_all_alive(const Team& team);
    // Throws NeighbourDied if one has ended without finalizing. Thread-safe, and needs no lock or device.
    static void require_neighbours_alive();
    std::string why_lost(const Peer& peer) const;

    // For the device.
    void watch(Neighbour& neighbour);
    void record_loss(const Peer& peer, const std::string& why);
    // Probes the links if an answer is overdue: a request is waited for in the host, which calls no check.
    void check_endpoints();

private:
    // The latest losses, and zeros. One loss in a team is enough to end its waits.
    using News = std::array<ProcessId, 64>;

    void probe(Peer& peer);
    void probe_rank(const WaitDependency& dependency, int rank);
    void probe_links();
    void ask_for_news(Peer& peer);
    void note_loss(ProcessId id);

    bool serve(Peer& from, ByteView request, ByteSpan reply) override;
    void answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) override;
    void lost(Peer& /*peer*/) override {}
    bool advance() override;

    Device& device_;
    std::unordered_map<const Peer*, std::string> reasons_;  // of the losses that this process saw itself
    std::unordered_set<ProcessId> known_losses_;            // this process may be among them
    News news_{};
    std::unordered_map<const Peer*, PacketNumber> inquiries_;  // those that are unanswered
    Clock::time_point next_link_probe_{};
    Clock::time_point next_endpoint_check_{};
};

}  // namespace sidewire
