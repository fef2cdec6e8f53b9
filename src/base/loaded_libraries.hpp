#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace sidewire {

// The first shared library in this process whose file name starts so.
std::optional<std::filesystem::path> loaded_library(std::string_view name_start);

// Whether the process has loaded CUDA, HIP or Level Zero, so that a pointer may be to GPU memory.
bool gpu_runtime_loaded();
// Makes that false from now on. No other thread may be asking.
void overlook_gpu_runtimes();

}  // namespace sidewire
