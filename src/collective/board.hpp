#pragma once

// How the ranks of a communicator talk on one node. Each has a board in shared memory, on which it posts, and
// from which any number of others read. The ranks count turns alike, and a rank posts at most once a turn, so
// a reader knows which cell to watch and which number to expect in it.

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "datatype/element.hpp"
#include "device/spin_lock.hpp"

namespace sidewire {

using Turn = std::uint64_t;

// The head of a post. A tiny one rides in the same cache line.
struct alignas(cache_line) Cell {
    static constexpr Bytes inline_bytes = 48;

    std::atomic<Turn> turn;  // publishes the post
    Bytes call_bytes;        // the size of the writer's call
    union {
        std::array<std::byte, inline_bytes> content;
        Bytes distance;  // from the cell to a longer post
    };

    bool holds(Turn wanted) const { return turn.load(std::memory_order_acquire) == wanted; }
    std::byte* post(Bytes bytes) {
        return bytes <= inline_bytes ? content.data() : reinterpret_cast<std::byte*>(this) + distance;
    }
    void publish(Turn now, const std::byte* post, Bytes size_of_call) {
        if (post != content.data()) distance = post - reinterpret_cast<std::byte*>(this);
        call_bytes = size_of_call;
        turn.store(now, std::memory_order_release);
    }
};

// Two ranks that swap data again and again have two of these, and each writes in the one that it last read.
// That needs no acknowledgement, and the lines are in its cache already, which nearly halves the time.
struct alignas(2 * cache_line) Tray {
    static constexpr Bytes capacity = 8 << 10;

    Cell cell;
    alignas(2 * cache_line) std::array<std::byte, capacity> data;

    std::byte* room(Bytes bytes) { return bytes <= Cell::inline_bytes ? cell.content.data() : data.data(); }
};

// The start of a board. The tree, a tray for each round of doubling, and two areas for long posts follow.
struct BoardHead {
    static constexpr Turn cell_count = 64;

    std::array<Cell, cell_count> cells;
    // The owner is done with all posts of the turns before this. Releases their room to their writers.
    alignas(2 * cache_line) std::atomic<Turn> read_up_to;
    // The ranks that will never look at this board again. Releases the board to its owner.
    alignas(2 * cache_line) std::atomic<int> leavers;

    // Each rank's parent in the node's tree, on the first rank's board.
    std::span<int> parents(int ranks) {
        return {reinterpret_cast<int*>(this + 1), static_cast<std::size_t>(ranks)};
    }
};

// One rank's view of its node's boards. Used by one thread at a time.
class Boards {
public:
    // The longest post. A rank releases a turn before it posts for the third time since, so that no
    // post waits for room that only a later step could free.
    static Bytes longest_post(int ranks) { return std::min(ranks - 1, 8) * (Bytes{32} << 10); }
    static Bytes bytes_for(int ranks);
    // Touches no more of the memory than it must.
    static BoardHead& prepare(std::byte* memory, int ranks);

    Boards() = default;
    Boards(std::vector<BoardHead*> boards, int rank);

    int rank() const { return rank_; }
    int size() const { return size_; }
    Turn next_turn() const { return next_turn_; }
    Turn take_turn() { return next_turn_++; }
    void skip_turns(Count turns) { next_turn_ += turns; }
    Cell& cell(int rank, Turn turn) const { return boards_[rank]->cells[turn % BoardHead::cell_count]; }

    // Where to write this turn's post; null until the readers of older ones have made room.
    std::byte* open(Turn turn, Bytes bytes) {
        if (turn >= floor_ + BoardHead::cell_count && !raise_floor(turn + 1 - BoardHead::cell_count))
            return nullptr;
        return bytes <= Cell::inline_bytes ? cell(rank_, turn).content.data() : open_long(turn, bytes);
    }
    // After a post: gets ready for another of its size.
    void claim_ahead(Bytes bytes);

    // Swaps are counted apart from turns, once for all their rounds.
    Turn take_swap() { return ++swaps_; }
    Tray& tray(int rank, int round) const {
        return reinterpret_cast<Tray*>(reinterpret_cast<std::byte*>(boards_[rank]) + trays_start_)[round];
    }

    // Tells the others that this rank is done with the turns before this one.
    void release(Turn turn) { own_->read_up_to.store(turn, std::memory_order_release); }
    // Where an algorithm proves that all ranks are, which saves looking.
    void all_released(Turn turn) { floor_ = std::max(floor_, turn); }
    void leave();

private:
    // Room that is lent in order, and comes back in order.
    class Area {
    public:
        Area() = default;
        Area(std::byte* start, Bytes bytes) : start_(start), bytes_(bytes) {}
        // Null if the turns from `floor` on leave no room.
        std::byte* take(Turn turn, Bytes bytes, Turn floor);
        Turn oldest() const { return loans_[returned_ % loans_.size()].turn; }
        std::span<std::byte> free_ahead() const {
            return {start_ + position_, static_cast<std::size_t>(bytes_ - std::max(position_, lent_bytes_))};
        }

    private:
        struct Loan {
            Turn turn;
            Bytes bytes;
        };
        std::byte* start_ = nullptr;
        Bytes bytes_ = 0;
        Bytes position_ = 0;
        Bytes lent_bytes_ = 0;
        std::size_t lent_ = 0;
        std::size_t returned_ = 0;
        std::array<Loan, BoardHead::cell_count> loans_{};
    };

    bool raise_floor(Turn needed);
    std::byte* open_long(Turn turn, Bytes bytes);

    std::vector<BoardHead*> boards_;
    BoardHead* own_ = nullptr;
    int rank_ = 0;
    int size_ = 1;
    Bytes trays_start_ = 0;
    Turn swaps_ = 0;
    Turn next_turn_ = 1;
    Turn floor_ = 1;  // every rank is done with the turns before it
    Area short_;      // so that short posts go round in little memory
    Area long_;
};

}  // namespace sidewire
