#include "collective/board.hpp"

#include <algorithm>
#include <bit>

#include "device/memory/arena.hpp"
#include "device/prefetch.hpp"

namespace sidewire {
namespace {

constexpr Bytes line = cache_line;

constexpr Bytes longest_short_post = 4096;
constexpr Bytes short_area = 8 * longest_short_post;

int tray_count(int ranks) { return static_cast<int>(std::bit_width<unsigned>(ranks)) - 1; }
Bytes trays_start(int ranks) { return round_up(sizeof(BoardHead) + ranks * sizeof(int), alignof(Tray)); }
Bytes areas_start(int ranks) { return trays_start(ranks) + tray_count(ranks) * Bytes{sizeof(Tray)}; }
// Three posts that are in use, and the waste where the area wraps.
Bytes long_area(int ranks) { return 4 * Boards::longest_post(ranks); }

}  // namespace

Bytes Boards::bytes_for(int ranks) { return areas_start(ranks) + short_area + long_area(ranks); }

BoardHead& Boards::prepare(std::byte* memory, int ranks) {
    for (int round = 0; round < tray_count(ranks); ++round)
        new (memory + trays_start(ranks) + round * sizeof(Tray)) Cell{};
    return *new (memory) BoardHead{};
}

Boards::Boards(std::vector<BoardHead*> boards, int rank)
    : boards_(std::move(boards)),
      own_(boards_[rank]),
      rank_(rank),
      size_(static_cast<int>(boards_.size())),
      trays_start_(trays_start(size_)),
      short_(reinterpret_cast<std::byte*>(own_) + areas_start(size_), short_area),
      long_(reinterpret_cast<std::byte*>(own_) + areas_start(size_) + short_area, long_area(size_)) {}

bool Boards::raise_floor(Turn needed) {
    Turn least = next_turn_;
    for (const BoardHead* board : boards_) {
        least = std::min(least, board->read_up_to.load(std::memory_order_acquire));
        if (least < needed) return false;
    }
    floor_ = least;
    return true;
}

std::byte* Boards::open_long(Turn turn, Bytes bytes) {
    Area& area = bytes <= longest_short_post ? short_ : long_;
    std::byte* post = nullptr;
    while ((post = area.take(turn, round_up(bytes, line), floor_)) == nullptr)
        if (!raise_floor(area.oldest() + 1)) break;
    return post;
}

// Takes the lines back from their last readers, while this rank has to wait anyway.
void Boards::claim_ahead(Bytes bytes) {
    if (bytes > longest_short_post) return;
    const std::span<std::byte> next = short_.free_ahead();
    prefetch_to_write(next.data(), std::min(bytes, std::ssize(next)));
}

void Boards::leave() {
    for (BoardHead* board : boards_) board->leavers.fetch_add(1, std::memory_order_release);
}

std::byte* Boards::Area::take(Turn turn, Bytes bytes, Turn floor) {
    while (returned_ != lent_ && oldest() < floor) lent_bytes_ -= loans_[returned_++ % loans_.size()].bytes;
    const bool wraps = position_ + bytes > bytes_;
    const Bytes cost = bytes + (wraps ? bytes_ - position_ : 0);
    if (lent_bytes_ + cost > bytes_) return nullptr;
    loans_[lent_++ % loans_.size()] = {turn, cost};
    lent_bytes_ += cost;
    position_ = (wraps ? 0 : position_) + bytes;
    return start_ + position_ - bytes;
}

}  // namespace sidewire
