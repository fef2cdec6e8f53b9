// The messages of a fence that waits for no answers: see window_fence.cpp.

#include "onesided/messenger.hpp"

namespace sidewire {

void Messenger::enter_fence(wire::Fence fence, int first_signalled, std::vector<wire::Notice>& notices) {
    Device::Guard guard = device_.lock();
    device_.node().mailbox().fence.store(static_cast<std::uint64_t>(fence), std::memory_order_relaxed);
    device_.close_gate([fence](ServiceId service, ByteView request) {
        return service == ServiceId::onesided && Server::waits_for(fence, request);
    });
    for (Remote* remote : active_) {
        Route& route = remote->route;
        Outbox& outbox = route.stream.outbox();
        engine_.rdma().finish(guard, route);
        const PacketNumber fenced = std::exchange(remote->last_fenced, route.last_issued);
        if (route.last_issued <= std::max(outbox.answered(), fenced)) continue;
        if (!route.stream.is_shared()) {
            const int ranks = exposure_.signals.ranks;
            const int distance = (route.vigil.rank + ranks - exposure_.rank) % ranks;
            notices.push_back({distance, distance});
            route.stream.send_control(guard, route,
                                      wire::control(wire::Kind::signal, route.window, Signals::epoch_ends()));
        }
        if (route.vigil.rank != first_signalled) outbox.push();
    }
}

void Messenger::pass_on(Remote& remote, int parity, std::span<const wire::Notice> notices) {
    Device::Guard guard = device_.lock();
    Route& route = remote.route;
    route.stream.send_in_parts(guard, route, wire::control(wire::Kind::notices, route.window, parity),
                               std::as_bytes(notices));
    // Keeps a signal through shared memory from overtaking them.
    if (route.stream.is_shared()) route.last_issued = route.stream.outbox().newest();
}

void Messenger::leave_fence(const Team& team, wire::Fence fence) {
    const Device::Guard guard = device_.lock();
    device_.node().serve_backlog();
    device_.node().mailbox().fence.store(0, std::memory_order_release);
    device_.open_gate();
    engine_.fences_left().add(team, id_, fence);
}

void Messenger::await_neighbours_answers(const Team& team) {
    Device::Guard guard = device_.lock();
    device_.push_all();
    for (const Remote* remote : active_) {
        const Route& route = remote->route;
        if (route.stream.is_shared())
            wait_until(device_, guard, {&team, route.vigil.rank, true},
                       [&] { return route.stream.outbox().settle(route.last_issued); });
    }
}

void Messenger::await_fences_at(const Vigil& vigil) {
    const Mailbox& mailbox = vigil.team->peer(vigil.rank).neighbour->mailbox();
    // Only a process with one thread in MPI has any, so the list needs no lock.
    for (const FencesLeft::Entry& entry : engine_.fences_left().entries())
        wait_until(device_, vigil, [&] {
            return mailbox.fence.load(std::memory_order_acquire) != static_cast<std::uint64_t>(entry.fence);
        });
}

}  // namespace sidewire
