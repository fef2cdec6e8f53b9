#include "base/version.hpp"

#include "build_id.h"
#include "config.h"

namespace sidewire {

const char* version() { return PACKAGE_VERSION; }
std::uint64_t build_id() { return SIDEWIRE_BUILD_ID; }

}  // namespace sidewire
