#pragma once

#include <cstdint>

#include "collective/data.hpp"

namespace sidewire {

enum class Collective : std::uint8_t { barrier, allreduce, scatter };

// One rank's arguments to a collective.
struct Call {
    Collective kind = Collective::barrier;
    Reduction reduction{};
    int root = 0;
    // Of an allreduce: the same as `to` if in place. Of a scatter: rank 0's block, at the root alone.
    Buffer from{nullptr, &Layout::of(Element::byte), 0};
    // Empty at a root that scatters in place.
    Buffer to{nullptr, &Layout::of(Element::byte), 0};
};

}  // namespace sidewire
