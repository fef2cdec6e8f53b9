#include "datatype/wire_map.hpp"

#include "model.hpp"

namespace sidewire::model {
namespace {

std::vector<std::byte> map_of(std::initializer_list<std::int64_t> numbers) {
    std::vector<std::byte> map;
    for (const std::int64_t number : numbers) {
        std::uint64_t bits =
            number < 0 ? ~(static_cast<std::uint64_t>(number) * 2) : static_cast<std::uint64_t>(number) * 2;
        for (; bits > 127; bits /= 128) map.push_back(static_cast<std::byte>(128 + bits % 128));
        map.push_back(static_cast<std::byte>(bits));
    }
    return map;
}

// Whatever a layout came from, its runs lie within its bounds and add up to its size.
void check_consistent(const Layout& layout) {
    std::vector<Run> runs(300);
    for (const Bytes position : {Bytes{0}, layout.size() / 2, std::max<Bytes>(layout.size() - 100, 0)}) {
        const Bytes wanted = std::min<Bytes>(layout.size() - position, 300);
        Bytes total = 0;
        for (const Run& run :
             std::span(runs).first(Segment({nullptr, &layout, 1}, position).flatten(runs, wanted))) {
            ASSERT_GE(run.offset, layout.true_lower());
            ASSERT_LE(run.offset + run.length, layout.true_upper());
            total += run.length;
        }
        ASSERT_EQ(total, wanted);
    }
}

TEST(WireMap, DecodesToTheSameLayout) {
    for (int seed = 0; seed < 1000; ++seed) {
        Random random(seed);
        const Type type = random_type(random, static_cast<Element>(seed % element_count), seed % 6, 8000);
        ASSERT_EQ(decode_wire_map(wire_map(*type.layout)).get(), type.layout.get()) << seed;
    }
}

TEST(WireMap, IsMadeOnceAndIsShortForASubarray) {
    const std::array<Loop, 3> loops{{{100, 8}, {200, 8000}, {300, 8000000}}};
    const LayoutRef box = nest(Layout::of(Element::float64), loops, 123456789, 8000000000);
    EXPECT_LE(wire_map(*box).size(), 32U);
    EXPECT_EQ(wire_map(*box).data(), wire_map(*box).data());
}

TEST(WireMap, RefusesWhatIsMalformed) {
    const auto real = static_cast<std::int64_t>(Element::float64);
    const std::int64_t huge = std::int64_t{1} << 62;
    EXPECT_TRUE(decode_wire_map(map_of({real, 8, 0, 1, 2, 16, 0, 8})));
    EXPECT_FALSE(decode_wire_map({}));
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 1, 2, 16, 0}))) << "cut short";
    EXPECT_FALSE(decode_wire_map(map_of({99, 8, 0, 0, 0, 8}))) << "no such element";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, 0, 7}))) << "part of an element";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 1, 0, 16, 0, 8}))) << "an empty loop";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 1, 3, huge, 0, 8}))) << "bounds overflow";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 1, huge, 0, 0, 8}))) << "size overflows";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, huge, 8, 0}))) << "more blocks than bytes";
    // A step of one byte is twice the number that stands for it here.
    EXPECT_TRUE(decode_wire_map(map_of({real, 8, 0, 0, 2, 0, 1, 0, 16, 1, 4, 8})));
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, 2, 0, 1, 0, 16, 1, 4, 0}))) << "an empty block";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, 2, 8, 2, 0, 16}))) << "steps cut short";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, 2, 1 << 30, 1, 0, 16}))) << "a list past 32 bits";
    EXPECT_FALSE(decode_wire_map(map_of({real, 8, 0, 0, -1, 0, 1, 0}))) << "a part that is itself";
    EXPECT_FALSE(decode_wire_map(std::vector<std::byte>(20, std::byte{0xff}))) << "an endless number";
}

TEST(WireMap, RefusesPartsNestedPastTheLimit) {
    std::vector<std::byte> map = map_of({0, 1, 0, 0, 0, 1});
    for (std::int64_t depth = 1; depth <= Form::max_depth + 1; ++depth) {
        std::ranges::copy(map_of({0, 1, 0, 0, -1, 0, 1, depth - 1}), std::back_inserter(map));
        ASSERT_EQ(static_cast<bool>(decode_wire_map(map)), depth <= Form::max_depth);
    }
}

TEST(WireMap, ACorruptMapIsRefusedOrConsistent) {
    int accepted = 0;
    for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
        Random random(seed);
        const Type type =
            random_type(random, random.among({Element::byte, Element::int32}), 1 + seed % 4, 3000);
        const std::span<const std::byte> map = wire_map(*type.layout);
        for (int trial = 0; trial < 50; ++trial) {
            std::vector<std::byte> corrupt(map.begin(), map.end());
            const Count at = random.between(0, std::ssize(corrupt) - 1);
            corrupt[at] = static_cast<std::byte>(random.between(0, 255));
            if (random.one_in(3)) corrupt.insert(corrupt.begin() + at, random.between(1, 9), std::byte{0xfe});
            if (const LayoutRef layout = decode_wire_map(corrupt)) {
                check_consistent(*layout);
                ++accepted;
            }
        }
    }
    EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace sidewire::model
