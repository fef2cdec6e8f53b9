#pragma once

// The layout of an arena's file: a header, and then slabs. A slab is mapped as a whole, by its owner and by
// the neighbours that use a block in it, so a process's address space follows what it uses.

#include <unistd.h>

#include <array>
#include <atomic>

#include "base/bytes.hpp"

namespace sidewire {

inline constexpr Bytes page = 4096;  // the least that any system has
inline Bytes whole_pages(Bytes bytes) { return round_up(bytes, getpagesize()); }

// A byte in some process's arena: the slot of its slab, and below that an offset in the slab.
using Place = Bytes;
inline constexpr Place nowhere = -1;
inline constexpr int offset_bits = 48;
constexpr int slot_of(Place place) { return static_cast<int>(place >> offset_bits); }
constexpr Place start_of_slab(int slot) { return Place{slot} << offset_bits; }
constexpr Bytes offset_in_slab(Place place) { return place - start_of_slab(slot_of(place)); }

struct Slab {
    // Never used twice, and 0 for a free slot. Publishes the rest.
    std::atomic<std::uint64_t> serial;
    Bytes file_offset;
    Bytes bytes;
    // Its blocks give their pages back when they are freed. In any other slab the pages never change.
    bool drops_pages;
};

struct ArenaHeader {
    static constexpr int slots = 512;

    alignas(128) std::array<std::byte, 1024> flags;  // for the node's use
    std::atomic<std::uint64_t> slabs_retired;        // publishes the free slots
    std::array<Slab, slots> slabs;
};

}  // namespace sidewire
