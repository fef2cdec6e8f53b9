#include "model.hpp"

namespace sidewire::model {
namespace {

// Inside a test, Run names a member of GoogleTest's base class.
using Runs = std::vector<Run>;

Runs runs_of(const std::vector<Bytes>& offsets) {
    Runs runs;
    for (const Bytes offset : offsets) {
        if (runs.empty() || runs.back().offset + runs.back().length != offset) runs.push_back({offset, 0});
        ++runs.back().length;
    }
    return runs;
}

Type any_type(Random& random) {
    const Element element =
        random.among({Element::byte, Element::float64, Element::short_int, Element::double_int});
    return random_type(random, element, static_cast<int>(random.between(0, 4)), 5000);
}

TEST(Segment, PacksAndUnpacksFromAnyByteToAnyByte) {
    for (int seed = 0; seed < 500; ++seed) {
        Random random(seed);
        const Type type = any_type(random);
        const Guarded from(random, type, 3);
        const Guarded to(random, type, 3);
        const Guarded packed(random, primitive(Element::byte), from.buffer().size());
        Segment reader(from.buffer());
        while (reader.remaining() > 0) {
            const Bytes position = reader.position();
            const Bytes n =
                random.between(0, std::min(reader.remaining(), random.among<Bytes>({9, 900, 9000})));
            reader.pack(packed.buffer().base + position, n);
            Segment(to.buffer(), position).unpack(packed.buffer().base + position, n);
        }
        ASSERT_TRUE(packed.holds(from.packed())) << seed;
        ASSERT_TRUE(to.holds(from.packed())) << seed;
    }
}

TEST(Segment, FlattensIntoTheLongestRunsWhateverTheRoom) {
    for (int seed = 0; seed < 500; ++seed) {
        Random random(seed);
        const Type type = any_type(random);
        const std::vector<Bytes> offsets = type.offsets(2);
        const Bytes begin = random.between(0, std::ssize(offsets));
        const Bytes end = random.between(begin, std::ssize(offsets));
        Segment segment({nullptr, type.layout.get(), 2}, begin);
        Runs found;
        while (segment.position() < end) {
            Runs some(random.between(1, 50));
            some.resize(segment.flatten(some, end - segment.position()));
            ASSERT_FALSE(some.empty()) << seed;
            found.insert(found.end(), some.begin(), some.end());
        }
        ASSERT_TRUE(found == runs_of({offsets.begin() + begin, offsets.begin() + end})) << seed;
    }
}

TEST(Segment, MakesIovecsAndStopsAtTheEnd) {
    std::array<std::byte, 64> memory{};
    const Type type = repeated(primitive(Element::int32), {{2, 4}, {3, 20}}, 4, 0);
    Segment segment({memory.data(), type.layout.get(), 1}, 10);
    std::array<iovec, 4> out{};
    EXPECT_EQ(segment.iovecs({}, 1000), 0U);
    ASSERT_EQ(segment.iovecs(out, 1000), 2U);
    EXPECT_EQ(out[0].iov_base, &memory[26]);
    EXPECT_EQ(out[0].iov_len, 6U);
    EXPECT_EQ(out[1].iov_base, &memory[44]);
    EXPECT_EQ(out[1].iov_len, 8U);
    EXPECT_EQ(segment.iovecs(out, 1000), 0U);
}

TEST(Segment, TakesAbsoluteAddressesFromANullBase) {
    static int far = 7;
    double near = 2.5;
    Sequence sequence;
    sequence.add(reinterpret_cast<Bytes>(&near), 1, Layout::of(Element::float64));
    sequence.add(reinterpret_cast<Bytes>(&far), 1, Layout::of(Element::int32));
    const LayoutRef layout = sequence.finish(0);
    struct {
        double first;
        int second;
    } packed{};
    Segment({nullptr, layout.get(), 1}).pack(reinterpret_cast<std::byte*>(&packed), 12);
    EXPECT_EQ(packed.first, 2.5);
    EXPECT_EQ(packed.second, 7);
}

TEST(Segment, SeeksThroughTerabytesAtOnce) {
    const Count many = Count{1} << 20;
    const std::array<Loop, 2> loops{{{many, 24}, {many, Bytes{1} << 33}}};
    const LayoutRef layout = nest(Layout::of(Element::float64), loops, 0, 0);
    Segment segment({nullptr, layout.get(), 1}, layout->size() - many * 8 - 3);
    Runs runs(2);
    ASSERT_EQ(segment.flatten(runs, layout->size()), 2U);
    EXPECT_TRUE(runs == (Runs{{((many - 2) << 33) + (many - 1) * 24 + 5, 3}, {(many - 1) << 33, 8}}));
}

}  // namespace
}  // namespace sidewire::model
