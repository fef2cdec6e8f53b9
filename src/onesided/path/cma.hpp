#pragma once

// Cross-memory attach: the kernel copies to or from a neighbour's ordinary memory, with no help from it.

#include "onesided/path/targets.hpp"

namespace sidewire::cma_path {

inline bool is_allowed(const Targets& targets, int rank) {
    return targets.device().settings().cma && targets.team().peer(rank).neighbour->attachable();
}

inline Result issue(const Targets& targets, const Transfer& transfer) {
    const Operation& operation = transfer.operation;
    Neighbour& neighbour = *targets.team().peer(transfer.rank).neighbour;
    Buffer there = operation.target;
    there.base = reinterpret_cast<std::byte*>(targets[transfer.rank].address + operation.offset());
    const bool done = operation.verb == Verb::put
                          ? neighbour.write(there, operation.origin, operation.moved())
                          : neighbour.read(operation.result, there, operation.moved());
    return done ? Result::done : Result::declined;
}

}  // namespace sidewire::cma_path
