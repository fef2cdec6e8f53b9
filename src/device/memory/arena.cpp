#include "device/memory/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

namespace sidewire {
namespace {

constexpr Bytes growth_step = Bytes{1} << 20;
constexpr Bytes largest_request = Bytes{1} << 46;
// Freed memory is kept for reuse up to this much; past it, the pages go back to the system.
constexpr Bytes kept_when_free = Bytes{8} << 20;
constexpr Bytes shortest_trimmed = Bytes{32} << 10;
// Longer blocks are cleared by dropping their pages, which also keeps them sparse.
constexpr Bytes longest_cleared_by_hand = Bytes{128} << 10;

}  // namespace

Arena::Arena() : view_(Descriptor(checked(memfd_create("sidewire", MFD_CLOEXEC), "create a memfd")), true) {
    if (!grow(reserved) || free_.take(reserved, page) != 0)
        fail(ErrorClass::no_mem,
             "cannot make shared memory: check the limits on file size and address space");
}

bool Arena::grow(Bytes more) {
    const Bytes size = round_up(file_size_ - free_.free_below(file_size_) + more, growth_step);
    // Going past the file size limit would raise SIGXFSZ.
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    if (static_cast<rlim_t>(size) > limit.rlim_cur) return false;
    if (view_.at(0, size) == nullptr || ftruncate(view_.file(), size) != 0) return false;
    free_.give(file_size_, size - file_size_);
    file_size_ = size;
    return true;
}

std::byte* Arena::allocate(Bytes bytes, Bytes alignment) {
    if (bytes > largest_request || alignment > largest_request) return nullptr;
    // Beyond the mappings' own alignment, it has to come from padding.
    const Bytes padding = alignment > ArenaView::alignment ? alignment : 0;
    const Bytes length = round_up(std::max<Bytes>(bytes, 1), cache_line) + padding;
    const Bytes natural = length >= 16 * page ? page : cache_line;
    const Bytes step = std::clamp(alignment, natural, ArenaView::alignment);

    const std::lock_guard guard(mutex_);
    auto place = free_.take(length, step);
    if (!place && grow(length + step)) place = free_.take(length, step);
    if (!place) return nullptr;
    std::byte* address = view_.at(*place, length);
    address += -reinterpret_cast<Bytes>(address) & (alignment - 1);
    live_.emplace(address, Extent{*place, length});
    in_use_ += length;
    peak_since_trim_ = std::max(peak_since_trim_, in_use_);
    return address;
}

bool Arena::release(void* address) {
    const std::lock_guard guard(mutex_);
    const auto found = live_.find(address);
    if (found == live_.end()) return false;
    free_.give(found->second.place, found->second.bytes);
    in_use_ -= found->second.bytes;
    live_.erase(found);
    if (peak_since_trim_ - in_use_ > kept_when_free) trim();
    return true;
}

Arena::Block Arena::block(Bytes bytes, Bytes alignment) {
    Block block(allocate(bytes, alignment), Releaser{this});
    if (!block) fail(ErrorClass::no_mem, "cannot map ", bytes, " bytes of shared memory");
    if (bytes <= longest_cleared_by_hand)
        std::memset(block.get(), 0, bytes);
    else
        discard(place_of(block.get()), bytes);
    return block;
}

void Arena::discard(Place place, Bytes bytes) {
    fallocate(view_.file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, place, bytes);
}

void Arena::trim() {
    peak_since_trim_ = in_use_;
    // What a forked child frees is still its parent's data.
    if (getpid() != owner_) return;
    const auto& ranges = free_.by_length();
    for (auto range = ranges.lower_bound({shortest_trimmed, 0}); range != ranges.end(); ++range)
        discard(range->second, range->first);
}

Bytes Arena::untouched() {
    struct stat status {};
    fstat(view_.file(), &status);
    const std::lock_guard guard(mutex_);
    return std::max<Bytes>(0, in_use_ - status.st_blocks * 512);
}

}  // namespace sidewire
