// Ranks whose calls differ may pick different algorithms, and then never read each other's labels. So a rank
// whose call has stalled shows it to its node, and a leader also to the next leader. Whoever finds a
// difference tells its node, and each leader passes that on along the edges of a dissemination barrier.

#include "base/dissemination.hpp"
#include "collective/schedule.hpp"

namespace sidewire {
namespace {

using namespace std::chrono_literals;

constexpr auto first_comparison_after = 20ms;
constexpr auto comparison_interval = 100ms;

std::string describe(CallLabel label) {
    if (label.kind() == Collective::allreduce) return text("an allreduce of ", label.bytes(), " bytes");
    return label.kind() == Collective::barrier ? "a barrier" : "a scatter";
}

}  // namespace

void Schedule::compare_calls() {
    const auto now = Clock::now();
    if (next_comparison_ == Clock::time_point{}) next_comparison_ = now + first_comparison_after;
    if (now < next_comparison_) return;
    const bool first = stalled_call_ != calls_;
    next_comparison_ = now + comparison_interval;

    // Only a scatter's root knows its size, so the root stands in for that.
    const StalledCall own{
        calls_, {work.call.kind, work.call.kind == Collective::scatter ? work.call.root : work.bytes}};
    if (const auto theirs = state.segments.compare(own)) disagree(*theirs);
    if (const auto found = state.segments.disagreement_by(calls_)) give_up(*found, "");
    if (state.messages == nullptr) return;
    if (const Disagreement found = state.messages->disagreement(); found.call != 0 && found.call <= calls_)
        give_up(found, "");
    if (const StalledCall theirs = state.messages->stalled_call();
        theirs.call == calls_ && !theirs.label.matches(own.label))
        disagree(theirs.label);
    if (first && is_leader_among_nodes() && state.messages->announce(leader_after(0), own))
        stalled_call_ = calls_;
}

Peer& Schedule::leader_after(int round) const {
    const NodeMap& node_map = state.node_map;
    return state.team->peer(
        node_map.rank_on(Dissemination{node_map.node_of(node_map.rank()), node_map.nodes()}.to(round)));
}

void Schedule::disagree(CallLabel theirs) {
    const bool only_counts =
        work.call.kind == Collective::allreduce && theirs.kind() == Collective::allreduce;
    give_up({calls_, only_counts},
            text(": this one is in ", describe(label()), ", and another in ", describe(theirs)));
}

void Schedule::give_up(Disagreement found, const std::string& detail) {
    disagreement_ = found;
    state.segments.announce(found);
    for (int round = 0; is_leader_among_nodes() && round < Dissemination{0, state.node_map.nodes()}.rounds();
         ++round)
        state.messages->announce(leader_after(round), found);
    if (found.only_counts != 0) fail(ErrorClass::truncate, "the ranks' calls differ in their counts", detail);
    fail(ErrorClass::other, "the ranks' calls differ in their order or their root", detail);
}

}  // namespace sidewire
