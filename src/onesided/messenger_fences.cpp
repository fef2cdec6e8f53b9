// The messages of a fence that waits for no answers: see window_fence.cpp.

#include "onesided/messenger.hpp"

namespace sidewire {

void Messenger::enter_fence(const Team& team, wire::Fence fence, int first_signalled,
                            std::vector<wire::Notice>& notices) {
    Device::Guard guard = device_.lock();
    device_.node().mailbox().fence.store(static_cast<std::uint64_t>(fence), std::memory_order_relaxed);
    if (team.has_remote())
        device_.network().close_gate([fence](ServiceId service, ByteView request) {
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
    if (!team.has_remote()) return;
    device_.network().open_gate();
    engine_.fences_left().add(team, id_, fence);
}

void Messenger::await_answers(const Team& team, PacketNumber Route::*packet) {
    Device::Guard guard = device_.lock();
    const auto settled = [&](const Route& route) { return route.stream.outbox().settle(route.*packet); };
    for (const Remote* remote : active_) settled(remote->route);
    // No other thread may use the window during a fence, so the list stays as it is.
    for (const Remote* remote : active_)
        wait_until(device_, guard, {&team, remote->route.vigil.rank, true},
                   [&] { return settled(remote->route); });
}

}  // namespace sidewire
