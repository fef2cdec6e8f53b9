#include "device/wait.hpp"

#include "base/counters.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

// Shorter waits are left undisturbed: they are for a rank that is running.
constexpr auto yield_after = 50us;
// Threads are often bound to their rank's one core, and may be waiting for each other.
constexpr auto yield_to_threads_after = 2us;
// A wait for the whole team is for ranks that will poll when they come, so waking their threads only delays
// them.
constexpr auto wake_team_after = 200us;

}  // namespace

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
    device_.failure_detector().check(dependency_, probe_timer_, now);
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
