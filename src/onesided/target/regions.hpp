#pragma once

// The regions attached to a dynamic window: a treap in the owner's arena, which neighbours and the
// owner's progress thread search without a lock. A search that overlaps a change is repeated.

#include <atomic>
#include <mutex>
#include <optional>

#include "datatype/segment.hpp"
#include "device/memory/arena.hpp"
#include "device/shm/stall.hpp"

namespace sidewire {

struct Region {
    Bytes begin;
    Bytes end;
    Place place;  // of `begin` in the owner's arena, or nowhere
};

// The tree's root, in the window's control block.
struct RegionIndex {
    std::atomic<std::uint64_t> version;  // odd during a change; its even values publish the rest
    std::atomic<Place> nodes;
    std::atomic<std::uint32_t> capacity;
    std::atomic<std::uint32_t> root;
};

// A reader may meet a node in any state, so every field is atomic. RegionIndex::version orders them.
struct RegionNode {
    std::atomic<Bytes> begin;
    std::atomic<Bytes> end;
    std::atomic<Place> place;
    std::atomic<std::uint32_t> lower;
    std::atomic<std::uint32_t> higher;
};

// Thread-safe.
class RegionReader {
public:
    RegionReader(const RegionIndex& index, ArenaView& arena) : index_(index), arena_(arena) {}

    std::optional<Region> find(Bytes address) const;
    // Whether all the bytes that the buffer touches, at its base address in the owner, are attached.
    // They may lie in several regions, and its gaps in none.
    bool covers(const Buffer& buffer, Range reach) const;
    std::uint64_t version() const { return index_.version.load(std::memory_order_acquire); }

private:
    bool covers(Range range, Region& last_found) const;

    const RegionIndex& index_;
    ArenaView& arena_;
};

[[gnu::always_inline]] inline std::optional<Region> RegionReader::find(Bytes address) const {
    // Far above the depth of any treap; it stops a search that a change has led into a cycle.
    constexpr int most_steps = 512;
    for (Stall stall;; stall.pause()) {
        const std::uint64_t before = version();
        const std::uint32_t capacity = index_.capacity;
        const Place place = index_.nodes;
        if (before % 2 != 0 || version() != before) continue;

        if (capacity == 0) return std::nullopt;
        const RegionNode* nodes = &arena_.get<RegionNode>(place);
        std::optional<Region> found;
        std::uint32_t at = index_.root;
        for (int step = 0; step < most_steps && at != 0 && at < capacity && !found; ++step) {
            const RegionNode& node = nodes[at];
            if (address < node.begin)
                at = node.lower;
            else if (address >= node.end)
                at = node.higher;
            else
                found = Region{node.begin, node.end, node.place};
        }
        if (version() == before) return found;
    }
}

// Thread-safe.
class RegionWriter {
public:
    RegionWriter(RegionIndex& index, Arena& arena) : index_(index), arena_(arena) {}

    // False if the region overlaps another, or if none starts at `begin`.
    bool attach(Bytes begin, Bytes bytes);
    bool detach(Bytes begin);

private:
    using Index = std::uint32_t;
    using Link = std::atomic<Index>;
    class Change;

    RegionNode& node(Index index) const;
    Index new_node();
    bool overlaps(Bytes begin, Bytes end) const;
    void split(Index tree, Bytes key, Link& below, Link& above) const;
    void join(Link& link, Index below, Index above) const;

    RegionIndex& index_;
    Arena& arena_;
    std::mutex mutex_;
    Arena::Block nodes_;
    std::vector<Arena::Block> outgrown_;      // a reader may still be in one
    Index used_ = 1;                          // node 0 stands for none
    Index spare_ = 0;                         // detached nodes, chained through their lower links
    std::unordered_map<Bytes, Count> empty_;  // regions of no bytes, by address: only detach needs them
};

}  // namespace sidewire
