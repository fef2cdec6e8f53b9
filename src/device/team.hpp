#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/device.hpp"

namespace sidewire {

// The host's communicator, for as long as one collective call on it lasts.
class Bootstrap {
public:
    virtual int rank() const = 0;
    virtual int size() const = 0;
    virtual void allgather_bytes(ByteView mine, ByteSpan all) = 0;

    template <class T>
    std::vector<T> allgather(const T& mine) {
        std::vector<T> all(size());
        allgather_bytes(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
        return all;
    }

protected:
    ~Bootstrap() = default;
};

// The processes of a communicator, by rank. Immutable, and shared by all that was made on it.
class Team {
public:
    // Collective: the ranks learn of each other. Throws alike on all if they cannot work together.
    static std::shared_ptr<const Team> form(Device& device, Bootstrap& bootstrap);
    // From peers that have met before.
    Team(const Device& device, std::vector<Peer*> peers, int rank);

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(peers_.size()); }
    Peer& peer(int rank) const { return *peers_[rank]; }
    std::span<Peer* const> peers() const { return peers_; }
    // These are the same on every rank.
    bool on_one_node() const { return on_one_node_; }
    bool has_remote() const { return has_remote_; }
    // Whether any two ranks reach each other through shared memory.
    bool shares_memory() const { return shares_memory_; }

private:
    std::vector<Peer*> peers_;
    int rank_;
    bool on_one_node_ = true;
    bool has_remote_ = false;
    bool shares_memory_ = false;
};

}  // namespace sidewire
