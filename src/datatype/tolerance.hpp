#pragma once

#include "datatype/element.hpp"

// What the host's accumulate takes beyond the standard. It is set before the first window is made.
namespace sidewire {

// From now on, allows() holds for every operation that has a kernel for the element.
inline void tolerate(Element element) {
    element_table::allowed[static_cast<std::size_t>(element)] = element_table::row(element).possible;
}

// Whether an origin's elements may differ from the target's, as far as same_representation() holds.
inline constinit bool tolerates_unlike_elements = false;

// The same bytes hold the same numbers, but for the sign; or one side is raw bytes.
bool same_representation(Element a, Element b);

}  // namespace sidewire
