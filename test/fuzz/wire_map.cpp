// Any bytes as a wire map. One that is accepted must describe itself truly: a target checks only the reach.

#include "datatype/wire_map.hpp"

#include "fuzz.hpp"

using namespace sidewire;

namespace {

constexpr Bytes largest_checked = 1 << 16;

void check_layout(const Layout& layout, Count count) {
    Range reach{};
    Bytes span = 0;
    if (!layout.reach(count, reach) || __builtin_sub_overflow(reach.end, reach.begin, &span)) return;
    if (layout.size() == 0 || layout.size() > largest_checked) return;
    std::array<Run, 16> runs{};
    Bytes total = 0;
    for (Segment segment(Buffer{nullptr, &layout, count}); segment.remaining() > 0;) {
        for (const Run& run : std::span(runs).first(segment.flatten(runs, segment.remaining()))) {
            require(run.length > 0 && run.offset >= reach.begin && run.length <= reach.end - run.offset);
            total += run.length;
        }
    }
    require(total == layout.size() * count);
}

}  // namespace

std::vector<Input> seed_inputs() {
    std::vector<Input> seeds;
    for (const LayoutRef& layout : sample_layouts()) append(seeds.emplace_back(), wire_map(*layout));
    return seeds;
}

void run_input(ByteView input) {
    const LayoutRef layout = decode_wire_map(input);
    if (!layout) return;
    require(decode_wire_map(wire_map(*layout)) == layout);
    for (const Count count : {1, 3}) check_layout(*layout, count);
}
