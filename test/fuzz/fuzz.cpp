// libFuzzer's entry points. The last argument is the corpus, a folder that gets the target's seeds.

#include "fuzz.hpp"

#include <filesystem>
#include <fstream>

#include "datatype/builders.hpp"

using namespace sidewire;

std::vector<LayoutRef> sample_layouts() {
    const Layout& real = Layout::of(Element::float64);
    const LayoutRef rows = nest(real, std::array{Loop{2, 8}, Loop{3, 32}}, 0, 96);
    Sequence ragged;
    for (const Bytes block : {0, 1, 3, 2}) ragged.add(block * block * 40, 1 + block, real);
    Sequence nested;
    nested.add(0, 2, *rows);
    nested.add(400, 3, real);
    nested.add(512, 1, *rows);
    const LayoutRef backwards = nest(Layout::of(Element::int32), std::array{Loop{9, -12}}, 96, 100);
    return {rows, ragged.finish(400), nested.finish(640), backwards};
}

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    const std::filesystem::path corpus = (*arguments)[*count - 1];
    if (!is_directory(corpus)) return 0;
    for (int number = 0; const Input& seed : seed_inputs())
        std::ofstream(corpus / ("seed-" + std::to_string(++number)))
            .write(reinterpret_cast<const char*>(seed.data()), std::ssize(seed));
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    run_input(std::as_bytes(std::span(data, size)));
    return 0;
}
