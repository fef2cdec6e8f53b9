#pragma once

// Lines that another core holds come no faster than they are asked for, so these ask for many at once.

#include <algorithm>

#include "base/bytes.hpp"
#include "base/spin_lock.hpp"

namespace sidewire {

// Past the first few lines, the processor's own prefetcher has caught on.
inline void prefetch(const std::byte* start, Bytes bytes) {
    for (Bytes at = 0; at < std::min<Bytes>(bytes, 2048); at += cache_line) __builtin_prefetch(start + at);
    asm volatile("");  // GCC drops the calls of a function that does nothing but prefetch
}

inline void prefetch_to_write(const void* start, Bytes bytes = 1) {
    for (Bytes at = 0; at < bytes; at += cache_line) {
        const std::byte& first = static_cast<const std::byte*>(start)[at];
#ifdef __x86_64__
        // Without -march, the builtin would fetch a shared copy, and the store would miss again.
        asm volatile("prefetchw %0" : : "m"(first));
#else
        __builtin_prefetch(&first, 1);
#endif
    }
}

}  // namespace sidewire
