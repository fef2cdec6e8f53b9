#include "collective/board.hpp"

#include <algorithm>
#include <bit>

#include "collective/tree.hpp"
#include "device/prefetch.hpp"

namespace sidewire {
namespace {

constexpr Bytes line = cache_line;
constexpr Bytes longest_short_post = 4096;

int tray_count(int ranks) { return static_cast<int>(std::bit_width<unsigned>(ranks)) - 1; }

// Larger nodes swap only if a setting forces them to.
Bytes tray_bytes(const BoardHead& head, int ranks) {
    return Bytes{sizeof(Tray)} + (head.size == BoardSize::roomy && ranks <= Tree::radix ? Tray::capacity : 0);
}

Bytes trays_start(const BoardHead& head) { return static_cast<Bytes>(sizeof head + head.cell_count() * sizeof(Cell)); }
Bytes tree_start(const BoardHead& head, int ranks) { return trays_start(head) + tray_count(ranks) * tray_bytes(head, ranks); }

}  // namespace

std::span<int> BoardHead::parents(int ranks) {
    return {reinterpret_cast<int*>(reinterpret_cast<std::byte*>(this) + tree_start(*this, ranks)), static_cast<std::size_t>(ranks)};
}

Bytes Boards::bytes_for(int ranks, BoardSize size) {
    BoardHead head{};
    head.size = size;
    return tree_start(head, ranks) + ranks * Bytes{sizeof(int)};
}

BoardHead& Boards::prepare(std::byte* memory, int ranks, BoardSize size) {
    BoardHead& head = *new (memory) BoardHead{};
    head.size = size;
    std::uninitialized_value_construct_n(head.cells(), head.cell_count());
    for (int round = 0; round < tray_count(ranks); ++round)
        new (memory + trays_start(head) + round * tray_bytes(head, ranks)) Tray{};
    return head;
}

Boards::Boards(std::span<const Member> members, int rank, PostAreaPool& pool)
    : own_(members[rank].head), rank_(rank), size_(static_cast<int>(members.size())), cell_count_(own_->cell_count()), pool_(&pool) {
    boards_.reserve(members.size());
    for (const auto [head, arena] : members) {
        const Bytes tray = tray_bytes(*head, size_);
        boards_.push_back({head, arena, reinterpret_cast<std::byte*>(head) + trays_start(*head),
                           static_cast<std::uint32_t>(head->cell_count() - 1), static_cast<std::uint32_t>(tray)});
        trays_have_data_ &= tray > Bytes{sizeof(Tray)};
    }
}

bool Boards::raise_floor(Turn needed) {
    Turn least = next_turn_;
    for (const Board& board : boards_) {
        least = std::min(least, board.head->read_up_to.load(std::memory_order_acquire));
        if (least < needed) return false;
    }
    floor_ = least;
    return true;
}

bool Boards::all_have_read(Turn turn) const {
    return std::ranges::all_of(boards_, [&](const Board& board) { return board.head->read_up_to.load(std::memory_order_acquire) > turn; });
}

// A long area has room for three posts that are in use, and the waste where it wraps.
PostArea& Boards::area_for(Bytes bytes) {
    const bool is_short = bytes <= longest_short_post;
    Lease& lease = leases_[is_short ? 0 : 1];
    if (!lease.in_use && (lease.area == nullptr || !lease.area->take_back(*this)))
        lease.area = &pool_->take(*this, is_short ? 8 * longest_short_post : 4 * longest_post(size_));
    lease.in_use = true;
    return *(open_area_ = lease.area);
}

std::byte* Boards::open_long(Turn turn, Bytes bytes) {
    PostArea& area = area_for(bytes);
    std::byte* post = nullptr;
    while ((post = area.take(turn, round_up(bytes, line), floor_)) == nullptr)
        if (!raise_floor(area.oldest() + 1)) break;
    return post;
}

// A scatter of at most the longest post takes up to three turns, and may have to wrap.
bool Boards::has_room(Bytes bytes) {
    if (!has_cell(next_turn_ + 2)) return false;
    if (bytes <= Cell::inline_bytes) return true;
    PostArea& area = area_for(bytes);
    while (area.unused(floor_) < 2 * round_up(bytes, line))
        if (!raise_floor(area.oldest() + 1)) return false;
    return true;
}

void Boards::set_areas_aside() {
    for (Lease& lease : leases_)
        if (std::exchange(lease.in_use, false)) lease.area->set_aside(*this);
    open_area_ = nullptr;
}

// Takes the lines back from their last readers, while this rank has to wait anyway.
void Boards::claim_ahead(Bytes bytes) {
    if (bytes > longest_short_post) return;
    const std::span<std::byte> next = open_area_->free_ahead();
    prefetch_to_write(next.data(), std::min(bytes, std::ssize(next)));
}

std::vector<PostArea*> Boards::leave() {
    if (pool_ == nullptr) return {};
    end_call();
    std::vector<PostArea*> unread = pool_->detach(*this);
    for (const Board& board : boards_) board.head->leavers.fetch_add(1, std::memory_order_release);
    return unread;
}

std::optional<CallLabel> Boards::compare(StalledCall own) {
    if (own_ != nullptr && own_->stalled_call != own.call) {
        own_->stalled_call = 0;
        own_->stalled_label = own.label;
        own_->stalled_call = own.call;
    }
    for (const Board& board : boards_) {
        if (board.head->stalled_call != own.call) continue;
        const CallLabel theirs = board.head->stalled_label;
        if (board.head->stalled_call == own.call && !theirs.matches(own.label)) return theirs;
    }
    return std::nullopt;
}

void Boards::announce(Disagreement disagreement) {
    if (own_ != nullptr) own_->disagreement = disagreement;
}

std::optional<Disagreement> Boards::disagreement_by(std::uint64_t call) const {
    for (const Board& board : boards_)
        if (const Disagreement found = board.head->disagreement; found.call != 0 && found.call <= call) return found;
    return std::nullopt;
}

}  // namespace sidewire
