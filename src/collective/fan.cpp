// Up and down the node's tree. A rank posts a slice and goes on to the next, so the levels work at once.

#include "collective/reduce.hpp"

namespace sidewire {
namespace {

Slice slice_of(const Schedule& schedule, Count stage) {
    return Slice::of(schedule.work, Bytes{32} << 10, stage);
}

}  // namespace

bool fan_in(Schedule& schedule, Count stage) {
    const Tree& tree = schedule.state.tree;
    const Slice slice = slice_of(schedule, stage);
    const SequenceNumber number = schedule.state.segments.take_number();
    std::byte* result = schedule.work.result + slice.offset;
    const std::byte* mine = schedule.work.partial + slice.offset;
    for (const int child : tree.children) {
        schedule.read(schedule.whole_post(child, number, slice.bytes), {result, mine});
        mine = result;
    }
    if (tree.parent != Tree::none) schedule.post(number, mine, slice.bytes);
    schedule.release(number + 1);
    return go_on(schedule.work, slice.last);
}

bool fan_out(Schedule& schedule, Count stage) {
    const Tree& tree = schedule.state.tree;
    const Slice slice = slice_of(schedule, stage);
    const SequenceNumber number = schedule.state.segments.take_number();
    std::byte* result = schedule.work.result + slice.offset;
    if (tree.parent != Tree::none)
        schedule.read(schedule.whole_post(tree.parent, number, slice.bytes), {result});
    if (!tree.children.empty()) schedule.post(number, result, slice.bytes);
    schedule.release(number + 1);
    return !slice.last;
}

}  // namespace sidewire
