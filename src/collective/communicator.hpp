#pragma once

#include <list>
#include <memory>

#include "base/float_modes.hpp"
#include "collective/schedule.hpp"
#include "device/wait.hpp"

namespace sidewire {

class Scheduler;

// What each rank tells the others before a communicator's first call.
struct Introduction {
    std::uint64_t context;  // rank 0's is the communicator's
    std::uint64_t segment;  // a Place
    std::uint64_t traits;

    bool has_memory() const { return static_cast<Place>(segment) != nowhere; }
};

// One sequence of collectives among two or more ranks. Its calls run one after the other, in the order in
// which they were made, which must be the same on all ranks.
class Communicator {
public:
    Communicator(Scheduler& scheduler, std::shared_ptr<const Team> team, bool has_gpu);

    const Introduction& introduction() const { return introduction_; }
    // Before the first call, with every rank's introduction. Returns the first rank that had a GPU runtime.
    std::optional<int> open(std::span<const Introduction> all);
    const Team& team() const { return *team_; }
    // What it returns is of use only after a call that synchronises the ranks.
    HostTraffic run(const Call& call);
    bool failed_on_all() const { return schedule_.failed_on_all(); }
    // Null if the call is complete already.
    Request* start(const Call& call);

private:
    friend class Scheduler;

    struct Pending {
        Call call;
        LayoutRef from;
        LayoutRef to;
        Request* request;  // null if its caller has returned
        bool started;
        FloatModes modes;
        std::vector<std::byte> blocks{};  // of a scatter whose caller has returned
    };

    // These need the device's lock.
    bool advance();
    bool advance_oldest();
    void open_segments(std::span<const Introduction> all);
    void give_up(const std::exception& cause);
    void retire_oldest(std::optional<Error> error);

    WaitDependency dependency() const { return {team_.get(), any_rank, true, &schedule_.partners()}; }
    void make_segment(int ranks);
    void lay_tree();
    void wait_for_pending();
    HostTraffic own_traffic();
    bool root_may_leave(const Call& call, std::chrono::microseconds patience);
    void leave_behind(const Call& call);
    void enqueue(Pending pending);
    bool idle() const { return idle_.load(std::memory_order_acquire); }
    Device::Guard lock_for_messages();
    bool try_at_once(const Call& call);
    bool await_briefly(bool polls);
    template <class Body>
    auto guarded(Device::Guard& guard, Body body);

    Scheduler& scheduler_;
    Device& device_;
    // Open, with nothing pending: the calling thread may use the schedule. Hands the schedule over.
    std::atomic<bool> idle_{false};
    Schedule schedule_;
    std::optional<Error> failure_;  // after which the ranks are out of step for good
    std::shared_ptr<const Team> team_;
    Arena::Block segment_;
    SegmentSize segment_size_ = SegmentSize::compact;
    Introduction introduction_{};
    ContextId context_{};
    ProbeTimer probe_timer_;
    unsigned unfinished_polls_ = 0;
    std::list<Pending> pending_;
    Bytes bytes_left_behind_ = 0;  // since a scatter last found nothing pending
    std::uint64_t sends_seen_ = 0;
    int impatient_calls_ = 0;

    bool closed_ = false;
};

}  // namespace sidewire
