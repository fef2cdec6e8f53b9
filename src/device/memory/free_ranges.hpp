#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/bytes.hpp"

namespace sidewire {

// Unused offsets: best fit, with neighbours merged.
class FreeRanges {
public:
    std::optional<Bytes> take(Bytes bytes, Bytes alignment);
    void give(Bytes offset, Bytes bytes);

    // Removes one whole range.
    void erase(Bytes offset, Bytes bytes);
    // How much of the space just below `end` is free.
    Bytes free_below(Bytes end) const;

private:
    void insert(Bytes offset, Bytes bytes);

    std::map<Bytes, Bytes> by_offset_;
    std::set<std::pair<Bytes, Bytes>> by_length_;  // pairs of length and offset
};

}  // namespace sidewire
