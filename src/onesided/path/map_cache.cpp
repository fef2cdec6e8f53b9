#include "onesided/path/map_cache.hpp"

namespace sidewire {

Bytes MapCache::cost(const Layout& layout) {
    constexpr Bytes bookkeeping = 64;
    return layout.footprint() + bookkeeping;
}

const Layout* MapCache::victim_for(const Layout& layout) {
    return !held_.empty() && used_ + cost(layout) > capacity_ ? held_[random_() % held_.size()].get()
                                                              : nullptr;
}

void MapCache::drop(const Layout& layout) {
    used_ -= cost(layout);
    const std::size_t place = places_.at(&layout);
    places_.at(held_.back().get()) = place;
    places_.erase(&layout);
    std::swap(held_[place], held_.back());
    held_.pop_back();
}

void MapCache::add(const Layout& layout) {
    places_.emplace(&layout, held_.size());
    held_.emplace_back(layout);
    used_ += cost(layout);
}

}  // namespace sidewire
