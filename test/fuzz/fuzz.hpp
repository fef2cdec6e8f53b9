#pragma once

#include <vector>

#include "datatype/segment.hpp"
#include "device/channel/channel.hpp"

using Input = std::vector<std::byte>;

// Each target defines these two. The seeds are valid inputs, made anew so that they follow the wire format.
std::vector<Input> seed_inputs();
void run_input(sidewire::ByteView input);

// Strided, irregular and nested layouts, all within a kibibyte.
std::vector<sidewire::LayoutRef> sample_layouts();

inline void append(Input& input, sidewire::ByteView bytes) {
    input.insert(input.end(), bytes.begin(), bytes.end());
}

inline void require(bool holds) {
    if (!holds) __builtin_trap();
}
