// A long vector on a node: each rank reduces one part of every slice, and offers the other parts to their
// owners. An owner leaves its result in its successor's offer, whose lines it has just fetched, and the
// others copy it from there. Three slices are under way at once, so what a rank reads was posted a stage
// earlier.

#include "collective/reduce.hpp"

namespace sidewire {
namespace {

class Partition {
public:
    // `number` is that of the slice's offers. A stage takes two: one for offers, and one to report results.
    Partition(Schedule& schedule, Count index, SequenceNumber number)
        : schedule_(schedule),
          rank_(schedule.state.segments.rank()),
          size_(schedule.state.segments.size()),
          offered_(number),
          reduced_(number + 3) {
        const Bytes grain = schedule.work.call.reduction.grain();
        const Bytes unit = grain * (Bytes{cache_line} / grain);
        slice_ = Slice::of(schedule.work,
                           SharedSegments::longest_post(size_) / (size_ - 1) / unit * unit * size_, index);
        part_bytes_ = (slice_.bytes + size_ * unit - 1) / (size_ * unit) * unit;
        mine_ = schedule.work.partial + slice_.offset;
        result_ = schedule.work.result + slice_.offset;
    }

    bool last() const { return slice_.last; }

    void offer() {
        schedule_.open(offered_, offer_bytes(rank_));
        schedule_.fill(0, mine_, start(rank_));
        schedule_.fill(start(rank_), mine_ + start(rank_ + 1), slice_.bytes - start(rank_ + 1));
        schedule_.publish(offered_, offer_bytes(rank_));
    }

    void reduce() {
        std::byte* result = result_ + start(rank_);
        const std::byte* mine = mine_ + start(rank_);
        for (int step = 2; step < size_; ++step) {
            schedule_.read(part(rank_, after(rank_, step)), {result, mine});
            mine = result;
        }
        schedule_.amend(result_of(rank_), mine);
        schedule_.post(reduced_, {}, 0);
        schedule_.read(result_of(rank_), {result});
    }

    void gather() {
        for (int step = 1; step < size_; ++step) {
            const int owner = after(rank_, step);
            schedule_.read(schedule_.whole_post(owner, reduced_, 0), {});
            schedule_.read(result_of(owner), {result_ + start(owner)});
        }
    }

private:
    // Each rank goes round from itself, so that they do not all read one shared segment at once.
    int after(int rank, int step) const { return rank + step - (rank + step < size_ ? 0 : size_); }
    Bytes start(int owner) const { return std::min(owner * part_bytes_, slice_.bytes); }
    Bytes length(int owner) const { return start(owner + 1) - start(owner); }
    Bytes offer_bytes(int rank) const { return slice_.bytes - length(rank); }

    Excerpt part(int owner, int offerer) const {
        return schedule_.part_of_post(offerer, offered_, offer_bytes(offerer),
                                      start(owner) - (owner > offerer ? length(offerer) : 0), length(owner));
    }
    Excerpt result_of(int owner) const { return part(owner, after(owner, 1)); }

    Schedule& schedule_;
    int rank_;
    int size_;
    SequenceNumber offered_;
    SequenceNumber reduced_;
    Slice slice_{};
    Bytes part_bytes_;
    const std::byte* mine_;
    std::byte* result_;
};

}  // namespace

bool partition_on_node(Schedule& schedule, Count stage) {
    SharedSegments& segments = schedule.state.segments;
    const SequenceNumber number = segments.take_number();
    segments.take_number();
    const auto slice = [&](Count age) { return Partition(schedule, stage - age, number - 2 * age); };
    const bool ends = stage >= 2 && slice(2).last();
    if (stage == 0 || !slice(1).last()) slice(0).offer();
    if (stage >= 1 && !ends) slice(1).reduce();
    if (stage >= 2) slice(2).gather();
    if (stage >= 2) schedule.release(ends ? segments.next_number() : number - 2);
    return go_on(schedule.work, ends);
}

}  // namespace sidewire
