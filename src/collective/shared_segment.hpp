#pragma once

// How the ranks of a communicator talk on one node. Each owns a segment of shared memory, which it alone
// writes and any number of others read. A post is one message that a rank publishes there. All ranks step
// through the same sequence numbers, and each has at most one post for a number, so a reader knows which cell
// to watch and which number to expect in it.

#include <optional>
#include <vector>

#include "collective/label.hpp"
#include "collective/post_area.hpp"

namespace sidewire {

// The head of a post. A tiny one rides in the same cache line.
struct alignas(cache_line) Cell {
    static constexpr Bytes inline_bytes = 48;

    std::atomic<SequenceNumber> number;  // publishes the post
    CallLabel label;
    union {
        std::array<std::byte, inline_bytes> content;
        Place place;  // of a longer post, in its writer's arena
    };

    bool holds(SequenceNumber wanted) const { return number.load(std::memory_order_acquire) == wanted; }
    void publish(SequenceNumber now, CallLabel call) {
        label = call;
        number.store(now, std::memory_order_release);
    }
};

// Two ranks that swap data again and again have two of these, and each writes in the one that it last read.
// That needs no acknowledgement, and the lines are in its cache already, which nearly halves the time.
struct alignas(2 * cache_line) ExchangeSlot {
    static constexpr Bytes capacity = 8 << 10;

    Cell cell;

    // Only where SharedSegments::slots_have_data.
    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
};

// A process's first communicators get roomy segments. Any further ones take about a kilobyte, and are
// a little slower.
enum class SegmentSize : std::uint8_t { compact, roomy };

// The start of a shared segment. The cells, an exchange slot for each round of doubling, and the tree follow.
struct SegmentHead {
    // The owner has read all posts with lower numbers. Releases their room to their writers.
    alignas(2 * cache_line) std::atomic<SequenceNumber> read_up_to;
    // How many ranks will never read this segment again. Releases it to its owner.
    alignas(2 * cache_line) std::atomic<int> leavers;
    SegmentSize size;
    // Seldom used, so sequentially consistent. The number is 0 while the label changes.
    std::atomic<std::uint64_t> stalled_call;
    std::atomic<CallLabel> stalled_label;
    std::atomic<Disagreement> disagreement;

    SequenceNumber cell_count() const { return size == SegmentSize::roomy ? PostArea::most_posts : 8; }
    Cell* cells() { return reinterpret_cast<Cell*>(this + 1); }
    // Each rank's parent in the node's tree, on the first rank's shared segment.
    std::span<int> parents(int ranks);
};

// One rank's view of its node's shared segments. Used by one thread at a time.
class SharedSegments {
public:
    struct Member {
        SegmentHead* head;
        ArenaView* arena;
    };

    // The longest post. A rank releases each number before its third post after it, so that no post waits for
    // room that only a later step could free.
    static Bytes longest_post(int ranks) { return std::min(ranks - 1, 8) * (Bytes{32} << 10); }
    static Bytes bytes_for(int ranks, SegmentSize size);
    // Touches no more of the memory than it must.
    static SegmentHead& prepare(std::byte* memory, int ranks, SegmentSize size);

    SharedSegments() = default;
    SharedSegments(std::span<const Member> members, int rank, PostAreaPool& pool);

    int rank() const { return rank_; }
    int size() const { return size_; }

    SequenceNumber next_number() const { return next_number_; }
    SequenceNumber take_number() { return next_number_++; }
    void skip_numbers(Count numbers) { next_number_ += numbers; }
    Cell& cell(int rank, SequenceNumber number) const {
        return segments_[rank].head->cells()[number & segments_[rank].cell_mask];
    }
    ArenaView* arena(int rank) const { return segments_[rank].arena; }

    // Where to write the post with this number; null until the readers of older ones have made room.
    std::byte* open(SequenceNumber number, Bytes bytes) {
        if (!has_cell(number)) return nullptr;
        return bytes <= Cell::inline_bytes ? cell(rank_, number).content.data() : open_long(number, bytes);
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

    // Swaps are counted apart from sequence numbers, once for all their rounds.
    SequenceNumber take_swap() { return ++swaps_; }
    ExchangeSlot& slot(int rank, int round) const {
        return *reinterpret_cast<ExchangeSlot*>(segments_[rank].slots + round * segments_[rank].slot_bytes);
    }
    // Equal on all ranks.
    bool slots_have_data() const { return slots_have_data_; }

    // Tells the others that this rank has read all posts with lower numbers.
    void release(SequenceNumber number) { own_->read_up_to.store(number, std::memory_order_release); }
    // For when an algorithm proves that of all ranks, which saves reading their segments.
    void all_released(SequenceNumber number) { floor_ = std::max(floor_, number); }
    // Thread-safe.
    bool all_have_read(SequenceNumber number) const;
    // Returns the areas that are to be kept for as long as the shared segment.
    std::vector<PostArea*> leave();

    // For calls that have stalled. Shows this rank's, and returns that of a rank whose differs.
    std::optional<CallLabel> compare(StalledCall own);
    void announce(Disagreement disagreement);
    std::optional<Disagreement> disagreement_by(std::uint64_t call) const;

private:
    struct Mapped {
        SegmentHead* head;
        ArenaView* arena;
        std::byte* slots;
        std::uint32_t cell_mask;
        std::uint32_t slot_bytes;
    };
    struct Lease {
        PostArea* area = nullptr;
        bool in_use = false;
    };

    bool has_cell(SequenceNumber number) {
        return number < floor_ + cell_count_ || raise_floor(number + 1 - cell_count_);
    }
    bool raise_floor(SequenceNumber needed);
    PostArea& area_for(Bytes bytes);
    std::byte* open_long(SequenceNumber number, Bytes bytes);
    void set_areas_aside();

    std::vector<Mapped> segments_;
    SegmentHead* own_ = nullptr;
    int rank_ = 0;
    int size_ = 1;
    SequenceNumber cell_count_ = 0;
    bool slots_have_data_ = true;
    SequenceNumber swaps_ = 0;
    SequenceNumber next_number_ = 1;
    SequenceNumber floor_ = 1;  // every rank has read all posts with lower numbers
    PostAreaPool* pool_ = nullptr;
    std::array<Lease, 2> leases_{};  // short posts have their own, so that they go round in little memory
    PostArea* open_area_ = nullptr;
};

}  // namespace sidewire
