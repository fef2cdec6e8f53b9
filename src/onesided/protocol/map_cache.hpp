#pragma once

#include <list>
#include <unordered_map>

#include "datatype/layout.hpp"

namespace sidewire {

// The origin's record of the maps that one target holds for it. The origin alone decides what is
// dropped, and says so in order with its operations, so the target never misses. An entry keeps its
// layout interned: a shape that is freed and built again has the same id, and is not sent again.
class MapCache {
public:
    explicit MapCache(Bytes capacity) : capacity_(capacity) {}

    // Whether the target has the map, which then counts as the most recently used.
    bool use(const Layout& layout);
    // The id of a map that must go before `layout` fits, or 0. One larger than the cache is held alone.
    std::uint64_t victim_for(const Layout& layout) const;
    void drop(std::uint64_t id);
    void add(const Layout& layout);

private:
    static Bytes cost(const Layout& layout);

    Bytes capacity_;
    Bytes used_ = 0;
    std::list<LayoutRef> recent_;  // the newest first
    std::unordered_map<std::uint64_t, std::list<LayoutRef>::iterator> by_id_;
};

}  // namespace sidewire
