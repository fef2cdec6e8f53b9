#include "base/loaded_libraries.hpp"

#include <link.h>

#include <atomic>

namespace sidewire {

std::optional<std::filesystem::path> loaded_library(std::string_view name_start) {
    struct Search {
        std::string_view name_start;
        std::optional<std::filesystem::path> found;
    } search{name_start, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* state) {
            auto& search = *static_cast<Search*>(state);
            const std::string_view path = library->dlpi_name;
            if (path.substr(path.rfind('/') + 1).starts_with(search.name_start)) search.found = path;
            return search.found ? 1 : 0;
        },
        &search);
    return search.found;
}

namespace {
bool overlooked = false;
}  // namespace

void overlook_gpu_runtimes() { overlooked = true; }

bool gpu_runtime_loaded() {
    if (overlooked) return false;
    // The loader counts its loads, so the list is searched again only when it has changed.
    static std::atomic<unsigned long long> searched_at{0};  // publishes `loaded`
    static std::atomic<bool> loaded{false};
    unsigned long long loads = 0;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* count) {
            *static_cast<unsigned long long*>(count) = library->dlpi_adds;
            return 1;
        },
        &loads);
    if (searched_at != loads) {
        for (const char* runtime : {"libcuda.so", "libcudart.so", "libamdhip64.so", "libze_loader.so"})
            if (loaded_library(runtime)) loaded = true;
        searched_at = loads;
    }
    return loaded;
}

}  // namespace sidewire
