#pragma once

#include <array>

#include "datatype/element.hpp"

namespace sidewire {

// MINLOC or MAXLOC over two arrays of `count` pairs that lie as C lays them out, padding included.
using PairKernel = void (*)(std::byte* to, const std::byte* from, Count count);

// Null for the elements that have no padding. Filled along with kernel_table.
struct PairKernels {
    std::array<PairKernel, element_count> minloc;
    std::array<PairKernel, element_count> maxloc;
};

extern PairKernels pair_kernels;

}  // namespace sidewire
