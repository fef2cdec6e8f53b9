#pragma once

#include "datatype/layout.hpp"

namespace sidewire {

// The layout as another process can rebuild it. Made on first use; lives as long as the layout.
std::span<const std::byte> wire_map(const Layout& layout);

// Null for anything malformed. Time and memory are linear in the map's length.
LayoutRef decode_wire_map(std::span<const std::byte> map);

}  // namespace sidewire
