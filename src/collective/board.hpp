#pragma once

// How the ranks of a communicator talk on one node. Each has a board in shared memory, on which it alone
// writes, and from which any number of others read. The ranks count turns alike, and a rank posts at most
// once a turn, so a reader knows which cell to watch and which number to expect in it.

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "datatype/element.hpp"
#include "device/spin_lock.hpp"

namespace sidewire {

using Turn = std::uint64_t;

// The start of a board, which must be zero at first. The tree and the two areas for long posts follow.
struct BoardHead {
    static constexpr Bytes inline_bytes = 48;
    static constexpr Turn cell_count = 64;

    struct alignas(cache_line) Cell {
        std::atomic<Turn> turn;  // publishes the post
        Bytes call_bytes;        // the size of the writer's call
        union {
            std::array<std::byte, inline_bytes> content;
            Bytes offset;  // of a longer post, from the start of the board
        };
    };

    std::array<Cell, cell_count> cells;
    // The owner has read all that it will of the turns before this. Releases their room to the writers.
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
    // A rank may post this much, in at most 16 turns, between two calls of `release`. Then no post waits
    // for room that only a later step could free.
    static Bytes stage_bytes(int ranks);
    static Bytes bytes_for(int ranks);

    Boards() = default;
    Boards(std::vector<BoardHead*> boards, int rank);

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(boards_.size()); }
    Turn next_turn() const { return next_turn_; }
    Turn take_turn() { return next_turn_++; }

    // Where to write this turn's post; null until the readers of older ones have made room.
    std::byte* open(Turn turn, Bytes bytes) {
        if (turn >= floor_ + BoardHead::cell_count && !raise_floor(turn + 1 - BoardHead::cell_count))
            return nullptr;
        return bytes <= BoardHead::inline_bytes ? cell(*own_, turn).content.data() : open_long(turn, bytes);
    }
    void publish(Turn turn, Bytes bytes, Bytes call_bytes) {
        BoardHead::Cell& own = cell(*own_, turn);
        if (bytes > BoardHead::inline_bytes) own.offset = long_offset_;
        own.call_bytes = call_bytes;
        own.turn.store(turn, std::memory_order_release);
        if (bytes > BoardHead::inline_bytes && bytes <= longest_short_post) claim_ahead(bytes);
    }

    // Null until that rank has posted in that turn.
    const BoardHead::Cell* find(int rank, Turn turn) const {
        const BoardHead::Cell& theirs = cell(*boards_[rank], turn);
        return theirs.turn.load(std::memory_order_acquire) == turn ? &theirs : nullptr;
    }
    const std::byte* content(int rank, const BoardHead::Cell& post, Bytes bytes) const {
        if (bytes <= BoardHead::inline_bytes) return post.content.data();
        return reinterpret_cast<const std::byte*>(boards_[rank]) + post.offset;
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
        Area(Bytes start, Bytes bytes) : start_(start), bytes_(bytes) {}
        // An offset in the board, or 0 if the turns from `floor` on leave no room.
        Bytes take(Turn turn, Bytes bytes, Turn floor);
        Turn oldest() const { return loans_[returned_ % loans_.size()].turn; }
        Bytes next() const { return start_ + position_; }
        Bytes free_ahead() const { return bytes_ - std::max(position_, lent_bytes_); }

    private:
        struct Loan {
            Turn turn;
            Bytes bytes;
        };
        Bytes start_ = 0;
        Bytes bytes_ = 0;
        Bytes position_ = 0;
        Bytes lent_bytes_ = 0;
        std::size_t lent_ = 0;
        std::size_t returned_ = 0;
        std::array<Loan, BoardHead::cell_count> loans_{};
    };

    // Short posts have an area of their own, so that they go round in little memory.
    static constexpr Bytes longest_short_post = 4096;
    static constexpr Bytes short_area = 17 * longest_short_post;

    static BoardHead::Cell& cell(BoardHead& board, Turn turn) {
        return board.cells[turn % BoardHead::cell_count];
    }
    bool raise_floor(Turn needed);
    std::byte* open_long(Turn turn, Bytes bytes);
    void claim_ahead(Bytes bytes);

    std::vector<BoardHead*> boards_;
    BoardHead* own_ = nullptr;
    int rank_ = 0;
    Turn next_turn_ = 1;
    Turn floor_ = 1;  // every rank is done with the turns before it
    Bytes long_offset_ = 0;
    Area short_;
    Area long_;
};

}  // namespace sidewire
