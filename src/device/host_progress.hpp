#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>

#include "device/host_sends.h"

namespace sidewire {

inline constexpr int open_mpi_messages_per_poll = 16;

// What the device needs of the MPI library that it runs in.
struct Host {
    bool threads = false;  // several of the program's threads may call at once
    // One poll of the host, without the device's lock, from a thread of the program. It should not yield.
    std::function<void()> progress = [] {};
    bool polls_device = false;  // in all its own waits
    bool has_traffic = true;    // false for a stand-in, whose polls mean nothing
    int messages_per_poll = 1;  // the fewest that one takes in, if they are there
};

// Keeps the host's own messages moving while the program is in calls that the device serves.
//
// No host says whether a poll found work, but one that moves a message takes several times as long as an idle
// one. So polls are timed, and a host that seems busy is polled as often as its own waits would. A wrong
// guess costs a poll or two. Thread-safe: all state is a hint, and orders nothing.
class HostProgress {
public:
    explicit HostProgress(const Host& host) : host_(host) {}

    void poll() const { host_.progress(); }
    // Polls until the host has seemed idle for a while.
    void drain();
    // Takes in up to so many messages, which are known to have been sent. It rests on no timing for the first
    // 64.
    void take_in(std::int64_t messages);
    bool has_traffic() const { return host_.has_traffic; }
    // Whether a recent drain found work.
    bool busy() const { return busy_drains_.load(std::memory_order_relaxed) > 0; }

    // For calls that need not wait, of which `gap` have passed since the last that came here. Drains if that
    // is due, and returns the most that may pass before the next.
    int pace(int gap);
    static constexpr int longest_gap = 128;

private:
    using Ticks = std::int64_t;

    // How long a poll took, or its negative if it seems to have found nothing.
    Ticks timed_poll();
    Ticks period() const;
    void drain_further(Ticks worked);

    const Host& host_;
    std::atomic<Ticks> idle_poll_{Ticks{1} << 40};  // follows the shortest
    std::atomic<Ticks> last_drain_{0};
    std::atomic<Ticks> last_pace_{0};
    std::atomic<int> busy_drains_{0};
    std::atomic<int> distrusted_drains_{0};
};

// A countdown to HostProgress::pace, for a call that costs a few nanoseconds. Threads may race on it, which
// only shifts the moment.
class Pacer {
public:
    bool due() {
        const int left = left_.load(std::memory_order_relaxed);
        left_.store(left - 1, std::memory_order_relaxed);
        return left <= 0;
    }
    int gap() const { return gap_.load(std::memory_order_relaxed); }
    // The gap grows gradually, up to `most`.
    void restart(int most) {
        const int next = std::min(gap() + gap() / 4 + 1, most);
        gap_.store(next, std::memory_order_relaxed);
        left_.store(next, std::memory_order_relaxed);
    }

private:
    std::atomic<int> left_{0};
    std::atomic<int> gap_{0};
};

}  // namespace sidewire
