#pragma once

#include <bit>

namespace sidewire {

// The pattern of a barrier in which every rank sends one signal a round: after round k, a rank has
// heard, at first or second hand, from the 2^(k+1) - 1 ranks before it.
struct Dissemination {
    int rank;
    int size;

    int rounds() const { return std::bit_width(static_cast<unsigned>(size - 1)); }
    int to(int round) const { return (rank + (1 << round)) % size; }
    int from(int round) const { return (rank + size - (1 << round)) % size; }
};

}  // namespace sidewire
