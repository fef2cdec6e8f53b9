// A long vector on a node: each rank reduces one part of every slice, and copies the other parts. Three
// slices are under way at once, so that what a rank reads was posted a whole stage earlier.

#include "collective/reduce.hpp"

namespace sidewire {
namespace {

class Partition {
public:
    Partition(Schedule& schedule, Count index)
        : schedule_(schedule),
          rank_(schedule.party.boards.rank()),
          size_(schedule.party.boards.size()),
          slice_(Slice::of(schedule.work, Boards::stage_bytes(size_) / 2, index)),
          mine_(schedule.work.partial + slice_.offset),
          result_(schedule.work.result + slice_.offset) {
        const Bytes grain = schedule.work.call.reduction.grain();
        const Bytes unit = grain * std::max<Bytes>(Bytes{cache_line} / grain, 1);
        part_bytes_ = ((slice_.bytes + size_ - 1) / size_ + unit - 1) / unit * unit;
    }

    bool empty() const { return slice_.bytes == 0; }
    bool last() const { return slice_.last; }

    void offer(Turn turn) {
        schedule_.open(turn, slice_.bytes);
        schedule_.fill(0, mine_, start(rank_));
        schedule_.fill(start(rank_ + 1), mine_ + start(rank_ + 1), slice_.bytes - start(rank_ + 1));
        schedule_.publish(turn, slice_.bytes);
    }

    void reduce(Turn offered, Turn turn) {
        std::byte* result = result_ + start(rank_);
        const std::byte* mine = mine_ + start(rank_);
        for (int step = 1; step < size_; ++step) {
            schedule_.read({after(step), offered, slice_.bytes, start(rank_), length(rank_)}, {result, mine});
            mine = result;
        }
        schedule_.post(turn, result, length(rank_));
    }

    void gather(Turn reduced) {
        for (int step = 1; step < size_; ++step) {
            const int owner = after(step);
            schedule_.read({owner, reduced, length(owner), 0, length(owner)}, {result_ + start(owner)});
        }
    }

private:
    // Each rank starts with its successor, so that they do not all read one board at once.
    int after(int step) const { return rank_ + step - (rank_ + step < size_ ? 0 : size_); }
    Bytes start(int rank) const { return std::min(rank * part_bytes_, slice_.bytes); }
    Bytes length(int rank) const { return start(rank + 1) - start(rank); }

    Schedule& schedule_;
    int rank_;
    int size_;
    Slice slice_;
    const std::byte* mine_;
    std::byte* result_;
    Bytes part_bytes_;
};

}  // namespace

bool partition_on_node(Schedule& schedule, Count stage) {
    Boards& boards = schedule.party.boards;
    const Turn offers = boards.take_turn();
    const Turn results = boards.take_turn();
    if (Partition newest(schedule, stage); !newest.empty()) newest.offer(offers);
    if (stage >= 1)
        if (Partition middle(schedule, stage - 1); !middle.empty()) middle.reduce(offers - 2, results);
    bool last = false;
    if (stage >= 2) {
        Partition oldest(schedule, stage - 2);
        oldest.gather(results - 2);
        last = oldest.last();
    }
    schedule.release(last ? boards.next_turn() : offers);
    return go_on(schedule.work, last);
}

}  // namespace sidewire
