#pragma once

#include "collective/schedule.hpp"

namespace sidewire {

// A phase for scatters on one node: every rank fetches its own block by cross-memory attach, so that the root
// need not copy them all. Sets Work::pulled on a rank that has its block, and at the root if all have.
bool pull_blocks(Schedule& schedule, Count stage);

// Whether that phase is to run. Equal on all ranks.
bool is_worth_pulling(const CommunicatorState& state, Bytes block_bytes);

}  // namespace sidewire
