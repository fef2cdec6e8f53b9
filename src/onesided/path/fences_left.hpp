#pragma once

#include <vector>

#include "device/team.hpp"
#include "onesided/protocol/wire.hpp"

namespace sidewire {

// The fences that this process has left and that a remote rank may still be in, waiting for a third rank's
// operations. Ours must not overtake those, not even through another window on the same memory, so each
// stream names these fences in gates before its next operation. A rank leaves a team's fences in order, so
// only the last of each team matters.
class FencesLeft {
public:
    struct Entry {
        const Team* team;
        WindowId window;
        wire::Fence fence;
        std::uint64_t count;  // as it was just after
    };

    std::uint64_t count() const { return count_; }
    std::span<const Entry> entries() const { return entries_; }

    void add(const Team& team, WindowId window, wire::Fence fence) {
        std::erase_if(entries_, [&](const Entry& entry) { return entry.team == &team; });
        entries_.push_back({&team, window, fence, ++count_});
    }
    void forget(WindowId window) {
        std::erase_if(entries_, [&](const Entry& entry) { return entry.window == window; });
    }

private:
    std::uint64_t count_ = 0;
    std::vector<Entry> entries_;
};

}  // namespace sidewire
