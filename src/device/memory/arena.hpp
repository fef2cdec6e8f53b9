#pragma once

#include <map>
#include <unordered_map>

#include "base/spin_lock.hpp"
#include "device/memory/arena_view.hpp"
#include "device/memory/free_ranges.hpp"

namespace sidewire {

// All the memory that this process lets its neighbours map: one sparse memfd, so one descriptor and nothing
// to leave behind. Blocks of like size share slabs, which keeps the mappings of a full node few. Thread-safe.
class Arena {
public:
    struct Releaser {
        Arena* arena;
        void operator()(std::byte* address) const { arena->release(address); }
    };
    using Block = std::unique_ptr<std::byte, Releaser>;

    // What the host could take over leaves room, under a limit on file size, for what it could not.
    enum class Need : std::uint8_t { essential, optional };
    static constexpr Bytes longest_block = Bytes{1} << 44;

    // Throws if the process's limits leave no room for one.
    Arena();

    // Null if there is no room. The contents are arbitrary. Pages cost memory only once they are touched.
    Block allocate(Bytes bytes, Bytes alignment, Need need);
    // Zero-filled; throws if there is no room.
    Block block(Bytes bytes, Bytes alignment = cache_line, Need need = Need::essential);
    // False if the address did not come from this arena.
    bool release(void* address);

    // Where these bytes lie, or nowhere.
    Place place_of(const void* address, Bytes bytes = 0);
    ArenaView& view() { return view_; }
    // Bytes that were handed out but not yet touched, which the system still counts as free.
    Bytes untouched();

private:
    // The slabs for one range of sizes.
    struct Pool {
        FreeRanges free;  // by Place
        Bytes slab_bytes = 0;
    };
    struct Extent {
        Place place;
        Bytes bytes;
    };

    Slab& slab(int slot) { return view_.header().slabs[slot]; }
    std::optional<Bytes> take_file_range(Bytes bytes, Need need);
    bool add_slab(Pool& pool, Bytes bytes, Need need);
    void retire_slab(Pool& pool, int slot);

    ArenaView view_;
    pid_t owner_ = getpid();
    std::mutex mutex_;
    FreeRanges free_in_file_;
    Bytes file_size_;
    std::uint64_t slabs_made_ = 0;
    std::map<int, Pool> pools_;
    std::map<const std::byte*, int> slots_;  // by the slab's address
    std::unordered_map<const void*, Extent> live_;
    Bytes in_use_ = 0;
};

}  // namespace sidewire
