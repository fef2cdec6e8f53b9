#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/strided_ranges.hpp"
#include "device/device.hpp"
#include "device/memory/sparse_table.hpp"

namespace sidewire {

// The processes of a communicator, by rank. Immutable, and shared by all that was made on it.
class Team {
public:
    // From the directory's number for each rank.
    Team(Device& device, StridedRanges numbers, int rank);

    int rank() const { return rank_; }
    int size() const { return numbers_.size(); }
    int number_of(int rank) const { return static_cast<int>(numbers_[rank]); }
    // Unlike peer, this leaves nothing behind, and so suits a pass over all ranks.
    AddressTable::Entry process(int rank) const { return directory_.entry(number_of(rank)); }
    Peer& peer(int rank) const {
        Peer* known = peers_[rank].load(std::memory_order_acquire);
        return known != nullptr ? *known : meet(rank);
    }
    // The ranks on this node, in order, this one included.
    std::span<const int> neighbours() const { return neighbours_; }

    // These are the same on every rank.
    bool on_one_node() const { return std::ssize(neighbours_) == size(); }
    bool has_remote() const { return has_remote_; }
    // Whether any two ranks reach each other through shared memory.
    bool shares_memory() const { return shares_memory_; }

private:
    Peer& meet(int rank) const;

    SparseTable<std::atomic<Peer*>> peers_;  // each publishes its peer
    Directory& directory_;
    StridedRanges numbers_;
    std::vector<int> neighbours_;
    int rank_;
    bool has_remote_ = false;
    bool shares_memory_ = false;
};

}  // namespace sidewire
