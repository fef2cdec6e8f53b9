#pragma once

// In a gated fence, an origin does not wait for its operations to be acknowledged; the target makes sure that
// it has them all:
// - what neighbours have sent lies in its rings once the barrier is over;
// - a remote origin follows its operations with a signal, and the barrier's own messages carry a notice that
// tells
//   the target to wait for that signal.
// So a rank may leave while a remote one is still waiting, and its next operations there must not overtake
// the missing ones. They are sent behind a gate, at which the target holds them until it has left too. Loads
// and stores pass no gate, so a rank does wait for its neighbours to leave.
//
// A get may bring its result into a window, so it must be over before the next epoch is let in.

#include "onesided/sync/access_epochs.hpp"
#include "onesided/sync/signaller.hpp"

namespace sidewire {

// How a fence makes sure that the operations before it have been applied. Where ranks need different ones,
// the later in this list serves all.
enum class FenceStyle : std::uint8_t {
    gated,
    plain,    // there are no messages, or the barrier's signal follows them to the only other rank
    flushed,  // by their answers
};

class Fence {
public:
    Fence(Targets& targets, Order& order, AccessEpochs& epochs)
        : targets_(targets),
          order_(order),
          epochs_(epochs),
          device_(targets.device()),
          signaller_(targets, order) {}

    // What this rank needs, if the window has messages at all.
    FenceStyle style_needed(bool shared_window) const;
    void use(FenceStyle style);

    void fence(bool epoch_follows);
    // The barrier alone, which ends no epoch.
    void synchronise();

private:
    void barrier();
    void gated_fence();
    std::atomic<std::uint32_t>& sends_on_node() const {
        return targets_[targets_.mapped_ranks.front()].control->host_sends[barriers_ % 2];
    }
    void announce_sends();
    void take_in_messages();
    void enter(wire::Fence fence);
    void leave(wire::Fence fence);
    void pass_notices_on(int round, int rank);
    void await_remote_origins();
    std::vector<wire::Notice>& notices() { return targets_.exposure.notices[barriers_ % 2]; }

    Targets& targets_;
    Order& order_;
    AccessEpochs& epochs_;
    Device& device_;
    Signaller signaller_;
    FenceStyle style_ = FenceStyle::plain;
    std::uint32_t barriers_ = 0;
    std::array<std::uint32_t, 2> arrivals_{};
    std::uint32_t epoch_ends_ = 0;
    std::uint64_t own_sends_ = host_sends();
    std::array<std::uint32_t, 2> sends_seen_{};
    std::uint64_t key_ = 0;  // sets this window's fences apart from all others
    std::vector<wire::Notice> passed_on_;
    std::vector<int> origins_;
};

}  // namespace sidewire
