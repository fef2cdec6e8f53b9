#include "host/common/alloc_mem.hpp"

#include "device/interface.h"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

std::atomic<Arena*> used_arena{nullptr};  // publishes the arena

}  // namespace

bool asks_for_mapped_memory(std::string_view value) { return normalised(value) == "sidewire"; }

void* allocate_mapped(Bytes size, Bytes alignment) noexcept try {
    Arena& arena = Runtime::get().device().arena();
    used_arena.store(&arena, std::memory_order_release);
    if (size >= smallest_checked_allocation && size > available_memory()) return nullptr;
    return arena.allocate(size, std::max<Bytes>(alignment, cache_line), Arena::Need::optional).release();
} catch (const std::exception&) {
    return nullptr;
}

bool release_mapped(void* memory) noexcept {
    Arena* arena = used_arena.load(std::memory_order_acquire);
    return arena != nullptr && arena->release(memory);
}

}  // namespace sidewire
