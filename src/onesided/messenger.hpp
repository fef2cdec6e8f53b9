#pragma once

#include "onesided/engine.hpp"

namespace sidewire {

enum class Completion : std::uint8_t { local, remote };

// A window's dealings with one target that it sends messages to.
struct Remote {
    // A remote lock is asked for as late as possible, so that it can share a packet with the first
    // operations and even the unlock.
    enum class Lock : std::uint8_t { none, wanted, asked, held };

    // An operation that waits for the lock. It is kept until the target has said that it was applied.
    struct HeldBack {
        Operation operation;
        std::array<LayoutRef, 3> pins;
        std::array<std::byte, 32> origin;             // programs pass short operands in temporaries
        alignas(16) std::array<std::byte, 16> extra;  // the compare value, or the scale
    };

    Route route;
    bool locks_by_message;
    Lock lock = Lock::none;
    LockMode mode = LockMode::shared;
    bool listed = false;
    bool went_in_front = false;  // of a writer, as a guest
    PacketNumber last_unlock = 0;
    PacketNumber last_fenced = 0;  // the target sees to it that packets up to here are applied
    Bytes bytes_held_back = 0;
    std::vector<HeldBack> held_back{};
};

// The origin's side of a window for targets that are reached by message: what has been issued and
// completed, and the locks of remote targets. Each public call takes the device's lock.
class Messenger {
public:
    Messenger(Engine& engine, Exposure& exposure);
    ~Messenger();

    WindowId id() const { return id_; }
    // Fills `slot` if no other thread has.
    Remote& connect(std::atomic<Remote*>& slot, const Vigil& vigil, WindowId id, bool locks_by_message);

    // `as_guest`: the epoch is a lock_all, which takes its share of a remote lock on first access.
    [[gnu::always_inline]] Request* issue(Remote& remote, const Operation& operation, bool as_guest,
                                          bool wants_request);
    void issue(Remote& remote, const Pieces& pieces, Bytes disp_unit, bool as_guest);
    // Sends after the operations so far, without waiting for them.
    void signal(Remote& remote, wire::Kind kind, int detail);
    // Waits until an access by another path can overtake no message of an earlier epoch.
    void catch_up(Remote& remote);
    bool all_applied(Remote& remote);
    // Whether the target answers a packet without being woken.
    bool answers_within(Remote& remote, std::chrono::nanoseconds patience);

    // A fence that waits for no answers. Entering holds back the next epoch's operations, sends this one's,
    // and lists a notice for each remote target. The packet to `first_signalled` stays open for that signal.
    void enter_fence(const Team& team, wire::Fence fence, int first_signalled,
                     std::vector<wire::Notice>& notices);
    // Ahead of a signal.
    void pass_on(Remote& remote, int parity, std::span<const wire::Notice> notices);
    // Once all remote origins' operations are in.
    void leave_fence(const Team& team, wire::Fence fence);
    // Waits for the answer to each route's `packet`, without waking ranks that will come to the fence anyway.
    void await_answers(const Team& team, PacketNumber Route::*packet);

    void want_lock(Remote& remote, LockMode mode);
    // A thread takes its locks in the order that it called for them, or two threads' could deadlock.
    void take_deferred_lock() {
        if (engine_.has_deferred()) [[unlikely]]
            take_lock_deferred_by(std::this_thread::get_id());
    }
    // Lets the writers have their turn that the last lock_all epoch went in front of.
    void wait_behind_writers();

    bool has_work(Completion completion) const {
        return has_work_[static_cast<std::size_t>(completion)].load(std::memory_order_relaxed);
    }
    void flush(Remote& remote, Completion completion);
    void flush_all(Completion completion);
    void unlock(Remote& remote);
    void unlock_all();
    // Waits until no message of ours can still name the window.
    void drain();
    // Waits until no RDMA can reach the region that was detached at `begin`.
    void retire(const Team& team, Bytes begin);
    // Throws the error that an earlier operation met at its target, if there is one.
    void report_failure() {
        if (failure_.pending()) [[unlikely]]
            throw_failure();
    }

private:
    enum class Goal : std::uint8_t { local, remote, unlocked };
    struct Pending;

    void note_work(Remote& remote);
    void enter(Device::Guard& guard, Remote& remote, bool as_guest);
    Request* issue_slowly(Device::Guard& guard, Remote& remote, const Operation& operation, bool as_guest,
                          bool wants_request);
    bool hold_back(Remote& remote, const Operation& operation);
    void ask(Device::Guard& guard, Remote& remote, bool and_unlock);
    void send_held_back(Device::Guard& guard, Remote& remote, std::uint8_t flags, bool and_unlock);
    void send_unlock(Device::Guard& guard, Remote& remote, std::uint8_t flags);
    void confirm(Device::Guard& guard, Remote& remote, bool and_unlock);
    void take_lock(Device::Guard& guard, Remote& remote);
    void begin(Device::Guard& guard, Pending& pending, Goal goal);
    void finish(Device::Guard& guard, Pending& pending, Goal goal);
    void settle(Device::Guard& guard, Remote& remote, PacketNumber packet);
    void settle_one(Remote& remote, Goal goal);
    void settle_all(Goal goal);
    void review_work();
    void throw_failure();
    void take_lock_deferred_by(std::thread::id thread);

    // By Completion. Set with the device's lock held; a thread needs to see only its own work.
    std::array<std::atomic<bool>, 2> has_work_{};
    std::atomic<bool> connected_{false};
    std::atomic<bool> owes_turns_{false};
    Engine& engine_;
    Device& device_;
    Exposure& exposure_;
    WindowId id_;
    std::vector<std::unique_ptr<Remote>> remotes_;
    std::vector<Remote*> active_;  // those with operations in flight, or a lock
    std::vector<Pending> spare_pending_;
    LateError failure_;
};

inline void Messenger::note_work(Remote& remote) {
    for (std::atomic<bool>& flag : has_work_) flag.store(true, std::memory_order_relaxed);
    if (!remote.listed) [[unlikely]] {
        active_.push_back(&remote);
        remote.listed = true;
    }
}

inline Request* Messenger::issue(Remote& remote, const Operation& operation, bool as_guest,
                                 bool wants_request) {
    Device::Guard guard = device_.lock();
    const bool admitted =
        remote.lock == Remote::Lock::held || (remote.lock == Remote::Lock::none && !as_guest);
    if (!admitted || wants_request || !remote.route.stream.is_short(operation) ||
        !remote.route.stream.has_gates_for(engine_.fences_left()))
        return issue_slowly(guard, remote, operation, as_guest, wants_request);
    remote.route.stream.send_short(guard, remote.route, operation, nullptr);
    note_work(remote);
    return nullptr;
}

}  // namespace sidewire
