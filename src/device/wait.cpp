#include "device/wait.hpp"

#include "device/counters.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// Shorter waits are left undisturbed: they are for a rank that is running.
constexpr auto yield_after = 50us;
constexpr auto probe_interval = 1s;

}  // namespace

Waiting::~Waiting() {
    if (counting() && since_ != Clock::time_point{})
        count(Counter::wait_nanoseconds, std::chrono::nanoseconds(Clock::now() - since_).count());
}

void Waiting::pause_slowly(Device::Guard& guard) {
    const bool held = guard.owns_lock();
    const bool crowded = device_.oversubscribed();
    if (!held && !crowded && ++spins_ % (device_.serving() ? spins_between_rests : 1024) != 0) {
        if (!device_.serving()) return;
        if (const Device::Guard own = device_.try_lock()) device_.poll();
        return;
    }

    const auto now = Clock::now();
    if (since_ == Clock::time_point{}) {
        since_ = now;
        next_probe_ = now + probe_interval;
    }
    if (held) {
        attend(now);
        guard.unlock();
    } else {
        const Device::Guard own = device_.lock();
        attend(now);
    }
    device_.host().progress();
    if (crowded || now - since_ > yield_after) sched_yield();
    if (held) guard.lock();
}

void Waiting::attend(Clock::time_point now) {
    // Checked first, so that the caller has seen whatever a rank sent before it was lost.
    check_ranks(false);
    device_.note_attention();
    device_.push_all();
    device_.poll();
    device_.node().nudge(now);
    if (now < next_probe_) return;
    next_probe_ = now + probe_interval;
    check_ranks(true);
}

void Waiting::check_ranks(bool probe) {
    const Team& team = *vigil_.team;
    const bool everyone = probe && (vigil_.whole_team || vigil_.rank == any_rank);
    if (!everyone && vigil_.rank == any_rank) return;
    const int end = everyone ? team.size() : vigil_.rank + 1;
    for (int rank = everyone ? 0 : vigil_.rank; rank < end; ++rank) {
        Peer& peer = team.peer(rank);
        if (peer.lost.load(std::memory_order_relaxed))
            fail(ErrorClass::other, "rank ", rank, " is lost: ", device_.why_lost(peer));
        if (probe && (rank == vigil_.rank || peer.neighbour != nullptr)) device_.probe(peer);
    }
    if (probe)
        for (const int rank : vigil_.ranks) device_.probe(team.peer(rank));
}

}  // namespace sidewire
