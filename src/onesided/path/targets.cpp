#include "onesided/path/targets.hpp"

namespace sidewire {

Targets::Targets(Engine& engine, std::shared_ptr<const Team> team)
    : table_(team->size()),
      size_(team->size()),
      engine_(engine),
      device_(engine.device()),
      team_(std::move(team)) {
    const Device::Guard guard = device_.lock();
    id_ = engine_.server().expose(exposure);
}

Targets::~Targets() {
    for (const int rank : mapped_ranks) arena_of(rank).prune();
    const Device::Guard guard = device_.lock();
    engine_.server().withdraw(id_);
    engine_.rdma().withdraw(id_);
    engine_.fences_left().forget(id_);
    for (const auto& state : states_) state->stream.abandon(state.get(), "'s window was freed");
}

Bytes Targets::describe_remote(int rank) {
    const Device::Guard guard = device_.lock();
    Target& to = table_[rank];
    if (to.disp_unit == 0) {
        to.size = sizes[rank];
        to.disp_unit = disp_units[rank];
    }
    return to.disp_unit;
}

TargetState& Targets::connect(int rank) {
    const Device::Guard guard = device_.lock();
    Target& to = table_[rank];
    if (state_if_any(rank) == nullptr) {
        has_states_.store(true, std::memory_order_relaxed);
        states_.emplace_back(new TargetState{engine_.stream(team_->peer(rank)),
                                             {team_.get(), rank},
                                             id_at(rank),
                                             exposure.dynamic && to.control == nullptr,
                                             to.memory != nullptr,
                                             failure});
        to.state.store(states_.back().get(), std::memory_order_release);
    }
    return *state_if_any(rank);
}

}  // namespace sidewire
