#include "device/memory/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace sidewire {
namespace {

// Up to here, a block is cleared by hand and its pages stay. Longer ones start sparse, and give theirs back.
constexpr Bytes longest_small = Bytes{128} << 10;
constexpr Bytes shortest_slab = 2 * longest_small;
// A pool grows by this fraction, so it wastes little address space, and its slabs are logarithmically many.
constexpr Bytes growth_divisor = 8;
// For a full node's rings, and a collective's buffers.
constexpr Bytes kept_for_essentials = Bytes{8} << 20;

// Pool 0 has the small blocks, and each further one those up to eight times as long.
int pool_for(Bytes bytes) {
    return (static_cast<int>(std::bit_width(static_cast<std::uint64_t>((bytes - 1) / longest_small))) + 2) /
           3;
}

// Going past the limit would raise SIGXFSZ.
bool file_may_reach(Bytes size) {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    return static_cast<rlim_t>(size) <= limit.rlim_cur;
}

Descriptor make_file() {
    if (!file_may_reach(kept_for_essentials + 2 * shortest_slab))
        fail(ErrorClass::no_mem, "the limit on file size leaves no room for shared memory");
    Descriptor file(checked(memfd_create("sidewire", MFD_CLOEXEC), "create a memfd"));
    checked(ftruncate(file.get(), whole_pages(sizeof(ArenaHeader))), "size a memfd");
    const flock lock{F_WRLCK, SEEK_SET, 0, 1, 0};  // see ArenaView::owner_lives
    checked(fcntl(file.get(), F_SETLK, &lock), "lock a memfd");
    return file;
}

}  // namespace

Arena::Arena() : view_(make_file(), true), file_size_(whole_pages(sizeof(ArenaHeader))) {}

std::optional<Bytes> Arena::take_file_range(Bytes bytes, Need need) {
    std::optional<Bytes> offset = free_in_file_.take(bytes, 1);
    const Bytes start = offset.value_or(file_size_ - free_in_file_.free_below(file_size_));
    const bool allowed = file_may_reach(start + bytes + (need == Need::optional ? kept_for_essentials : 0));
    if (offset && !allowed) free_in_file_.give(*offset, bytes);
    if (!allowed) return std::nullopt;
    if (offset) return offset;
    if (ftruncate(view_.file(), start + bytes) != 0) return std::nullopt;
    free_in_file_.give(file_size_, start + bytes - file_size_);
    file_size_ = start + bytes;
    return free_in_file_.take(bytes, 1);
}

bool Arena::add_slab(Pool& pool, Bytes bytes, Need need) {
    int slot = 0;
    while (slot < ArenaHeader::slots && slab(slot).serial.load(std::memory_order_relaxed) != 0) ++slot;
    const auto offset = slot < ArenaHeader::slots ? take_file_range(bytes, need) : std::nullopt;
    if (!offset) return false;
    slab(slot).file_offset = *offset;
    slab(slot).bytes = bytes;
    slab(slot).drops_pages = &pool != &pools_[0];
    slab(slot).serial.store(++slabs_made_, std::memory_order_release);
    pool.slab_bytes += bytes;
    pool.free.give(start_of_slab(slot), bytes);
    const std::byte* base = view_.at(start_of_slab(slot));
    if (base == nullptr)
        retire_slab(pool, slot);
    else
        slots_.emplace(base, slot);
    return base != nullptr;
}

// No view of the slab is used again, so its pages may go.
void Arena::retire_slab(Pool& pool, int slot) {
    Slab& empty = slab(slot);
    pool.free.erase(start_of_slab(slot), empty.bytes);
    pool.slab_bytes -= empty.bytes;
    std::erase_if(slots_, [&](const auto& entry) { return entry.second == slot; });
    empty.serial.store(0, std::memory_order_relaxed);
    view_.header().slabs_retired.fetch_add(1, std::memory_order_release);
    view_.prune();
    fallocate(view_.file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, empty.file_offset, empty.bytes);
    free_in_file_.give(empty.file_offset, empty.bytes);
}

Arena::Block Arena::allocate(Bytes bytes, Bytes alignment, Need need) {
    if (bytes > longest_block || alignment > longest_block) return {nullptr, {this}};
    // Beyond a page, alignment has to come from padding.
    Bytes length = round_up(std::max<Bytes>(bytes, 1), cache_line) + std::max<Bytes>(alignment - page, 0);
    const bool small = length <= longest_small;
    if (!small) length = whole_pages(length);
    const Bytes step = std::clamp<Bytes>(alignment, length >= 16 * page ? page : cache_line, page);

    const std::lock_guard guard(mutex_);
    Pool& pool = pools_[pool_for(length)];
    auto place = pool.free.take(length, small ? step : 1);
    if (!place) {
        const Bytes least = small ? shortest_slab : length;
        const Bytes generous = std::max<Bytes>(1, pool.slab_bytes / growth_divisor / least) * least;
        if (!add_slab(pool, generous, need) && !add_slab(pool, least, need)) return {nullptr, {this}};
        place = pool.free.take(length, small ? step : 1);
    }
    std::byte* address = view_.at(place.value_or(nowhere));
    address += -reinterpret_cast<Bytes>(address) & (alignment - 1);
    live_.emplace(address, Extent{place.value_or(nowhere), length});
    in_use_ += length;
    return {address, {this}};
}

Arena::Block Arena::block(Bytes bytes, Bytes alignment, Need need) {
    Block block = allocate(bytes, alignment, need);
    if (!block) fail(ErrorClass::no_mem, "cannot map ", bytes, " bytes of shared memory");
    if (bytes <= longest_small) std::memset(block.get(), 0, bytes);
    return block;
}

bool Arena::release(void* address) {
    const std::lock_guard guard(mutex_);
    const auto found = live_.find(address);
    if (found == live_.end()) return false;
    const auto [place, bytes] = found->second;
    live_.erase(found);
    in_use_ -= bytes;
    const int slot = slot_of(place);
    Pool& pool = pools_[pool_for(bytes)];
    pool.free.give(place, bytes);
    const Slab& home = slab(slot);
    const bool empty = pool.free.free_below(start_of_slab(slot) + home.bytes) == home.bytes;
    // The first small slabs stay, or a program that makes and frees one window would map one each time.
    const bool retires = empty && (home.drops_pages || pool.slab_bytes > 4 * shortest_slab);
    // What a forked child frees is still its parent's data.
    if (!(retires || home.drops_pages) || getpid() != owner_) return true;
    if (retires)
        retire_slab(pool, slot);
    else if (madvise(view_.at(place), bytes, MADV_REMOVE) != 0)
        std::memset(view_.at(place), 0, bytes);  // locked pages cannot go
    return true;
}

Place Arena::place_of(const void* address, Bytes bytes) {
    const std::lock_guard guard(mutex_);
    const auto next = slots_.upper_bound(static_cast<const std::byte*>(address));
    if (next == slots_.begin()) return nowhere;
    const auto [base, slot] = *std::prev(next);
    const Bytes offset = reinterpret_cast<Bytes>(address) - reinterpret_cast<Bytes>(base);
    return offset < slab(slot).bytes && bytes <= slab(slot).bytes - offset ? start_of_slab(slot) + offset
                                                                           : nowhere;
}

Bytes Arena::untouched() {
    struct stat status {};
    fstat(view_.file(), &status);
    const std::lock_guard guard(mutex_);
    return std::max<Bytes>(0, in_use_ - status.st_blocks * 512);
}

}  // namespace sidewire
