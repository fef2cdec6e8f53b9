#include "collective/board.hpp"

#include <algorithm>

#include "device/memory/arena.hpp"

namespace sidewire {
namespace {

constexpr Bytes line = cache_line;

Bytes head_bytes(int ranks) { return round_up(sizeof(BoardHead) + ranks * sizeof(int), 2 * line); }

// A stage that is being read, one that is being written, and the waste where the area wraps.
Bytes long_area(int ranks) { return 4 * Boards::stage_bytes(ranks); }

void prefetch_to_write(const std::byte* address) {
#ifdef __x86_64__
    asm volatile("prefetchw %0" : : "m"(*address));  // the builtin reads unless -march names the processor
#else
    __builtin_prefetch(address, 1);
#endif
}

}  // namespace

Bytes Boards::stage_bytes(int ranks) { return std::min(ranks, 8) * (Bytes{32} << 10); }

Bytes Boards::bytes_for(int ranks) { return head_bytes(ranks) + short_area + long_area(ranks); }

Boards::Boards(std::vector<BoardHead*> boards, int rank)
    : boards_(std::move(boards)),
      own_(boards_[rank]),
      rank_(rank),
      short_(head_bytes(size()), short_area),
      long_(head_bytes(size()) + short_area, long_area(size())) {}

bool Boards::raise_floor(Turn needed) {
    Turn least = next_turn_;
    for (const BoardHead* board : boards_) {
        if (board == own_) continue;
        least = std::min(least, board->read_up_to.load(std::memory_order_acquire));
        if (least < needed) return false;
    }
    floor_ = least;
    return true;
}

std::byte* Boards::open_long(Turn turn, Bytes bytes) {
    Area& area = bytes <= longest_short_post ? short_ : long_;
    while ((long_offset_ = area.take(turn, round_up(bytes, line), floor_)) == 0)
        if (!raise_floor(area.oldest() + 1)) return nullptr;
    return reinterpret_cast<std::byte*>(own_) + long_offset_;
}

// Takes the next post's lines back from their last readers, while this rank has to wait anyway.
void Boards::claim_ahead(Bytes bytes) {
    const std::byte* next = reinterpret_cast<std::byte*>(own_) + short_.next();
    for (Bytes at = 0; at < std::min(bytes, short_.free_ahead()); at += line) prefetch_to_write(next + at);
}

void Boards::leave() {
    for (BoardHead* board : boards_) board->leavers.fetch_add(1, std::memory_order_release);
}

Bytes Boards::Area::take(Turn turn, Bytes bytes, Turn floor) {
    while (returned_ != lent_ && oldest() < floor) lent_bytes_ -= loans_[returned_++ % loans_.size()].bytes;
    const bool wraps = position_ + bytes > bytes_;
    const Bytes cost = bytes + (wraps ? bytes_ - position_ : 0);
    if (lent_bytes_ + cost > bytes_) return 0;
    loans_[lent_++ % loans_.size()] = {turn, cost};
    lent_bytes_ += cost;
    position_ = (wraps ? 0 : position_) + bytes;
    return start_ + position_ - bytes;
}

}  // namespace sidewire
