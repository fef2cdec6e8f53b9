#pragma once

#include <mpi.h>

#include <atomic>
#include <type_traits>

#include "datatype/interface.hpp"
#include "host/common/description.h"

namespace sidewire {

// After MPI_Init or with a session, and before the host tears down. Neither may overlap a look-up.
void start_datatypes();
void stop_datatypes();

// Set where the host's own record of a derived type can be read in place.
using DescriptionReader = bool (*)(MPI_Datatype, sidewire_description*);
inline constinit DescriptionReader peek_description = nullptr;

// While one exists, its thread may be in a type's delete callbacks. The host would drop an attribute that
// is set then without a word, so nothing is remembered by handle.
class FreeingDatatype {
public:
    FreeingDatatype() { ++depth_; }
    FreeingDatatype(const FreeingDatatype&) = delete;
    FreeingDatatype& operator=(const FreeingDatatype&) = delete;
    ~FreeingDatatype() { --depth_; }

    static bool in_progress() { return depth_ > 0; }

private:
    static inline constinit thread_local int depth_ = 0;
};

// What the host's handles stand for, read with no lock. A slot keeps its first handle until that
// dies, so a reader that finds its own handle there cannot race with a writer.
template <class Handle, class Value, int Bits>
class HandleCache {
public:
    const Value* find(Handle handle) const {
        const Slot& slot = slots_[index(handle)];
        // Acquires the value that offer() wrote.
        return slot.key.load(std::memory_order_acquire) == key(handle) ? &slot.value : nullptr;
    }

    bool taken(Handle handle) const { return slots_[index(handle)].key.load(std::memory_order_relaxed) != 0; }

    void offer(Handle handle, Value value) {
        Slot& slot = slots_[index(handle)];
        std::uintptr_t empty = 0;
        // Acquires the slot from withdraw(), after its last reader.
        if (taken(handle) || !slot.key.compare_exchange_strong(empty, 1, std::memory_order_acquire)) return;
        slot.value = value;
        slot.key.store(key(handle), std::memory_order_release);
    }

    void withdraw(Handle handle) {
        if (find(handle) != nullptr) slots_[index(handle)].key.store(0, std::memory_order_release);
    }

    // No handle gives 0 (an empty slot) or 1 (a slot being filled).
    static std::uintptr_t key(Handle handle) {
        if constexpr (std::is_pointer_v<Handle>) {
            return ~reinterpret_cast<std::uintptr_t>(handle);
        } else {
            return ~std::uintptr_t{static_cast<std::make_unsigned_t<Handle>>(handle)};
        }
    }

private:
    struct Slot {
        std::atomic<std::uintptr_t> key{0};
        Value value{};
    };

    static std::size_t index(Handle handle) { return (key(handle) * 0x9e3779b97f4a7c15U) >> (64 - Bits); }

    std::array<Slot, std::size_t{1} << Bits> slots_{};
};

inline constinit HandleCache<MPI_Datatype, const Layout*, 12> cached_layouts;
inline constinit HandleCache<MPI_Datatype, const Layout*, 8> cached_swap_layouts;
inline constinit HandleCache<MPI_Op, Op, 8> cached_ops;

const Layout& uncached_layout_of(MPI_Datatype type);
const Layout& uncached_layout_to_swap(MPI_Datatype type);
Op uncached_op_of(MPI_Op op);

// Valid for the rest of the caller's MPI call, which may look up seven more types.
// Throws Error with ErrorClass::type.
inline const Layout& layout_of(MPI_Datatype type) {
    const Layout* const* layout = cached_layouts.find(type);
    return layout != nullptr ? **layout : uncached_layout_of(type);
}

// The same for a compare-and-swap, whose type may stand for an integer of its size.
inline const Layout& layout_to_swap(MPI_Datatype type) {
    const Layout* const* layout = cached_swap_layouts.find(type);
    return layout != nullptr ? **layout : uncached_layout_to_swap(type);
}

// Throws unless a fetch-and-op takes this type, which holds other than one value.
[[gnu::cold]] void check_fetched_type(const Layout& layout);

inline Buffer buffer_of(const void* base, Count count, const Layout& layout) {
    return {static_cast<std::byte*>(const_cast<void*>(base)), &layout, count};
}

// Throws Error with ErrorClass::op for a user-defined or null operation.
inline Op op_of(MPI_Op op) {
    const Op* found = cached_ops.find(op);
    return found != nullptr ? *found : uncached_op_of(op);
}

// The same, but null where the others throw.
const Layout* find_layout(MPI_Datatype type) noexcept;
const Op* find_op(MPI_Op op) noexcept;

}  // namespace sidewire
