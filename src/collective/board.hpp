#pragma once

// How the ranks of a communicator talk on one node. Each has a board in shared memory, on which it posts, and
// from which any number of others read. The ranks count turns alike, and a rank posts at most once a turn, so
// a reader knows which cell to watch and which number to expect in it.

#include <optional>
#include <vector>

#include "collective/label.hpp"
#include "collective/post_area.hpp"

namespace sidewire {

// The head of a post. A tiny one rides in the same cache line.
struct alignas(cache_line) Cell {
    static constexpr Bytes inline_bytes = 48;

    std::atomic<Turn> turn;  // publishes the post
    CallLabel label;
    union {
        std::array<std::byte, inline_bytes> content;
        Place place;  // of a longer post, in its writer's arena
    };

    bool holds(Turn wanted) const { return turn.load(std::memory_order_acquire) == wanted; }
    void publish(Turn now, CallLabel call) {
        label = call;
        turn.store(now, std::memory_order_release);
    }
};

// Two ranks that swap data again and again have two of these, and each writes in the one that it last read.
// That needs no acknowledgement, and the lines are in its cache already, which nearly halves the time.
struct alignas(2 * cache_line) Tray {
    static constexpr Bytes capacity = 8 << 10;

    Cell cell;

    // Only where Boards::trays_have_data.
    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

// A process's first communicators get roomy boards. Any further ones take about a kilobyte, and are a little slower.
enum class BoardSize : std::uint8_t { compact, roomy };

// The start of a board. The cells, a tray for each round of doubling, and the tree follow.
struct BoardHead {
    // The owner is done with all posts of the turns before this. Releases their room to their writers.
    alignas(2 * cache_line) std::atomic<Turn> read_up_to;
    // The ranks that will never look at this board again. Releases the board to its owner.
    alignas(2 * cache_line) std::atomic<int> leavers;
    BoardSize size;
    // Seldom used, so sequentially consistent. The number is 0 while the label changes.
    std::atomic<std::uint64_t> stalled_call;
    std::atomic<CallLabel> stalled_label;
    std::atomic<Disagreement> disagreement;

    Turn cell_count() const { return size == BoardSize::roomy ? PostArea::most_posts : 8; }
    Cell* cells() { return reinterpret_cast<Cell*>(this + 1); }
    // Each rank's parent in the node's tree, on the first rank's board.
    std::span<int> parents(int ranks);
};

// One rank's view of its node's boards. Used by one thread at a time.
class Boards {
public:
    struct Member {
        BoardHead* head;
        ArenaView* arena;
    };

    // The longest post. A rank releases a turn before it posts for the third time since, so that no
    // post waits for room that only a later step could free.
    static Bytes longest_post(int ranks) { return std::min(ranks - 1, 8) * (Bytes{32} << 10); }
    static Bytes bytes_for(int ranks, BoardSize size);
    // Touches no more of the memory than it must.
    static BoardHead& prepare(std::byte* memory, int ranks, BoardSize size);

    Boards() = default;
    Boards(std::span<const Member> members, int rank, PostAreaPool& pool);

    int rank() const { return rank_; }
    int size() const { return size_; }

    Turn next_turn() const { return next_turn_; }
    Turn take_turn() { return next_turn_++; }
    void skip_turns(Count turns) { next_turn_ += turns; }
    Cell& cell(int rank, Turn turn) const { return boards_[rank].head->cells()[turn & boards_[rank].cell_mask]; }
    ArenaView* arena(int rank) const { return boards_[rank].arena; }

    // Where to write this turn's post; null until the readers of older ones have made room.
    std::byte* open(Turn turn, Bytes bytes) {
        if (!has_cell(turn)) return nullptr;
        return bytes <= Cell::inline_bytes ? cell(rank_, turn).content.data() : open_long(turn, bytes);
    }
    // Of a byte in the long post that was opened last.
    Place place_of(const std::byte* post) const { return open_area_->place_of(post); }
    // Whether a call could post so many bytes without waiting for any reader.
    bool has_room(Bytes bytes);
    // After a post: gets ready for another of its size.
    void claim_ahead(Bytes bytes);
    void end_call() {
        if (open_area_ != nullptr) set_areas_aside();
    }

    // Swaps are counted apart from turns, once for all their rounds.
    Turn take_swap() { return ++swaps_; }
    Tray& tray(int rank, int round) const {
        return *reinterpret_cast<Tray*>(boards_[rank].trays + round * boards_[rank].tray_bytes);
    }
    // Equal on all ranks.
    bool trays_have_data() const { return trays_have_data_; }

    // Tells the others that this rank is done with the turns before this one.
    void release(Turn turn) { own_->read_up_to.store(turn, std::memory_order_release); }
    // Where an algorithm proves that all ranks are, which saves looking.
    void all_released(Turn turn) { floor_ = std::max(floor_, turn); }
    // Thread-safe.
    bool all_have_read(Turn turn) const;
    // Returns the areas that are to be kept for as long as the board.
    std::vector<PostArea*> leave();

    // For calls that have stalled. Shows this rank's, and returns that of a rank whose differs.
    std::optional<CallLabel> compare(StalledCall own);
    void announce(Disagreement disagreement);
    std::optional<Disagreement> disagreement_by(std::uint64_t call) const;

private:
    struct Board {
        BoardHead* head;
        ArenaView* arena;
        std::byte* trays;
        std::uint32_t cell_mask;
        std::uint32_t tray_bytes;
    };
    struct Lease {
        PostArea* area = nullptr;
        bool in_use = false;
    };

    bool has_cell(Turn turn) { return turn < floor_ + cell_count_ || raise_floor(turn + 1 - cell_count_); }
    bool raise_floor(Turn needed);
    PostArea& area_for(Bytes bytes);
    std::byte* open_long(Turn turn, Bytes bytes);
    void set_areas_aside();

    std::vector<Board> boards_;
    BoardHead* own_ = nullptr;
    int rank_ = 0;
    int size_ = 1;
    Turn cell_count_ = 0;
    bool trays_have_data_ = true;
    Turn swaps_ = 0;
    Turn next_turn_ = 1;
    Turn floor_ = 1;  // every rank is done with the turns before it
    PostAreaPool* pool_ = nullptr;
    std::array<Lease, 2> leases_{};  // short posts have their own, so that they go round in little memory
    PostArea* open_area_ = nullptr;
};

}  // namespace sidewire
