#include "collective/shared_segment.hpp"

#include <algorithm>
#include <bit>

#include "base/prefetch.hpp"
#include "collective/tree.hpp"

namespace sidewire {
namespace {

constexpr Bytes line = cache_line;
constexpr Bytes longest_short_post = 4096;

int slot_count(int ranks) { return static_cast<int>(std::bit_width<unsigned>(ranks)) - 1; }

// Larger nodes swap only if a setting forces them to.
Bytes slot_bytes(const SegmentHead& head, int ranks) {
    return Bytes{sizeof(ExchangeSlot)} +
           (head.size == SegmentSize::roomy && ranks <= Tree::radix ? ExchangeSlot::capacity : 0);
}

Bytes slots_start(const SegmentHead& head) {
    return static_cast<Bytes>(sizeof head + head.cell_count() * sizeof(Cell));
}
Bytes tree_start(const SegmentHead& head, int ranks) {
    return slots_start(head) + slot_count(ranks) * slot_bytes(head, ranks);
}

}  // namespace

std::span<int> SegmentHead::parents(int ranks) {
    return {reinterpret_cast<int*>(reinterpret_cast<std::byte*>(this) + tree_start(*this, ranks)),
            static_cast<std::size_t>(ranks)};
}

Bytes SharedSegments::bytes_for(int ranks, SegmentSize size) {
    SegmentHead head{};
    head.size = size;
    return tree_start(head, ranks) + ranks * Bytes{sizeof(int)};
}

SegmentHead& SharedSegments::prepare(std::byte* memory, int ranks, SegmentSize size) {
    SegmentHead& head = *new (memory) SegmentHead{};
    head.size = size;
    std::uninitialized_value_construct_n(head.cells(), head.cell_count());
    for (int round = 0; round < slot_count(ranks); ++round)
        new (memory + slots_start(head) + round * slot_bytes(head, ranks)) ExchangeSlot{};
    return head;
}

SharedSegments::SharedSegments(std::span<const Member> members, int rank, PostAreaPool& pool)
    : own_(members[rank].head),
      rank_(rank),
      size_(static_cast<int>(members.size())),
      cell_count_(own_->cell_count()),
      pool_(&pool) {
    segments_.reserve(members.size());
    for (const auto [head, arena] : members) {
        const Bytes slot = slot_bytes(*head, size_);
        segments_.push_back({head, arena, reinterpret_cast<std::byte*>(head) + slots_start(*head),
                             static_cast<std::uint32_t>(head->cell_count() - 1),
                             static_cast<std::uint32_t>(slot)});
        slots_have_data_ &= slot > Bytes{sizeof(ExchangeSlot)};
    }
}

bool SharedSegments::raise_floor(SequenceNumber needed) {
    SequenceNumber least = next_number_;
    for (const Mapped& segment : segments_) {
        least = std::min(least, segment.head->read_up_to.load(std::memory_order_acquire));
        if (least < needed) return false;
    }
    floor_ = least;
    return true;
}

bool SharedSegments::all_have_read(SequenceNumber number) const {
    return std::ranges::all_of(segments_, [&](const Mapped& segment) {
        return segment.head->read_up_to.load(std::memory_order_acquire) > number;
    });
}

// A long area has room for three posts that are in use, and the waste where it wraps.
PostArea& SharedSegments::area_for(Bytes bytes) {
    const bool is_short = bytes <= longest_short_post;
    Lease& lease = leases_[is_short ? 0 : 1];
    if (!lease.in_use && (lease.area == nullptr || !lease.area->take_back(*this)))
        lease.area = &pool_->take(*this, is_short ? 8 * longest_short_post : 4 * longest_post(size_));
    lease.in_use = true;
    return *(open_area_ = lease.area);
}

std::byte* SharedSegments::open_long(SequenceNumber number, Bytes bytes) {
    PostArea& area = area_for(bytes);
    std::byte* post = nullptr;
    while ((post = area.take(number, round_up(bytes, line), floor_)) == nullptr)
        if (!raise_floor(area.oldest() + 1)) break;
    return post;
}

// A scatter of at most the longest post takes up to three sequence numbers, and may have to wrap.
bool SharedSegments::has_room(Bytes bytes) {
    if (!has_cell(next_number_ + 2)) return false;
    if (bytes <= Cell::inline_bytes) return true;
    PostArea& area = area_for(bytes);
    while (area.unused(floor_) < 2 * round_up(bytes, line))
        if (!raise_floor(area.oldest() + 1)) return false;
    return true;
}

void SharedSegments::set_areas_aside() {
    for (Lease& lease : leases_)
        if (std::exchange(lease.in_use, false)) lease.area->set_aside(*this);
    open_area_ = nullptr;
}

// Takes the lines back from their last readers, while this rank has to wait anyway.
void SharedSegments::claim_ahead(Bytes bytes) {
    if (bytes > longest_short_post) return;
    const std::span<std::byte> next = open_area_->free_ahead();
    prefetch_to_write(next.data(), std::min(bytes, std::ssize(next)));
}

std::vector<PostArea*> SharedSegments::leave() {
    if (pool_ == nullptr) return {};
    end_call();
    std::vector<PostArea*> unread = pool_->detach(*this);
    for (const Mapped& segment : segments_) segment.head->leavers.fetch_add(1, std::memory_order_release);
    return unread;
}

std::optional<CallLabel> SharedSegments::compare(StalledCall own) {
    if (own_ != nullptr && own_->stalled_call != own.call) {
        own_->stalled_call = 0;
        own_->stalled_label = own.label;
        own_->stalled_call = own.call;
    }
    for (const Mapped& segment : segments_) {
        if (segment.head->stalled_call != own.call) continue;
        const CallLabel theirs = segment.head->stalled_label;
        if (segment.head->stalled_call == own.call && !theirs.matches(own.label)) return theirs;
    }
    return std::nullopt;
}

void SharedSegments::announce(Disagreement disagreement) {
    if (own_ != nullptr) own_->disagreement = disagreement;
}

std::optional<Disagreement> SharedSegments::disagreement_by(std::uint64_t call) const {
    for (const Mapped& segment : segments_)
        if (const Disagreement found = segment.head->disagreement; found.call != 0 && found.call <= call)
            return found;
    return std::nullopt;
}

}  // namespace sidewire
