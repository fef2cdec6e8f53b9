#pragma once

#include "base/error.hpp"
#include "base/settings.hpp"
#include "datatype/kernels.hpp"

namespace sidewire {

// Throws if the processor lacks it.
inline void select_vector_target(const Settings& settings) {
    if (use_vector_target(settings.vector)) return;
    std::string accepted = "auto";
    for (const std::string_view target : vector_targets()) accepted += text('|', target);
    fail(ErrorClass::arg, "SIDEWIRE_VECTOR is \"", settings.vector, "\", but on this processor accepts ",
         accepted);
}

}  // namespace sidewire
