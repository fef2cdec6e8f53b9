#pragma once

#include <vector>

#include "datatype/segment.hpp"

// Finds the loops in a list of runs or of parts.
namespace sidewire {

inline bool alike(const Run& a, const Run& b) { return a.length == b.length; }
inline bool alike(const Part& a, const Part& b) { return a.count == b.count && a.layout == b.layout; }

template <class List>
bool repeats(const List& entries, std::size_t period) {
    const Bytes stride = checked_difference(entries[period].offset, entries[0].offset);
    for (std::size_t i = period; i < entries.size(); ++i) {
        const auto& before = entries[i - period];
        if (!alike(entries[i], before) || checked_difference(entries[i].offset, before.offset) != stride) {
            return false;
        }
    }
    return true;
}

// The fewest leading entries whose copies at one stride make up the whole list.
template <class List>
std::size_t shortest_period(const List& entries) {
    const std::size_t n = entries.size();
    std::size_t best = n;
    for (std::size_t divisor = 1; divisor * divisor <= n && divisor < n; ++divisor) {
        if (n % divisor != 0) continue;
        if (repeats(entries, divisor)) return divisor;
        if (divisor > 1 && repeats(entries, n / divisor)) best = n / divisor;
    }
    return best;
}

// Cuts the list down to what does not repeat, and returns the loops that restore it.
template <class List>
std::vector<Loop> fold(List& entries) {
    std::vector<Loop> loops;
    for (std::size_t period = 0; (period = shortest_period(entries)) < entries.size();) {
        const Loop loop{static_cast<Count>(entries.size() / period),
                        entries[period].offset - entries[0].offset};
        loops.insert(loops.begin(), loop);
        entries.resize(period);
    }
    return loops;
}

}  // namespace sidewire
