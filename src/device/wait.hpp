#pragma once

#include "device/failure_detector.hpp"

namespace sidewire {

// What a thread does between two looks at what it waits for: serve, and, as time passes, wake
// neighbours, drive the host, give way to others and look for lost ranks.
class Waiting {
public:
    Waiting(Device& device, WaitDependency dependency) : device_(device), dependency_(dependency) {
        device.note_attention();
    }
    ~Waiting();

    // The guard holds the lock again afterwards if it did before.
    void pause(Device::Guard& guard) {
        if (++spins_ % (guard || device_.serving() ? spins_while_serving : spins_otherwise) == 0 ||
            device_.oversubscribed() || device_.lock_is_wanted()) [[unlikely]]
            return pause_slowly(guard);
        if (guard ? device_.poll_attentively() : device_.serving() && poll_if_unlocked()) {
            served_ = true;
            polls_host_ = device_.host_progress().busy();
        }
        if (polls_host_) poll_host(guard);
    }

private:
    // Between slow pauses. A shorter wait is left undisturbed, unless the host is busy.
    static constexpr unsigned spins_while_serving = 64;
    static constexpr unsigned spins_otherwise = 512;

    bool poll_if_unlocked();
    void poll_host(Device::Guard& guard);
    void pause_slowly(Device::Guard& guard);
    void poll(Clock::time_point now);
    void yield(Clock::time_point now, bool crowded);

    Device& device_;
    WaitDependency dependency_;
    unsigned spins_ = 0;

    bool served_ = false;
    bool polls_host_ = device_.host_progress().busy();  // at every spin, as its own wait would
    Clock::time_point since_{};
    Clock::time_point idle_since_{};
    ProbeTimer probe_timer_;
};

// `done` runs with the lock held if the guard holds it. The lock is let go at times in between.
template <class Done>
void wait_until(Device& device, Device::Guard& guard, const WaitDependency& dependency, Done done) {
    if (done()) return;
    Waiting waiting(device, dependency);
    do waiting.pause(guard);
    while (!done());
}

// For conditions in shared memory, which need no lock.
template <class Done>
void wait_until(Device& device, const WaitDependency& dependency, Done done) {
    Device::Guard none;
    wait_until(device, none, dependency, done);
}

}  // namespace sidewire
