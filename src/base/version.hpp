#pragma once

#include <cstdint>

namespace sidewire {

const char* version();
// A checksum of the sources: builds that agree on it speak the same protocol.
std::uint64_t build_id();

}  // namespace sidewire
