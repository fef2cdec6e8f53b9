#pragma once

#include "onesided/path/engine.hpp"

namespace sidewire {

// The access epoch that covers one target.
enum class TargetEpoch : std::uint8_t { none, started, shared, exclusive, unchecked };

// What an origin knows of one rank's part of a window. Starts as zeros.
struct Target {
    std::byte* memory;  // if mapped here
    Bytes size;
    Control* control;                // if mapped here
    ArenaView* arena;                // likewise
    std::atomic<Bytes> disp_unit;    // for a remote rank, 0 until the first access; publishes the size
    std::atomic<TargetEpoch> epoch;  // atomic only so that threads may use different targets; orders nothing
    bool direct;                     // no operation on it needs a message
    Striping striping;
    std::uint32_t posts_used;
    Bytes address;                    // of a neighbour's memory, in its own process
    std::atomic<TargetState*> state;  // from the first message; publishes it
};

// A window's ranks, this one included, as the paths reach them. Entries cost memory only once they are used.
class Targets {
public:
    Targets(Engine& engine, std::shared_ptr<const Team> team);
    ~Targets();

    int size() const { return size_; }
    Target& operator[](int rank) const { return table_[rank]; }
    Target& checked(int rank) const {
        if (static_cast<unsigned>(rank) >= static_cast<unsigned>(size_)) [[unlikely]]
            fail(ErrorClass::rank, "there is no rank ", rank, " among ", size_);
        return table_[rank];
    }
    // Comes before any use of a target's size.
    Bytes unit_of(int rank) {
        const Bytes unit = table_[rank].disp_unit.load(std::memory_order_acquire);
        return unit != 0 ? unit : describe_remote(rank);
    }
    TargetState* state_if_any(int rank) const { return table_[rank].state.load(std::memory_order_acquire); }
    // These two take the device's lock on first use.
    TargetState& state(int rank) {
        TargetState* known = state_if_any(rank);
        return known != nullptr ? *known : connect(rank);
    }
    bool has_states() const { return has_states_.load(std::memory_order_relaxed); }
    // Needs the device's lock.
    std::span<const std::unique_ptr<TargetState>> states() const { return states_; }

    Engine& engine() const { return engine_; }
    Device& device() const { return device_; }
    const Team& team() const { return *team_; }
    WindowId id() const { return id_; }
    WindowId id_at(int rank) const { return static_cast<WindowId>(ids[rank]); }
    ArenaView& arena_of(int neighbour) const { return *table_[neighbour].arena; }
    RegionReader regions_of(int neighbour) const {
        return {table_[neighbour].control->regions, arena_of(neighbour)};
    }

private:
    [[gnu::cold]] Bytes describe_remote(int rank);
    TargetState& connect(int rank);

    SparseTable<Target> table_;
    int size_;
    std::atomic<bool> has_states_{false};  // a thread needs to see only its own
    Engine& engine_;
    Device& device_;
    std::shared_ptr<const Team> team_;
    std::vector<std::unique_ptr<TargetState>> states_;
    WindowId id_;

public:
    LateError failure;
    // The rest is filled in as the window is made.
    Exposure exposure;
    std::vector<int> mapped_ranks;  // whose control blocks are mapped here
    StridedRanges ids;
    StridedRanges sizes;       // if any rank is remote
    StridedRanges disp_units;  // likewise
};

}  // namespace sidewire
