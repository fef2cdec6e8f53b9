#pragma once

// No process dies in a model.

#include "base/spin_lock.hpp"

namespace sidewire {

struct NeighbourDied {};

struct Stall {
    void pause() { checker::yield(); }
};

}  // namespace sidewire
