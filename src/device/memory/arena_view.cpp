#include "device/memory/arena_view.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace sidewire {
namespace {

// Half of what Linux allows a process by default.
constexpr int most_mappings = 32768;
std::atomic<int> mappings_in_process{0};  // orders nothing

void* map_file(int file, Bytes offset, Bytes bytes) {
    void* base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    return base != MAP_FAILED ? base : nullptr;
}

}  // namespace

void ArenaView::Unmapper::operator()(void* address) const { munmap(address, bytes); }

ArenaView::ArenaView(Descriptor file, bool in_core_dumps)
    : file_(std::move(file)),
      in_core_dumps_(in_core_dumps),
      header_(static_cast<ArenaHeader*>(map_file(file_.get(), 0, sizeof(ArenaHeader))),
              {sizeof(ArenaHeader)}) {
    if (!header_) fail(ErrorClass::no_mem, "no address space is left to map shared memory");
}

ArenaView::~ArenaView() {
    while (!mapped_slots_.empty()) unmap(mapped_slots_.back());
}

// The owner holds a record lock on the file, which no child inherits.
bool ArenaView::owner_lives() const {
    flock lock{F_WRLCK, SEEK_SET, 0, 1, 0};
    return fcntl(file(), F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

ArenaView::Mapping* ArenaView::map(int slot) {
    const Slab& slab = header_->slabs[slot];
    const std::uint64_t serial = slab.serial.load(std::memory_order_acquire);
    Mapping& mapping = mappings_[slot];
    if (serial == 0) return nullptr;
    if (mapping.serial == serial) return &mapping;
    unmap_retired();
    mapping.base = static_cast<std::byte*>(map_file(file(), slab.file_offset, slab.bytes));
    if (mapping.base == nullptr) return nullptr;
    if (!in_core_dumps_) madvise(mapping.base, slab.bytes, MADV_DONTDUMP);
    mapping.serial = serial;
    mapping.bytes = slab.bytes;
    mapped_slots_.push_back(slot);
    mappings_in_process.fetch_add(1, std::memory_order_relaxed);
    return &mapping;
}

void ArenaView::unmap(int slot) {
    Mapping& mapping = mappings_[slot];
    mapping.kept.store(0, std::memory_order_relaxed);
    mapping.serial = mapping.holds = 0;
    munmap(mapping.base, mapping.bytes);
    std::erase(mapped_slots_, slot);
    mappings_in_process.fetch_sub(1, std::memory_order_relaxed);
}

void ArenaView::unmap_retired() {
    retirements_seen_.store(header_->slabs_retired.load(std::memory_order_acquire),
                            std::memory_order_relaxed);
    for (std::size_t index = mapped_slots_.size(); index-- > 0;) {
        const int slot = mapped_slots_[index];
        if (mappings_[slot].serial != header_->slabs[slot].serial.load(std::memory_order_relaxed))
            unmap(slot);
    }
}

void ArenaView::prune() {
    if (header_->slabs_retired.load(std::memory_order_relaxed) ==
        retirements_seen_.load(std::memory_order_relaxed))
        return;
    const std::lock_guard guard(mutex_);
    unmap_retired();
}

std::byte* ArenaView::keep(Place place) {
    const std::lock_guard guard(mutex_);
    Mapping* mapping = map(slot_of(place));
    if (mapping == nullptr) return nullptr;
    mapping->kept.store(mapping->serial, std::memory_order_release);
    return mapping->base + offset_in_slab(place);
}

ArenaView::Hold ArenaView::hold(Place place, Bytes bytes) {
    const int slot = slot_of(place);
    if (mappings_in_process.load(std::memory_order_relaxed) >= most_mappings) return {nullptr, {}};
    if (!header_->slabs[slot].drops_pages) return {at(place), {this}};
    const std::lock_guard guard(mutex_);
    Mapping* mapping = map(slot);
    if (mapping == nullptr) return {nullptr, {}};
    ++mapping->holds;
    return {mapping->base + offset_in_slab(place), {this, slot, mapping->serial, bytes}};
}

void ArenaView::let_go(const Letting& letting, std::byte* address) {
    if (letting.serial == 0) return;
    const std::lock_guard guard(mutex_);
    Mapping& mapping = mappings_[letting.slot];
    if (mapping.serial != letting.serial) return;
    if (--mapping.holds == 0 && mapping.kept.load(std::memory_order_relaxed) == 0) return unmap(letting.slot);
    // On a shared mapping this loses no data, and tells the registration caches.
    const Bytes lead = reinterpret_cast<Bytes>(address) % getpagesize();
    madvise(address - lead, lead + letting.bytes, MADV_DONTNEED);
}

}  // namespace sidewire
