#pragma once

#include <pthread.h>

#include <atomic>

#include "base/descriptor.hpp"

namespace sidewire {

class Device;

// Serves other ranks while the program is outside MPI, and sleeps otherwise.
class ProgressThread {
public:
    explicit ProgressThread(Device& device);
    ~ProgressThread();

    // Makes the thread look again at what it should sleep on. Needs the device's lock.
    void rouse();
    // Makes it see to it that an open batch is sent in the end. Needs the device's lock.
    void note_batch();

private:
    struct Nap;

    void ring_bell();
    void run();
    void send_leftovers(bool program_polls);
    bool look();
    void linger(std::uint64_t attention);
    Nap plan_nap(bool program_polls);
    void sleep(const Nap& nap);

    Device& device_;
    Descriptor bell_;
    bool has_messages_ = false;
    bool napping_untimed_ = false;       // guarded by the device's lock
    bool roused_ = false;                // likewise
    bool batch_opened_ = false;          // likewise
    std::atomic<bool> stopping_{false};  // orders nothing
    pthread_t thread_{};
};

}  // namespace sidewire
