#include "host/common/alloc_mem.hpp"

#include "host/common/hints.hpp"
#include "host/preload/entry.hpp"

namespace sidewire {

// Whatever the arena cannot give, a bad size included, is the host's to give or refuse.
SIDEWIRE_ENTRY(int, Alloc_mem, MPI_Aint size, MPI_Info info, void* result) {
    void* memory = nullptr;
    if (active() && size > 0 && result != nullptr &&
        asks_for_mapped_memory(info_value(info, mapped_memory_key))) {
        WindowSpec spec{Flavour::allocate};
        if (const int code = guarded(MPI_COMM_WORLD, [&] { apply_hints(info, spec); })) return code;
        if (std::has_single_bit(static_cast<std::uint64_t>(spec.alignment)))
            memory = allocate_mapped(size, spec.alignment);
    }
    if (memory == nullptr) return host_Alloc_mem(size, info, result);
    *static_cast<void**>(result) = memory;
    return MPI_SUCCESS;
}

SIDEWIRE_ENTRY(int, Free_mem, void* memory) {
    return release_mapped(memory) ? MPI_SUCCESS : host_Free_mem(memory);
}

}  // namespace sidewire
