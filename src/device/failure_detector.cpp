#include "device/failure_detector.hpp"

#include <cstring>
#include <mutex>

#include "device/shm/stall.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

constexpr auto probe_interval = 1s;
// Shorter, so that one wait's probes all get through, while many waits together probe no more often.
constexpr auto link_probe_interval = 900ms;

// The neighbours of all the process's devices, since a lock in shared memory belongs to none of them.
struct Watched {
    std::mutex mutex;
    std::vector<std::pair<const FailureDetector*, Neighbour*>> neighbours;
};

Watched& watched() {
    static auto& watched = *new Watched;  // outlives the destructors that finalize MPI
    return watched;
}

// True once in each interval, counted from the first call.
bool expired(Clock::time_point& due, Clock::time_point now) {
    if (now < due) return false;
    return std::exchange(due, now + probe_interval) != Clock::time_point{};
}

}  // namespace

FailureDetector::~FailureDetector() {
    const std::lock_guard guard(watched().mutex);
    std::erase_if(watched().neighbours, [this](const auto& entry) { return entry.first == this; });
}

void FailureDetector::check(const WaitDependency& dependency, ProbeTimer& timer, Clock::time_point now) {
    if (dependency.team == nullptr) return;
    if (dependency.rank != any_rank) require_alive(dependency.team->peer(dependency.rank), dependency.rank);
    if (!expired(timer.due, now)) return;
    if (dependency.whole_team || dependency.rank == any_rank)
        require_all_alive(*dependency.team);
    else
        probe_links();
    if (dependency.rank != any_rank) probe_rank(dependency, dependency.rank);
    if (dependency.ranks == nullptr) return;
    for (const int rank : *dependency.ranks) probe_rank(dependency, rank);
}

void FailureDetector::require_alive(const Peer& peer, int rank) const {
    if (peer.lost.load(std::memory_order_relaxed))
        fail(ErrorClass::other, "rank ", rank, " is lost: ", why_lost(peer));
}

void FailureDetector::require_all_alive(const Team& team) {
    probe_links();
    std::vector<int> ranks;
    for (int rank = 0; !known_losses_.empty() && rank < team.size(); ++rank)
        if (known_losses_.contains(team.process(rank).id)) ranks.push_back(rank);
    // What this process has seen for itself comes first, as it says more.
    for (const int rank : ranks) require_alive(team.peer(rank), rank);
    if (!ranks.empty()) fail(ErrorClass::other, "rank ", ranks[0], " is lost: another rank cannot reach it");
}

void FailureDetector::require_neighbours_alive() {
    const std::lock_guard guard(watched().mutex);
    for (const auto& [detector, neighbour] : watched().neighbours)
        if (!neighbour->arena().owner_lives() && !neighbour->flags().finalized)
            throw NeighbourDied(neighbour->flags().id);
}

std::string FailureDetector::why_lost(const Peer& peer) const {
    const auto reason = reasons_.find(&peer);
    return reason != reasons_.end() ? reason->second : "out of memory";
}

void FailureDetector::watch(Neighbour& neighbour) {
    const std::lock_guard guard(watched().mutex);
    watched().neighbours.emplace_back(this, &neighbour);
}

void FailureDetector::record_loss(const Peer& peer, const std::string& why) {
    note_loss(peer.id);
    reasons_.emplace(&peer, why);
}

void FailureDetector::note_loss(ProcessId id) {
    if (id != ProcessId{} && known_losses_.insert(id).second) news_[known_losses_.size() % news_.size()] = id;
}

void FailureDetector::check_endpoints() {
    if (expired(next_endpoint_check_, Clock::now()) && device_.endpoints().any_stalled()) probe_links();
}

// The peer's loss may follow now, or in a later poll.
void FailureDetector::probe(Peer& peer) {
    if (&peer == &device_.self() || peer.lost.load(std::memory_order_relaxed)) return;
    if (peer.neighbour == nullptr) {
        Network* network = device_.network_if_any();
        if (network != nullptr && !peer.address.empty()) network->transport().probe(peer);
    } else if (!peer.neighbour->arena().owner_lives()) {
        device_.lost(peer, "its process has ended");
    }
}

// On one node, every rank can see all losses for itself, and needs no news.
void FailureDetector::probe_rank(const WaitDependency& dependency, int rank) {
    Peer& peer = dependency.team->peer(rank);
    probe(peer);
    if (dependency.whole_team && dependency.team->has_remote()) ask_for_news(peer);
}

void FailureDetector::probe_links() {
    const auto now = Clock::now();
    if (now < next_link_probe_) return;
    next_link_probe_ = now + link_probe_interval;
    for (Peer* peer : device_.node().neighbours()) probe(*peer);
    if (Network* network = device_.network_if_any()) network->transport().check_links();
}

void FailureDetector::ask_for_news(Peer& peer) {
    if (&peer == &device_.self() || inquiries_.contains(&peer)) return;
    Outbox& outbox = device_.outbox(peer);
    std::byte* request = outbox.try_append(ServiceId::failure_detector, packet_alignment, sizeof(News));
    if (request == nullptr) return;
    std::memset(request, 0, packet_alignment);
    inquiries_[&peer] = outbox.newest();
    outbox.push();
}

bool FailureDetector::serve(Peer& /*from*/, ByteView /*request*/, ByteSpan reply) {
    if (reply.size() != sizeof news_) return false;
    std::memcpy(reply.data(), news_.data(), sizeof news_);
    device_.activate(ServiceId::failure_detector);
    return true;
}

// The rank that asked may be waiting for a lock of ours, which any peer may hold.
bool FailureDetector::advance() {
    probe_links();
    return false;
}

void FailureDetector::answered(Peer& by, PacketNumber packet, bool accepted, ByteView reply) {
    if (inquiries_.empty()) [[likely]]
        return;
    const auto inquiry = inquiries_.find(&by);
    if (inquiry == inquiries_.end() || inquiry->second != packet) return;
    inquiries_.erase(inquiry);
    News news{};
    if (accepted) std::memcpy(news.data(), reply.data(), sizeof news);
    for (const ProcessId id : news) note_loss(id);
}

void Stall::pause() {
    backoff_.pause();
    if (++pauses_ % 128 == 0 && expired(next_check_, Clock::now()))
        FailureDetector::require_neighbours_alive();
}

}  // namespace sidewire
