#include "device/node/stall.hpp"

#include <mutex>

#include "device/node/neighbour.hpp"
#include "device/node/postbox.hpp"

namespace sidewire {
namespace {

struct Watched {
    std::mutex mutex;
    std::vector<std::pair<Postbox*, const Mailbox*>> neighbours;
};

Watched& watched() {
    static auto& watched = *new Watched;  // outlives the destructors that finalize MPI
    return watched;
}

void check_neighbours() {
    const std::lock_guard guard(watched().mutex);
    for (const auto& [postbox, mailbox] : watched().neighbours)
        if (postbox->send(mailbox->id, Postbox::Kind::wake) == Postbox::Outcome::gone && !mailbox->finalized)
            throw NeighbourDied(mailbox->id);
}

}  // namespace

void Stall::watch(Postbox& postbox, const Mailbox& neighbour) {
    const std::lock_guard guard(watched().mutex);
    watched().neighbours.emplace_back(&postbox, &neighbour);
}

void Stall::forget(const Postbox& postbox) {
    const std::lock_guard guard(watched().mutex);
    std::erase_if(watched().neighbours, [&](const auto& neighbour) { return neighbour.first == &postbox; });
}

void Stall::pause() {
    backoff_.pause();
    if (++pauses_ % 128 != 0) return;
    const auto now = Clock::now();
    if (now < next_check_) return;
    if (next_check_ != Clock::time_point{}) check_neighbours();
    next_check_ = now + std::chrono::seconds(1);
}

}  // namespace sidewire
