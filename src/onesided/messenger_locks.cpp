// Locks at remote targets. The request travels with the first operations, which the target applies only
// if the lock is free. If it is not, the origin waits for a grant and sends them again, so a target
// never stores operations and a queued lock never holds up other traffic.

#include <algorithm>

#include "onesided/messenger.hpp"

namespace sidewire {
namespace {

// Past these, one more round trip no longer matters, and sending twice would.
constexpr std::size_t most_held_back = 16;
constexpr Bytes most_bytes_held_back = Bytes{64} << 10;

}  // namespace

void Messenger::want_lock(Remote& remote, LockMode mode) {
    const Device::Guard guard = device_.lock();
    remote.lock = Remote::Lock::wanted;
    remote.mode = mode;
    note_work(remote);
    engine_.defer({std::this_thread::get_id(), this, &remote});
}

void Messenger::take_lock_deferred_by(std::thread::id thread) {
    Device::Guard guard = device_.lock();
    if (const auto deferred = engine_.deferred_by(thread))
        deferred->messenger->take_lock(guard, *deferred->remote);
}

bool Messenger::hold_back(Remote& remote, const Operation& operation) {
    const Bytes bytes = remote.bytes_held_back + operation.moved();
    if (remote.held_back.size() == most_held_back || bytes > most_bytes_held_back) return false;
    remote.bytes_held_back = bytes;
    Remote::HeldBack& held = remote.held_back.emplace_back(Remote::HeldBack{
        operation, {*operation.origin.layout, *operation.result.layout, *operation.target.layout}, {}, {}});
    if (operation.written() <= std::ssize(held.origin))
        Segment(operation.origin).pack(held.origin.data(), operation.written());
    if (operation.compare != nullptr) std::memcpy(held.extra.data(), operation.compare, operation.written());
    if (operation.scale != nullptr)
        std::memcpy(held.extra.data(), operation.scale, operation.target.layout->grain());
    return true;
}

void Messenger::send_held_back(Device::Guard& guard, Remote& remote, std::uint8_t flags, bool and_unlock) {
    for (Remote::HeldBack& held : remote.held_back) {
        Operation operation = held.operation;
        if (operation.scale != nullptr) operation.scale = held.extra.data();
        if (operation.written() <= std::ssize(held.origin)) {
            const Layout& unit =
                Layout::of(operation.scale != nullptr ? operation.target.layout->element() : Element::byte);
            operation.origin = {held.origin.data(), &unit, operation.written() / unit.size()};
        }
        operation.compare = held.extra.data();
        remote.route.stream.send(guard, remote.route, operation, flags, nullptr);
    }
    if (and_unlock) send_unlock(guard, remote, flags);
}

// Nothing waits for an unlock's own answer, except the freeing of the window.
void Messenger::send_unlock(Device::Guard& guard, Remote& remote, std::uint8_t flags) {
    Route& route = remote.route;
    route.stream.send_control(
        guard, route,
        wire::control(wire::Kind::unlock, route.window, static_cast<int>(remote.mode), 0, flags));
    remote.last_unlock = route.stream.outbox().newest();
}

void Messenger::ask(Device::Guard& guard, Remote& remote, bool and_unlock) {
    remote.lock = Remote::Lock::asked;
    engine_.forget_deferred(&remote);
    Route& route = remote.route;
    const Stream::Turn turn(guard, route);
    route.stream.send_control(guard, route,
                              wire::control(wire::Kind::lock, route.window, static_cast<int>(remote.mode),
                                            static_cast<Bytes>(id_), wire::reported));
    route.last_issued = route.stream.outbox().newest();
    send_held_back(guard, remote, wire::conditional, and_unlock);
}

void Messenger::confirm(Device::Guard& guard, Remote& remote, bool and_unlock) {
    Route& route = remote.route;
    settle(guard, remote, route.last_issued);
    if (route.lock_status == wire::Status::queued) {
        const Vigil any_holder{route.vigil.team, route.vigil.rank, true};
        wait_until(device_, guard, any_holder,
                   [&] { return std::erase(exposure_.grants, route.vigil.rank) > 0; });
        const Stream::Turn turn(guard, route);
        send_held_back(guard, remote, 0, and_unlock);
        route.stream.outbox().settle(route.last_issued);
        route.stream.outbox().push();
    } else if (route.lock_status == wire::Status::done_in_front) {
        remote.went_in_front = true;
        owes_turns_.store(true, std::memory_order_relaxed);
    }
    remote.held_back.clear();
    remote.bytes_held_back = 0;
    remote.lock = and_unlock ? Remote::Lock::none : Remote::Lock::held;
}

void Messenger::take_lock(Device::Guard& guard, Remote& remote) {
    if (remote.lock == Remote::Lock::wanted) {
        ask(guard, remote, false);
        confirm(guard, remote, false);
    }
    const Vigil any_holder{remote.route.vigil.team, remote.route.vigil.rank, true};
    wait_until(device_, guard, any_holder, [&] { return remote.lock != Remote::Lock::asked; });
}

// Holding nothing, the origin can queue without risk. This is what keeps guests from starving a writer.
void Messenger::wait_behind_writers() {
    if (!owes_turns_.load(std::memory_order_relaxed)) return;
    owes_turns_.store(false, std::memory_order_relaxed);
    Device::Guard guard = device_.lock();
    for (const auto& remote : remotes_) {
        if (!std::exchange(remote->went_in_front, false)) continue;
        remote->mode = LockMode::shared;
        ask(guard, *remote, true);
        confirm(guard, *remote, true);
    }
}

}  // namespace sidewire
