#include "collective/post_area.hpp"

#include "collective/shared_segment.hpp"

namespace sidewire {
namespace {

constexpr int most_kept_free = 6;
// Programs' long buffers start just past a page boundary, and a copy is slow if its two sides lie alike in
// their pages.
constexpr Bytes lead = 1024;

}  // namespace

Bytes PostArea::unused(SequenceNumber floor) {
    while (returned_ != lent_ && oldest() < floor) lent_bytes_ -= loans_[returned_++ % loans_.size()].bytes;
    return bytes_ - lent_bytes_;
}

std::byte* PostArea::take(SequenceNumber number, Bytes bytes, SequenceNumber floor) {
    const bool wraps = position_ + bytes > bytes_;
    const Bytes cost = bytes + (wraps ? bytes_ - position_ : 0);
    if (cost > unused(floor)) return nullptr;
    loans_[lent_++ % loans_.size()] = {number, cost};
    lent_bytes_ += cost;
    position_ = (wraps ? 0 : position_) + bytes;
    return start_ + position_ - bytes;
}

// An area is taken from its user before it is looked at. A user that misses it comes for the mutex.
void PostAreaPool::reclaim() {
    int kept = 0;
    for (PostArea& area : areas_) {
        if (const SharedSegments* user = area.idle_user_.exchange(nullptr, std::memory_order_acquire)) {
            area.free_ = user->all_have_read(area.newest());
            if (!area.free_) area.set_aside(*user);
        }
        if (area.free_ && area.memory_ && ++kept > most_kept_free) area.memory_.reset();
    }
}

PostArea& PostAreaPool::take(const SharedSegments& user, Bytes bytes) {
    const std::lock_guard guard(mutex_);
    const auto find = [&](auto fits) { return std::ranges::find_if(areas_, fits); };
    auto found = find([&](PostArea& area) { return area.bytes_ == bytes && area.take_back(user); });
    if (found != areas_.end()) return *found;
    reclaim();
    found = find([&](const PostArea& area) { return area.free_ && area.memory_ && area.bytes_ == bytes; });
    if (found == areas_.end()) found = find([](const PostArea& area) { return area.free_ && !area.memory_; });
    PostArea& area = found != areas_.end() ? *found : areas_.emplace_back();
    if (!area.memory_) area.memory_ = arena_.allocate(lead + bytes, page, Arena::Need::essential);
    if (!area.memory_) fail(ErrorClass::no_mem, "no shared memory is left for a collective");
    area.free_ = false;
    area.start_ = area.memory_.get() + lead;
    area.place_ = arena_.place_of(area.start_);
    area.bytes_ = bytes;
    area.position_ = area.lent_bytes_ = 0;
    area.lent_ = area.returned_ = area.loans_.back().number = 0;
    return area;
}

std::vector<PostArea*> PostAreaPool::detach(const SharedSegments& user) {
    const std::lock_guard guard(mutex_);
    std::vector<PostArea*> unread;
    for (PostArea& area : areas_) {
        if (!area.take_back(user)) continue;
        area.free_ = user.all_have_read(area.newest());
        if (!area.free_) unread.push_back(&area);
    }
    return unread;
}

void PostAreaPool::give_back(std::span<PostArea* const> areas) {
    const std::lock_guard guard(mutex_);
    for (PostArea* area : areas) area->free_ = true;
}

}  // namespace sidewire
