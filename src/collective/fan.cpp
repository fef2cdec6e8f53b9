// Up and down the node's tree. A rank posts a slice and goes on to the next, so the levels work at once.

#include "collective/reduce.hpp"

namespace sidewire {
namespace {

Slice slice_of(const Schedule& schedule, Count stage) {
    return Slice::of(schedule.work, Bytes{32} << 10, stage);
}

}  // namespace

bool fan_in(Schedule& schedule, Count stage) {
    const Tree& tree = schedule.party.tree;
    const Slice slice = slice_of(schedule, stage);
    const Turn turn = schedule.party.boards.take_turn();
    std::byte* result = schedule.work.result + slice.offset;
    const std::byte* mine = schedule.work.partial + slice.offset;
    for (const int child : tree.children) {
        schedule.read(schedule.whole_post(child, turn, slice.bytes), {result, mine});
        mine = result;
    }
    if (tree.parent != Tree::none) schedule.post(turn, mine, slice.bytes);
    schedule.release(turn + 1);
    return go_on(schedule.work, slice.last);
}

bool fan_out(Schedule& schedule, Count stage) {
    const Tree& tree = schedule.party.tree;
    const Slice slice = slice_of(schedule, stage);
    const Turn turn = schedule.party.boards.take_turn();
    std::byte* result = schedule.work.result + slice.offset;
    if (tree.parent != Tree::none)
        schedule.read(schedule.whole_post(tree.parent, turn, slice.bytes), {result});
    if (!tree.children.empty()) schedule.post(turn, result, slice.bytes);
    schedule.release(turn + 1);
    return !slice.last;
}

}  // namespace sidewire
