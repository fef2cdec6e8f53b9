#include "datatype/tolerance.hpp"

namespace sidewire {
namespace {

Element component(Element element) {
    using enum Element;
    switch (element) {
        case complex_float16: return float16;
        case complex_float32:
        case two_float32: return float32;
        case complex_float64:
        case two_float64: return float64;
        case complex_long_double: return long_double;
        case complex_float128: return float128;
        case two_int32: return int32;
        case two_int64: return int64;
        default: return element;
    }
}

bool is_integral(Element element) { return has_kernel(Op::band, element); }

}  // namespace

bool same_representation(Element a, Element b) {
    if (a == Element::mixed || b == Element::mixed) return false;
    if (a == Element::byte || b == Element::byte) return true;
    a = component(a);
    b = component(b);
    return a == b || (is_integral(a) && is_integral(b) && size_of(a) == size_of(b));
}

}  // namespace sidewire
