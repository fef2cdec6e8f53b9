#pragma once

#include <pthread.h>

#include <atomic>

#include "base/descriptor.hpp"

namespace sidewire {

class Device;

// Serves other ranks while the program is outside MPI, and sleeps otherwise.
class ProgressThread {
public:
    static Descriptor make_wake_event();
    ProgressThread(Device& device, const Descriptor& wake_event);
    ~ProgressThread();

    // Makes the thread look again at what it should sleep on. Needs the device's lock.
    void wake();
    // Makes it send an open batch, unless the program does so first. Needs the device's lock.
    void note_batch();

private:
    struct SleepPlan;

    void interrupt_sleep();
    void run();
    void send_open_batches(bool program_polls);
    bool try_poll();
    void poll_until_idle(std::uint64_t attention);
    SleepPlan plan_sleep(bool program_polls);
    void sleep(const SleepPlan& plan);

    Device& device_;
    const Descriptor& wake_event_;
    bool control_pending_ = false;
    bool sleeps_untimed_ = false;        // guarded by the device's lock
    bool woken_ = false;                 // likewise
    bool batch_opened_ = false;          // likewise
    std::atomic<bool> stopping_{false};  // orders nothing
    pthread_t thread_{};
};

}  // namespace sidewire
