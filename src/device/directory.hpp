#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "device/channel/peer.hpp"

namespace sidewire {

// Who some processes are and how to reach them. An address table lies in an arena and never changes once it
// is filled, so that one copy serves all the ranks of a node.
class AddressTable {
public:
    struct Entry {
        ProcessId id;
        NodeId node;
    };

    static Bytes bytes_for(int size, Bytes address_bytes) {
        return size * (Bytes{sizeof(Entry) + sizeof(int)} + address_bytes);
    }
    AddressTable(std::byte* memory, int size, Bytes address_bytes)
        : memory_(memory), size_(size), address_bytes_(address_bytes) {}

    int size() const { return size_; }
    Entry& entry(int index) const { return reinterpret_cast<Entry*>(memory_)[index]; }
    // The transport's, padded to the longest. Empty if the processes met on one node.
    ByteSpan address(int index) const {
        std::byte* start = memory_ + bytes_for(size_, 0) + index * address_bytes_;
        return {start, start + address_bytes_};
    }
    // Once the entries are filled in.
    void sort() const;
    std::optional<int> find(ProcessId id) const;

private:
    std::span<int> by_id() const {
        return {reinterpret_cast<int*>(&entry(size_)), static_cast<std::size_t>(size_)};
    }

    std::byte* memory_;
    int size_;
    Bytes address_bytes_;
};

// All processes that share a communicator with this one, numbered through the address tables in which they
// were met. A Peer is made only for those that are dealt with. Thread-safe.
class Directory {
public:
    // With `all_remote`, even neighbours are reached through the network.
    Directory(NodeId node, bool all_remote);

    Peer& self() { return self_; }
    bool is_remote(const AddressTable::Entry& process) const {
        return process.id != self_.id && (all_remote_ || process.node != self_.node);
    }

    // Needs the device's lock, since neighbours that were met earlier get their addresses.
    void add(const AddressTable& table);
    std::optional<int> number_of(ProcessId id) const;
    AddressTable::Entry entry(int number) const;
    Peer& meet(const AddressTable::Entry& process);
    // Null if no address table has it.
    Peer* find(ProcessId id);

private:
    struct Numbered {
        AddressTable table;
        int first_number;
    };

    ByteView address_of(ProcessId id) const;

    mutable std::mutex mutex_;
    bool all_remote_;
    std::vector<Numbered> tables_;
    std::deque<Peer> peers_;
    std::unordered_map<ProcessId, Peer*> by_id_;
    Peer& self_;
};

}  // namespace sidewire
