// Reductions in which ranks pair off along the bits of their numbers. The ranks past the greatest power of
// two hand their share to a partner beforehand, and get the result from it afterwards.

#include <bit>

#include "collective/reduce.hpp"

namespace sidewire {
namespace {

// The ranks of a node, for one slice. All take a sequence number for each round but those of swaps.
class OnNode {
public:
    explicit OnNode(Schedule& schedule) : schedule_(schedule), segments_(schedule.state.segments) {}
    int rank() const { return segments_.rank(); }
    int size() const { return segments_.size(); }
    void begin_round() { number_ = segments_.take_number(); }
    void send(int /*to*/, Data from, Bytes bytes) { schedule_.post(number_, from, bytes); }
    void receive(int from, const Sink& sink, Bytes bytes) {
        schedule_.read(schedule_.whole_post(from, number_, bytes), sink);
    }
    void swap(int round, int partner, const Sink& sink, Bytes bytes) {
        const bool odd = swap_ % 2 != 0;
        const bool posted = bytes > Cell::inline_bytes && !segments_.slots_have_data();
        const Bytes stride = round_up(bytes, cache_line);
        if (posted && round == 0)
            schedule_.open(swaps_number_,
                           stride * (static_cast<Bytes>(std::bit_width<unsigned>(size())) - 1));
        schedule_.serve(segments_.slot(odd ? rank() : partner, round), swap_, sink.mine, bytes,
                        round * stride);
        schedule_.read({&segments_.slot(odd ? partner : rank(), round).cell, swap_, bytes, 0, bytes,
                        posted ? segments_.arena(partner) : nullptr},
                       sink);
    }

private:
    Schedule& schedule_;
    SharedSegments& segments_;
    SequenceNumber number_ = 0;
    SequenceNumber swap_ = segments_.take_swap();
    SequenceNumber swaps_number_ =
        segments_.take_number();  // for one post with the data of all rounds, if the exchange slots lack room
};

class Leaders {
public:
    explicit Leaders(Schedule& schedule) : schedule_(schedule), node_map_(schedule.state.node_map) {}
    int rank() const { return node_map_.node_of(node_map_.rank()); }
    int size() const { return node_map_.nodes(); }
    void begin_round() { schedule_.barrier(); }
    void send(int to, Data from, Bytes bytes) { schedule_.send(node_map_.rank_on(to), from, bytes); }
    void receive(int from, const Sink& sink, Bytes bytes) {
        schedule_.receive(node_map_.rank_on(from), sink, bytes);
    }
    void swap(int /*round*/, int partner, const Sink& sink, Bytes bytes) {
        begin_round();
        send(partner, sink.mine, bytes);
        receive(partner, sink, bytes);
    }

private:
    Schedule& schedule_;
    const NodeMap& node_map_;
};

struct Vector {
    const std::byte* mine;
    std::byte* result;
    Bytes bytes;
};

int paired_ranks(int size) { return static_cast<int>(std::bit_floor(static_cast<unsigned>(size))); }

template <class Group>
void take_in_extras(Group& group, Vector& vector) {
    const int paired = paired_ranks(group.size());
    if (paired == group.size()) return;
    group.begin_round();
    if (group.rank() >= paired) {
        group.send(group.rank() - paired, vector.mine, vector.bytes);
    } else if (group.rank() + paired < group.size()) {
        group.receive(group.rank() + paired, {vector.result, vector.mine}, vector.bytes);
        vector.mine = vector.result;
    }
}

template <class Group>
void answer_extras(Group& group, const Vector& vector) {
    const int paired = paired_ranks(group.size());
    if (paired == group.size()) return;
    group.begin_round();
    if (group.rank() >= paired)
        group.receive(group.rank() - paired, {vector.result}, vector.bytes);
    else if (group.rank() + paired < group.size())
        group.send(group.rank() + paired, vector.result, vector.bytes);
}

template <class Group>
bool double_slice(Schedule::Work& work, Group group, Slice slice) {
    Vector vector{work.partial + slice.offset, work.result + slice.offset, slice.bytes};
    const int paired = paired_ranks(group.size());
    take_in_extras(group, vector);
    for (int round = 0; group.rank() < paired && 1 << round < paired; ++round) {
        const int partner = group.rank() ^ 1 << round;
        group.swap(round, partner, {vector.result, vector.mine, partner < group.rank()}, vector.bytes);
        vector.mine = vector.result;
    }
    answer_extras(group, vector);
    return go_on(work, slice.last);
}

// Keeps one half of the range and reduces it, halves that among the remaining bits, and swaps the results.
void halve(Leaders& group, const Vector& vector, Range range, int bit, Bytes grain) {
    if (bit == 0) return;
    const int partner = group.rank() ^ bit;
    const Bytes middle = range.begin + (range.end - range.begin) / grain / 2 * grain;
    Range kept{range.begin, middle};
    Range given{middle, range.end};
    if (partner < group.rank()) std::swap(kept, given);

    group.begin_round();
    group.receive(partner, {vector.result + kept.begin, vector.mine + kept.begin}, kept.end - kept.begin);
    group.send(partner, vector.mine + given.begin, given.end - given.begin);
    halve(group, {vector.result, vector.result, vector.bytes}, kept, bit / 2, grain);
    group.begin_round();
    group.receive(partner, {vector.result + given.begin}, given.end - given.begin);
    group.send(partner, vector.result + kept.begin, kept.end - kept.begin);
}

}  // namespace

bool double_on_node(Schedule& schedule, Count stage) {
    const Slice slice = Slice::of(schedule.work, ExchangeSlot::capacity, stage);
    const bool more = double_slice(schedule.work, OnNode(schedule), slice);
    schedule.release(schedule.state.segments.next_number());
    return more;
}

bool double_between_nodes(Schedule& schedule, Count stage) {
    const Slice slice = Slice::of(schedule.work, CollectiveMessages::eager_bytes, stage);
    const bool more = double_slice(schedule.work, Leaders(schedule), slice);
    schedule.barrier();
    return more;
}

bool partition_between_nodes(Schedule& schedule, Count /*stage*/) {
    Schedule::Work& work = schedule.work;
    Leaders group(schedule);
    Vector vector{work.partial, work.result, work.bytes};
    const int paired = paired_ranks(group.size());
    take_in_extras(group, vector);
    if (group.rank() < paired) halve(group, vector, {0, work.bytes}, paired / 2, work.call.reduction.grain());
    answer_extras(group, vector);
    schedule.barrier();
    return go_on(work, true);
}

}  // namespace sidewire
