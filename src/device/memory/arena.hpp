#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "device/memory/arena_view.hpp"
#include "device/memory/free_ranges.hpp"
#include "device/spin_lock.hpp"

namespace sidewire {

// All the memory that this process lets its neighbours map: one sparse memfd, so one descriptor and
// nothing to leave behind. Thread-safe.
class Arena {
public:
    struct Releaser {
        Arena* arena;
        void operator()(std::byte* address) const { arena->release(address); }
    };
    using Block = std::unique_ptr<std::byte, Releaser>;

    // The first bytes are never handed out, so that neighbours know where to find the mailbox.
    static constexpr Bytes reserved = page;

    Arena();

    // Null if there is no room. Pages cost memory only once they are touched.
    std::byte* allocate(Bytes bytes, Bytes alignment = cache_line);
    // False if the address did not come from allocate.
    bool release(void* address);
    // Zero-filled; throws if there is no room.
    Block block(Bytes bytes, Bytes alignment = cache_line);

    Place place_of(const void* address, Bytes bytes = 0) const { return view_.place_of(address, bytes); }
    ArenaView& view() { return view_; }
    // Bytes that were handed out but not yet touched, which the system still counts as free.
    Bytes untouched();

private:
    struct Extent {
        Place place;
        Bytes bytes;
    };

    bool grow(Bytes more);
    void discard(Place place, Bytes bytes);
    void trim();

    ArenaView view_;
    pid_t owner_ = getpid();
    std::mutex mutex_;
    FreeRanges free_;
    std::unordered_map<const void*, Extent> live_;
    Bytes file_size_ = 0;
    Bytes in_use_ = 0;
    Bytes peak_since_trim_ = 0;
};

}  // namespace sidewire
