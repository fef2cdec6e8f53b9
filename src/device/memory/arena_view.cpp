#include "device/memory/arena_view.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "device/memory/free_ranges.hpp"

namespace sidewire {
namespace {

constexpr Bytes least_mapping = Bytes{16} << 20;

std::byte* map_aligned(int file, Bytes bytes) {
    constexpr Bytes slack = ArenaView::alignment;
    void* space = mmap(nullptr, bytes + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED) return nullptr;
    const Bytes lead = -reinterpret_cast<Bytes>(space) & (slack - 1);
    std::byte* base = static_cast<std::byte*>(space) + lead;
    if (mmap(base, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED) {
        munmap(space, bytes + slack);
        return nullptr;
    }
    if (lead > 0) munmap(space, lead);
    munmap(base + bytes, slack - lead);
    return base;
}

}  // namespace

ArenaView::~ArenaView() {
    for (const Mapping& mapping : mappings_) munmap(mapping.base, mapping.bytes);
}

const ArenaView::Mapping* ArenaView::extend(Bytes needed) {
    const std::lock_guard guard(mutex_);
    const Mapping* newest = newest_.load(std::memory_order_relaxed);
    const Bytes mapped = newest != nullptr ? newest->bytes : 0;
    if (needed <= mapped) return newest;

    // Doubling keeps the mappings few, and their total length proportional to the arena.
    const Bytes bytes = round_up(std::max(needed + least_mapping, 2 * mapped), alignment);
    std::byte* base = map_aligned(file_.get(), bytes);
    if (base == nullptr) return nullptr;
    if (!in_core_dumps_) madvise(base, bytes, MADV_DONTDUMP);
    newest = &mappings_.emplace_front(Mapping{base, bytes, newest});
    newest_.store(newest, std::memory_order_release);
    return newest;
}

Place ArenaView::place_of(const void* address, Bytes bytes) const {
    const Mapping* mapping = newest_.load(std::memory_order_acquire);
    for (; mapping != nullptr; mapping = mapping->older) {
        const Place place = reinterpret_cast<Bytes>(address) - reinterpret_cast<Bytes>(mapping->base);
        if (place >= 0 && place < mapping->bytes && bytes <= mapping->bytes - place) return place;
    }
    return nowhere;
}

}  // namespace sidewire
