#include "onesided/protocol/map_cache.hpp"

namespace sidewire {

Bytes MapCache::cost(const Layout& layout) {
    constexpr Bytes bookkeeping = 64;
    return layout.footprint() + bookkeeping;
}

bool MapCache::use(const Layout& layout) {
    if (!recent_.empty() && recent_.front().get() == &layout) return true;
    const auto found = by_id_.find(layout.id());
    if (found == by_id_.end()) return false;
    recent_.splice(recent_.begin(), recent_, found->second);
    return true;
}

std::uint64_t MapCache::victim_for(const Layout& layout) const {
    return !recent_.empty() && used_ + cost(layout) > capacity_ ? recent_.back()->id() : 0;
}

void MapCache::drop(std::uint64_t id) {
    const auto entry = by_id_.extract(id).mapped();
    used_ -= cost(**entry);
    recent_.erase(entry);
}

void MapCache::add(const Layout& layout) {
    by_id_.emplace(layout.id(), recent_.emplace(recent_.begin(), layout));
    used_ += cost(layout);
}

}  // namespace sidewire
