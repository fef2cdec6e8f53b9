#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/descriptor.hpp"
#include "device/memory/slab.hpp"
#include "device/memory/sparse_table.hpp"

namespace sidewire {

// A process's arena as mapped here, slab by slab. Thread-safe.
//
// A network's registration cache pins the pages behind any address that the program has seen, and hears only
// of munmap and madvise. So one of those comes between any two sets of pages at one address, in every view.
class ArenaView {
public:
    // Keeps a block mapped for a program's use, and no longer.
    struct Letting {
        ArenaView* view = nullptr;
        int slot = 0;
        std::uint64_t serial = 0;
        Bytes bytes = 0;
        void operator()(std::byte* address) const { view->let_go(*this, address); }
    };
    struct Unmapper {
        Bytes bytes;
        void operator()(void* address) const;
    };
    using Hold = std::unique_ptr<std::byte, Letting>;

    // Throws if the header cannot be mapped.
    ArenaView(Descriptor file, bool in_core_dumps);
    ~ArenaView();

    ArenaHeader& header() const { return *header_; }
    int file() const { return file_.get(); }
    // False once the owner has ended, whatever children it has left.
    bool owner_lives() const;

    // Good until the owner frees the block. Null if there is no address space.
    std::byte* at(Place place) {
        const int slot = slot_of(place);
        const Mapping& mapping = mappings_[slot];
        const std::uint64_t serial = header_->slabs[slot].serial.load(std::memory_order_acquire);
        if (serial == 0 || mapping.kept.load(std::memory_order_acquire) != serial) [[unlikely]]
            return keep(place);
        return mapping.base + offset_in_slab(place);
    }
    // The same, for the device's own structures, which it cannot do without.
    template <class T>
    T& get(Place place) {
        std::byte* address = at(place);
        if (address == nullptr) fail(ErrorClass::no_mem, "no address space is left to map shared memory");
        return *reinterpret_cast<T*>(address);
    }
    // Null if there is no address space, or if the process has so many mappings that its own might fail.
    Hold hold(Place place, Bytes bytes);

    // Unmaps the slabs that the owner has retired.
    void prune();

private:
    struct Mapping {
        std::atomic<std::uint64_t> kept;  // the serial, if it stays until it is retired; publishes the base
        std::uint64_t serial;
        std::byte* base;
        Bytes bytes;
        int holds;
    };

    std::byte* keep(Place place);
    void let_go(const Letting& letting, std::byte* address);
    // These need the mutex.
    Mapping* map(int slot);
    void unmap(int slot);
    void unmap_retired();

    Descriptor file_;
    bool in_core_dumps_;
    std::unique_ptr<ArenaHeader, Unmapper> header_;
    SparseTable<Mapping> mappings_{ArenaHeader::slots};
    std::mutex mutex_;
    std::vector<int> mapped_slots_;
    std::atomic<std::uint64_t> retirements_seen_{0};  // orders nothing
};

}  // namespace sidewire
