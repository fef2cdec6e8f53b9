#include "collective/pull.hpp"

#include <algorithm>

namespace sidewire {
namespace {

constexpr Bytes piece = Bytes{256} << 10;
// With shorter runs, listing them for the kernel costs more than a second copy.
constexpr Bytes shortest_run = 256;
constexpr std::byte has_block{1};

// The call's scratch memory.
struct Notes {
    std::byte* blocks;  // in the root's memory; null if they have gaps
    std::byte own_verdict;

    ByteSpan verdicts(int ranks) {
        return {reinterpret_cast<std::byte*>(this + 1), static_cast<std::size_t>(ranks)};
    }
};

Notes& notes_of(Schedule& schedule) {
    return *reinterpret_cast<Notes*>(schedule.scratch(Bytes{sizeof(Notes)} + schedule.state.segments.size()));
}

void share_address(Schedule& schedule, Notes& notes, bool is_root) {
    const Schedule::Work& work = schedule.work;
    const SequenceNumber number = schedule.state.segments.take_number();
    auto* address = reinterpret_cast<std::byte*>(&notes.blocks);
    notes = {is_root && work.blocks.layout->dense() ? Data(work.blocks).address() : nullptr, has_block};
    if (is_root)
        schedule.post(number, address, sizeof notes.blocks);
    else
        schedule.read(schedule.whole_post(work.call.root, number, sizeof notes.blocks), {address});
    schedule.release(number + 1);
}

bool fetch(const Schedule& schedule, std::byte* blocks, Bytes offset, Bytes bytes) {
    const CommunicatorState& state = schedule.state;
    const Buffer& to = schedule.work.call.to;
    Neighbour& root = *state.team->peer(schedule.work.call.root).neighbour;
    const Buffer block{blocks + state.node_map.rank() * schedule.work.bytes, &Layout::of(Element::byte),
                       schedule.work.bytes};
    const bool long_runs = to.layout->dense() || to.layout->size() >= shortest_run * to.layout->runs();
    return state.may_attach && long_runs && root.attachable() && root.read(to, block, bytes, offset);
}

// The root may not return while others read its buffer.
void share_verdicts(Schedule& schedule, Notes& notes, bool is_root) {
    const SharedSegments& segments = schedule.state.segments;
    const SequenceNumber number = schedule.state.segments.take_number();
    const ByteSpan verdicts = notes.verdicts(segments.size());
    std::ranges::fill(verdicts, notes.own_verdict);
    if (!is_root) schedule.post(number, &notes.own_verdict, 1);
    for (int rank = 0; is_root && rank < segments.size(); ++rank)
        if (rank != segments.rank()) schedule.read(schedule.whole_post(rank, number, 1), {&verdicts[rank]});
    schedule.release(number + 1);
}

}  // namespace

bool is_worth_pulling(const CommunicatorState& state, Bytes block_bytes) {
    if (state.node_map.nodes() > 1) return false;
    // Attaching costs about as much as four copies.
    const bool pays = state.node_map.size() > 4 && block_bytes >= Bytes{32} << 10;
    return state.scatter == ScatterAlgorithm::pull || (state.scatter == ScatterAlgorithm::automatic && pays);
}

bool pull_blocks(Schedule& schedule, Count stage) {
    Schedule::Work& work = schedule.work;
    Notes& notes = notes_of(schedule);
    const bool is_root = schedule.state.node_map.rank() == work.call.root;
    if (stage == 0) {
        share_address(schedule, notes, is_root);
        return true;
    }
    if (notes.blocks == nullptr) return false;

    const Bytes kept = std::min(work.bytes, work.call.to.size());
    const Count pieces = (kept + piece - 1) / piece;
    if (stage <= pieces) {
        const Bytes offset = (stage - 1) * piece;
        const Bytes bytes = std::min(piece, kept - offset);
        if (is_root)
            schedule.copy(Data(work.call.to) + offset, Data(work.own_block) + offset, bytes);
        else if (notes.own_verdict == has_block && !fetch(schedule, notes.blocks, offset, bytes))
            notes.own_verdict = {};
    } else if (stage == pieces + 1) {
        share_verdicts(schedule, notes, is_root);
    } else {
        work.pulled = std::ranges::count(notes.verdicts(schedule.state.segments.size()), std::byte{}) == 0;
    }
    return stage <= pieces + 1;
}

}  // namespace sidewire
