#include "device/memory/free_ranges.hpp"

namespace sidewire {

std::optional<Bytes> FreeRanges::take(Bytes bytes, Bytes alignment) {
    const auto fits = [&](const std::pair<Bytes, Bytes>& range) {
        return round_up(range.second, alignment) + bytes <= range.second + range.first;
    };
    auto found = by_length_.lower_bound({bytes, 0});
    if (found != by_length_.end() && !fits(*found))
        found = by_length_.lower_bound({bytes + alignment - 1, 0});
    if (found == by_length_.end()) return std::nullopt;

    const auto [length, offset] = *found;
    const Bytes start = round_up(offset, alignment);
    erase(offset, length);
    insert(offset, start - offset);
    insert(start + bytes, offset + length - start - bytes);
    return start;
}

void FreeRanges::give(Bytes offset, Bytes bytes) {
    if (const Bytes before = free_below(offset); before > 0) {
        erase(offset - before, before);
        offset -= before;
        bytes += before;
    }
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) {
        bytes += next->second;
        erase(next->first, next->second);
    }
    insert(offset, bytes);
}

Bytes FreeRanges::free_below(Bytes end) const {
    const auto next = by_offset_.lower_bound(end);
    if (next == by_offset_.begin()) return 0;
    const auto [offset, length] = *std::prev(next);
    return offset + length == end ? length : 0;
}

void FreeRanges::insert(Bytes offset, Bytes bytes) {
    if (bytes == 0) return;
    by_offset_.emplace(offset, bytes);
    by_length_.emplace(bytes, offset);
}

void FreeRanges::erase(Bytes offset, Bytes bytes) {
    by_offset_.erase(offset);
    by_length_.erase({bytes, offset});
}

}  // namespace sidewire
