#pragma once

#include "base/dissemination.hpp"
#include "onesided/protocol/wire.hpp"
#include "onesided/target/node_lock.hpp"
#include "onesided/target/range_lock.hpp"
#include "onesided/target/regions.hpp"

namespace sidewire {

// The counters by which other ranks synchronise with this one. A sender adds one with release
// ordering; the owner compares with how many it has used up. They wrap.
struct Signals {
    using Counter = std::atomic<std::uint32_t>;

    int ranks;
    int neighbours;

    // MPI_Win_complete calls.
    static int completes() { return 0; }
    // Remote origins that have sent their last operation before a fence.
    static int epoch_ends() { return 1; }
    // Arrivals in one round of a barrier.
    static int round(int number) { return 2 + number; }
    // MPI_Win_post calls of one of the ranks on this node, by its place among them.
    int post(int neighbour) const { return round(Dissemination{0, ranks}.rounds()) + neighbour; }
    int count() const { return post(neighbours); }
};

// A rank's part of a window in its arena, which its neighbours use directly and remote ranks through
// messages. It starts as zeros. Only the stripes that the window needs exist, and the signals follow them.
struct Control {
    alignas(cache_line) TargetLock lock;
    // The gated fence that the owner is in, while operations of the epoch before it may be on their way. The
    // store of another value releases those operations.
    std::atomic<wire::Fence> fence;
    alignas(cache_line) NodeLock window_lock;  // at the first rank
    // At a node's first rank: how many messages its ranks gave their hosts before even and odd fences. They
    // wrap, and the fence's signals publish them.
    std::array<std::atomic<std::uint32_t>, 2> host_sends;
    alignas(cache_line) RegionIndex regions;
    RangeLocks ranges;

    static Bytes signals_offset(Striping striping) {
        return sizeof(Control) - sizeof(RangeLocks) + RangeLocks::bytes_for(striping);
    }
    static Bytes bytes_for(Striping striping, Signals signals) {
        return signals_offset(striping) + signals.count() * Bytes{sizeof(Signals::Counter)};
    }
    Signals::Counter& signal(Striping striping, int index) {
        return reinterpret_cast<Signals::Counter*>(reinterpret_cast<std::byte*>(this) +
                                                   signals_offset(striping))[index];
    }
};

}  // namespace sidewire
