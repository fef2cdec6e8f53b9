#pragma once

#include <random>
#include <unordered_map>

#include "datatype/layout.hpp"

namespace sidewire {

// The origin's record of the maps that one target holds for it. The origin alone decides what is
// dropped, and says so in order with its operations, so the target never misses. An entry keeps its
// layout interned: a shape that is freed and built again has the same id, and is not sent again.
class MapCache {
public:
    explicit MapCache(Bytes capacity) : capacity_(capacity) {}

    bool has(const Layout& layout) const { return places_.contains(&layout); }
    // A map that must go before `layout` fits, or null. One larger than the cache is held alone. The choice
    // is random, because programs go through their shapes in cycles, in which the oldest is the next needed.
    const Layout* victim_for(const Layout& layout);
    void drop(const Layout& layout);
    void add(const Layout& layout);

private:
    static Bytes cost(const Layout& layout);

    Bytes capacity_;
    Bytes used_ = 0;
    std::vector<LayoutRef> held_;
    std::unordered_map<const Layout*, std::size_t> places_;  // in held_
    std::minstd_rand random_;
};

}  // namespace sidewire
