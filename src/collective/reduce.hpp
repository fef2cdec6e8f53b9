#pragma once

// The phases of a reduction. Each combines Work::partial over some ranks into Work::result, in an order that
// the ranks and the vector's size fix. A value is either formed on one rank and copied, or formed on several
// from the same operands in the same order, so all ranks end with the same bits.

#include <algorithm>

#include "collective/schedule.hpp"

namespace sidewire {

// Over the ranks of a node. Fan-in leaves the result at the leader, from where fan-out spreads it.
bool fan_in(Schedule& schedule, Count stage);
bool fan_out(Schedule& schedule, Count stage);
bool double_on_node(Schedule& schedule, Count stage);
bool partition_on_node(Schedule& schedule, Count stage);

// Over the leaders of the nodes.
bool double_between_nodes(Schedule& schedule, Count stage);
bool partition_between_nodes(Schedule& schedule, Count stage);

// The part of a vector that one stage deals with. An empty vector has one, so that it makes a barrier.
struct Slice {
    Bytes offset;
    Bytes bytes;
    bool last;

    // Of slices of at most `most` bytes, and whole elements.
    static Slice of(const Schedule::Work& work, Bytes most, Count index) {
        if (work.bytes <= most && index == 0) return {0, work.bytes, true};
        const Bytes length = most - most % (work.call.reduction.grain() * Bytes{cache_line});
        const Bytes offset = std::min(index * length, work.bytes);
        return {offset, std::min(length, work.bytes - offset), offset + length >= work.bytes};
    }
};

// For a phase to return, once it has added the steps of a slice.
inline bool go_on(Schedule::Work& work, bool last) {
    if (last) work.partial = work.result;
    return !last;
}

}  // namespace sidewire
