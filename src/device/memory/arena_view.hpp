#pragma once

#include <atomic>
#include <cstddef>
#include <forward_list>
#include <mutex>
#include <optional>

#include "datatype/element.hpp"
#include "device/descriptor.hpp"

namespace sidewire {

// An offset in some process's arena.
using Place = Bytes;
inline constexpr Place nowhere = -1;

inline constexpr Bytes page = 4096;

// A process's arena as mapped here. When the arena outgrows the mapping, a longer one is added and the
// old one stays, so an address is good for the life of the view. Thread-safe.
class ArenaView {
public:
    // Mappings start at a multiple of this, so a place and its address are aligned alike up to it.
    static constexpr Bytes alignment = Bytes{2} << 20;

    ArenaView(Descriptor file, bool in_core_dumps) : file_(std::move(file)), in_core_dumps_(in_core_dumps) {}
    ~ArenaView();

    // Null if the address space is exhausted.
    std::byte* at(Place place, Bytes bytes) {
        const Mapping* newest = newest_.load(std::memory_order_acquire);
        if (newest == nullptr || place + bytes > newest->bytes) [[unlikely]]
            newest = extend(place + bytes);
        return newest != nullptr ? newest->base + place : nullptr;
    }

    // The same, for the device's own structures, which it cannot do without.
    template <class T>
    T& get(Place place, Bytes bytes = sizeof(T)) {
        std::byte* address = at(place, bytes);
        if (address == nullptr) fail(ErrorClass::no_mem, "no address space is left to map shared memory");
        return *reinterpret_cast<T*>(address);
    }

    // Where these bytes lie in the arena, or nowhere.
    Place place_of(const void* address, Bytes bytes) const;
    int file() const { return file_.get(); }

private:
    struct Mapping {
        std::byte* base;
        Bytes bytes;
        const Mapping* older;
    };

    const Mapping* extend(Bytes needed);

    Descriptor file_;
    bool in_core_dumps_;
    std::mutex mutex_;
    std::forward_list<Mapping> mappings_;
    std::atomic<const Mapping*> newest_{nullptr};  // publishes the mapping that it points to
};

}  // namespace sidewire
