#include "device/wait.hpp"

#include "base/counters.hpp"
#include "device/liveness.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// Shorter waits are left undisturbed: they are for a rank that is running.
constexpr auto yield_after = 50us;
// Threads are often bound to their rank's one core, and may be waiting for each other.
constexpr auto yield_to_threads_after = 2us;
constexpr auto probe_interval = 1s;
// A wait for the whole team is for ranks that will poll when they come, so waking their threads only delays
// them.
constexpr auto wake_team_after = 200us;

// On one node, every rank can see all losses for itself.
void probe(Device& device, const WaitDependency& dependency, int rank) {
    Peer& peer = dependency.team->peer(rank);
    device.probe(peer);
    if (dependency.whole_team && dependency.team->has_remote()) device.liveness().inquire(peer);
}

}  // namespace

void require_alive(Device& device, const Peer& peer, int rank) {
    if (peer.lost.load(std::memory_order_relaxed))
        fail(ErrorClass::other, "rank ", rank, " is lost: ", device.why_lost(peer));
}

void require_all_alive(Device& device, const Team& team) {
    std::vector<int> lost;
    for (int rank = 0; device.liveness().knows_of_losses() && rank < team.size(); ++rank)
        if (device.liveness().reported_lost(team.process(rank).id)) lost.push_back(rank);
    // What this process has seen for itself comes first, as it says more.
    for (const int rank : lost) require_alive(device, team.peer(rank), rank);
    if (!lost.empty()) fail(ErrorClass::other, "rank ", lost[0], " is lost: another rank cannot reach it");
}

void Lookout::check(Device& device, const WaitDependency& dependency, Clock::time_point now) {
    if (dependency.rank != any_rank)
        require_alive(device, dependency.team->peer(dependency.rank), dependency.rank);
    if (next_probe_ == Clock::time_point{}) next_probe_ = now + probe_interval;
    if (now < next_probe_ || dependency.team == nullptr) return;
    next_probe_ = now + probe_interval;
    device.look_for_losses();
    if (dependency.whole_team || dependency.rank == any_rank) require_all_alive(device, *dependency.team);
    if (dependency.rank != any_rank) probe(device, dependency, dependency.rank);
    if (dependency.ranks == nullptr) return;
    for (const int rank : *dependency.ranks) probe(device, dependency, rank);
}

Waiting::~Waiting() {
    if (counting() && since_ != Clock::time_point{})
        count(Counter::wait_nanoseconds, std::chrono::nanoseconds(Clock::now() - since_).count());
}

bool Waiting::poll_if_unlocked() {
    const Device::Guard own = device_.try_lock();
    return own && device_.poll_attentively();
}

void Waiting::poll_host(Device::Guard& guard) {
    const bool held = guard.owns_lock();
    if (held) guard.unlock();
    device_.host_progress().poll();
    if (held) guard.lock();
}

void Waiting::pause_slowly(Device::Guard& guard) {
    const bool held = guard.owns_lock();
    const bool crowded = device_.oversubscribed() || device_.lock_is_wanted();
    const auto now = Clock::now();
    if (since_ == Clock::time_point{}) since_ = now;
    if (held) {
        poll(now);
        guard.unlock();
    } else {
        const Device::Guard own = device_.lock();
        poll(now);
    }
    yield(now, crowded);
    if (held) guard.lock();
}

void Waiting::poll(Clock::time_point now) {
    // Checked first, so that the caller has seen whatever a rank sent before it was lost.
    lookout_.check(device_, dependency_, now);
    device_.note_attention();
    device_.push_all();
    served_ |= device_.poll();
    if (!dependency_.whole_team || now - since_ > wake_team_after) device_.node().wake_if_idle(now);
}

void Waiting::yield(Clock::time_point now, bool crowded) {
    const bool served = std::exchange(served_, false);
    HostProgress& host = device_.host_progress();
    // What has just arrived may end the wait.
    if (crowded && served && spins_ % 8 != 0) return;
    host.drain();
    polls_host_ = host.has_traffic() && (!served || host.busy());
    // A rank that is serving others is not idle, and each yield would hold one of them up.
    if (served || idle_since_ == Clock::time_point{}) idle_since_ = now;
    if (crowded || now - idle_since_ > (device_.host().threads ? yield_to_threads_after : yield_after))
        device_.node().yield_between_polls();
}

}  // namespace sidewire
