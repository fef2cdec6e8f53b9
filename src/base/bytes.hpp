#pragma once

#include <cstdint>

namespace sidewire {

using Bytes = std::int64_t;
using Count = std::int64_t;

constexpr Bytes round_up(Bytes bytes, Bytes power_of_two) {
    return (bytes + power_of_two - 1) & -power_of_two;
}

}  // namespace sidewire
