#include "onesided/messenger.hpp"

#include <algorithm>

namespace sidewire {

// One target's part in a flush or an unlock, which starts at all its targets before it waits for any.
struct Messenger::Pending {
    Remote* remote;
    bool asked = false;  // this thread has asked for the lock, and must see that through
    PacketNumber packet = 0;
};

Messenger::Messenger(Engine& engine, Exposure& exposure)
    : engine_(engine), device_(engine.device()), exposure_(exposure) {
    const Device::Guard guard = device_.lock();
    id_ = engine_.server().expose(exposure);
}

Messenger::~Messenger() {
    const Device::Guard guard = device_.lock();
    engine_.server().withdraw(id_);
    engine_.rdma().withdraw(id_);
    engine_.fences_left().forget(id_);
    for (const auto& remote : remotes_) {
        remote->route.stream.abandon(&remote->route, "'s window was freed");
        engine_.forget_deferred(remote.get());
    }
}

Remote& Messenger::connect(std::atomic<Remote*>& slot, const Vigil& vigil, WindowId id,
                           bool locks_by_message) {
    const Device::Guard guard = device_.lock();
    if (slot.load(std::memory_order_relaxed) == nullptr) {
        Stream& stream = engine_.stream(vigil.team->peer(vigil.rank));
        const Route route{stream, vigil, id, exposure_.dynamic && locks_by_message, failure_};
        connected_.store(true, std::memory_order_relaxed);
        slot.store(remotes_.emplace_back(new Remote{route, locks_by_message}).get(),
                   std::memory_order_release);
    }
    return *slot.load(std::memory_order_relaxed);
}

void Messenger::enter(Device::Guard& guard, Remote& remote, bool as_guest) {
    if (Stream& stream = remote.route.stream; !stream.has_gates_for(engine_.fences_left()))
        stream.send_gates(guard, remote.route, engine_.fences_left());
    if (remote.lock == Remote::Lock::none && as_guest) {
        remote.lock = Remote::Lock::wanted;
        remote.mode = LockMode::guest;
    }
    note_work(remote);
}

void Messenger::issue(Remote& remote, const Pieces& pieces, Bytes disp_unit, bool as_guest) {
    Device::Guard guard = device_.lock();
    enter(guard, remote, as_guest);
    take_lock(guard, remote);
    remote.route.stream.send_pieces(guard, remote.route, pieces, disp_unit);
    note_work(remote);
}

Request* Messenger::issue_slowly(Device::Guard& guard, Remote& remote, const Operation& operation,
                                 bool as_guest, bool wants_request) {
    enter(guard, remote, as_guest);
    if (remote.lock == Remote::Lock::wanted && !wants_request && hold_back(remote, operation)) return nullptr;
    take_lock(guard, remote);
    if (Request* request = nullptr;
        engine_.rdma().suits(remote.route, operation) &&
        engine_.rdma().start(guard, remote.route, operation, wants_request, request)) {
        note_work(remote);
        return request;
    }

    // The origin's data has been copied on return, so only a fetch leaves anything to wait for.
    Request* request = wants_request && fetches(operation.verb) ? new Request : nullptr;
    Stream& stream = remote.route.stream;
    try {
        if (stream.is_short(operation)) {
            stream.send_short(guard, remote.route, operation, request);
        } else {
            const Stream::Turn turn(guard, remote.route);
            stream.send(guard, remote.route, operation, 0, request);
        }
    } catch (...) {
        if (request != nullptr) device_.finished().add_part(request);
        throw;
    }
    // A request should overlap what the program does next, and a long transfer's tail should follow its body.
    // An idle ring may as well start, since a packet costs it little.
    Outbox& outbox = stream.outbox();
    const bool idle_ring = stream.is_shared() && outbox.answered() == outbox.sent();
    if (wants_request || idle_ring || operation.moved() >= outbox.limits().batch) outbox.push();
    note_work(remote);
    return request;
}

void Messenger::signal(Remote& remote, wire::Kind kind, int detail) {
    Device::Guard guard = device_.lock();
    Route& route = remote.route;
    engine_.rdma().finish(guard, route);
    route.stream.extend_horizon(route);
    route.stream.send_control(guard, route, wire::control(kind, route.window, detail));
    route.stream.outbox().push();
}

void Messenger::catch_up(Remote& remote) {
    Device::Guard guard = device_.lock();
    settle(guard, remote, remote.route.stream.horizon(remote.route));
}

bool Messenger::all_applied(Remote& remote) {
    const Device::Guard guard = device_.lock();
    return remote.route.stream.outbox().answered() >= remote.route.last_issued &&
           !Rdma::in_flight(remote.route);
}

bool Messenger::answers_within(Remote& remote, std::chrono::nanoseconds patience) {
    const Device::Guard guard = device_.lock();
    Outbox& outbox = remote.route.stream.outbox();
    const PacketNumber answered = outbox.answered();
    outbox.settle(answered + 1);
    for (const auto end = Clock::now() + patience; outbox.answered() == answered && Clock::now() < end;)
        device_.poll();
    return outbox.answered() != answered;
}

void Messenger::settle(Device::Guard& guard, Remote& remote, PacketNumber packet) {
    Route& route = remote.route;
    Outbox& outbox = route.stream.outbox();
    wait_until(device_, guard, route.vigil, [&] { return outbox.settle(packet); });
    if (route.stream.take_refusal()) [[unlikely]] {
        failure_.note(refusal(route));
        device_.look_for_losses();
        require_all_alive(device_, *route.vigil.team);
    }
}

void Messenger::begin(Device::Guard& guard, Pending& pending, Goal goal) {
    Remote& remote = *pending.remote;
    engine_.rdma().finish(guard, remote.route);
    if (remote.lock == Remote::Lock::wanted && (goal != Goal::local || !remote.held_back.empty())) {
        ask(guard, remote, goal == Goal::unlocked);
        pending.asked = true;
    } else if (remote.lock == Remote::Lock::held && goal == Goal::unlocked) {
        send_unlock(guard, remote, 0);
        remote.lock = Remote::Lock::none;
    }
    // Only the answer tells whether a target that checks ranges itself took an operation.
    const Route& route = remote.route;
    const bool local = goal == Goal::local && !pending.asked && !route.unchecked;
    pending.packet = local ? route.last_fetch : route.last_issued;
    Outbox& outbox = route.stream.outbox();
    outbox.settle(pending.packet);
    outbox.push();
}

void Messenger::finish(Device::Guard& guard, Pending& pending, Goal goal) {
    Remote& remote = *pending.remote;
    if (pending.asked || remote.lock == Remote::Lock::asked) [[unlikely]] {
        if (pending.asked)
            confirm(guard, remote, goal == Goal::unlocked);
        else
            take_lock(guard, remote);
        pending.packet = remote.route.last_issued;
    }
    settle(guard, remote, pending.packet);
}

void Messenger::settle_one(Remote& remote, Goal goal) {
    Device::Guard guard = device_.lock();
    Pending pending{&remote};
    begin(guard, pending, goal);
    finish(guard, pending, goal);
}

void Messenger::settle_all(Goal goal) {
    Device::Guard guard = device_.lock();
    // A copy, as other threads change the list while this one waits.
    std::vector<Pending> targets = std::move(spare_pending_);
    targets.clear();
    for (Remote* remote : active_) targets.push_back({remote});
    for (Pending& pending : targets) begin(guard, pending, goal);
    for (Pending& pending : targets)
        if (pending.asked) finish(guard, pending, goal);
    for (Pending& pending : targets)
        if (!pending.asked) finish(guard, pending, goal);
    spare_pending_ = std::move(targets);
    review_work();
}

void Messenger::review_work() {
    bool local = false;
    bool anywhere = false;
    std::erase_if(active_, [&](Remote* remote) {
        const Route& route = remote->route;
        const Outbox& outbox = route.stream.outbox();
        const bool asking = remote->lock == Remote::Lock::wanted || remote->lock == Remote::Lock::asked;
        const bool copying = Rdma::in_flight(route);
        const bool in_flight = asking || copying || outbox.answered() < route.last_fetch ||
                               std::max(outbox.answered(), remote->last_fenced) < route.last_issued;
        local |=
            asking || copying || outbox.answered() < route.last_fetch || outbox.sent() < route.last_issued;
        anywhere |= in_flight;
        remote->listed = in_flight || remote->lock != Remote::Lock::none;
        return !remote->listed;
    });
    has_work_[static_cast<std::size_t>(Completion::local)].store(local, std::memory_order_relaxed);
    has_work_[static_cast<std::size_t>(Completion::remote)].store(anywhere, std::memory_order_relaxed);
}

void Messenger::flush(Remote& remote, Completion completion) {
    settle_one(remote, static_cast<Goal>(completion));
}
void Messenger::flush_all(Completion completion) { settle_all(static_cast<Goal>(completion)); }
void Messenger::unlock(Remote& remote) { settle_one(remote, Goal::unlocked); }

void Messenger::unlock_all() {
    if (connected_.load(std::memory_order_relaxed)) settle_all(Goal::unlocked);
}

void Messenger::drain() {
    if (!connected_.load(std::memory_order_relaxed)) return;
    Device::Guard guard = device_.lock();
    const auto last = [](const Remote& remote) {
        return std::max(remote.route.last_issued, remote.last_unlock);
    };
    for (const auto& remote : remotes_) remote->route.stream.outbox().settle(last(*remote));
    for (const auto& remote : remotes_) settle(guard, *remote, last(*remote));
}

void Messenger::retire(const Team& team, Bytes begin) {
    Device::Guard guard = device_.lock();
    engine_.rdma().retire(guard, {&team, team.rank()}, id_, begin);
}

void Messenger::throw_failure() {
    const Device::Guard guard = device_.lock();
    if (const std::optional<Error> error = failure_.take()) throw Error(*error);
}

}  // namespace sidewire
