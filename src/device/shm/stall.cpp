#include "device/shm/stall.hpp"

#include <mutex>

#include "device/shm/neighbour.hpp"

namespace sidewire {
namespace {

struct Watched {
    std::mutex mutex;
    std::vector<std::pair<const Node*, Neighbour*>> neighbours;
};

Watched& watched() {
    static auto& watched = *new Watched;  // outlives the destructors that finalize MPI
    return watched;
}

void check_neighbours() {
    const std::lock_guard guard(watched().mutex);
    for (const auto& [node, neighbour] : watched().neighbours)
        if (!neighbour->arena().owner_lives() && !neighbour->flags().finalized)
            throw NeighbourDied(neighbour->flags().id);
}

}  // namespace

void Stall::watch(const Node* node, Neighbour& neighbour) {
    const std::lock_guard guard(watched().mutex);
    watched().neighbours.emplace_back(node, &neighbour);
}

void Stall::forget(const Node* node) {
    const std::lock_guard guard(watched().mutex);
    std::erase_if(watched().neighbours, [&](const auto& neighbour) { return neighbour.first == node; });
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
