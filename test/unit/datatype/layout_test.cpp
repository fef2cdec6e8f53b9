#include <thread>

#include "model.hpp"

namespace sidewire::model {
namespace {

const Layout& real() { return Layout::of(Element::float64); }

LayoutRef looped(const Layout& item, const std::vector<Loop>& loops, Bytes extent) {
    return nest(item, loops, 0, extent);
}

const Layout& patch(const std::vector<Count>& counts, const std::vector<Bytes>& strides) {
    return strided_layout(Element::float64, counts, strides);
}

TEST(Element, AllowsWhatTheStandardDoes) {
    EXPECT_TRUE(allows(Op::sum, Element::character));
    EXPECT_TRUE(allows(Op::bxor, Element::byte));
    EXPECT_TRUE(allows(Op::replace, Element::mixed));
    EXPECT_TRUE(allows(Op::maxloc, Element::double_int));
    EXPECT_FALSE(allows(Op::sum, Element::mixed));
    EXPECT_FALSE(allows(Op::sum, Element::logical8));
    EXPECT_FALSE(allows(Op::max, Element::complex_float64));
    EXPECT_FALSE(allows(Op::band, Element::float32));
    EXPECT_TRUE(allows_compare_and_swap(Element::logical32));
    EXPECT_FALSE(allows_compare_and_swap(Element::float64));
    EXPECT_EQ(name(Op::maxloc), "MPI_MAXLOC");
    EXPECT_EQ(name(Element::mixed), "mixed");
}

TEST(Layout, MeasuresMatchTheModel) {
    for (int seed = 0; seed < 1000; ++seed) {
        Random random(seed);
        const Type type =
            random_type(random, random.among({Element::int16, Element::double_int}), seed % 5, 2000);
        const Layout& layout = *type.layout;
        ASSERT_EQ(layout.size(), std::ssize(type.bytes)) << seed;
        ASSERT_EQ(layout.extent(), type.extent) << seed;
        if (type.bytes.empty()) continue;
        const std::vector<Bytes> offsets = type.offsets(3);
        const auto [low, high] = std::ranges::minmax(offsets);
        Range range{};
        ASSERT_TRUE(layout.reach(3, range));
        ASSERT_TRUE(range == (Range{low, high + 1})) << seed;
        const bool gapless =
            std::ranges::adjacent_find(offsets, [](Bytes a, Bytes b) { return b != a + 1; }) == offsets.end();
        ASSERT_EQ(layout.dense(), gapless) << seed;
    }
}

TEST(Layout, OneShapeIsOneObjectHoweverItWasBuilt) {
    const LayoutRef box = looped(real(), {{3, 8}, {4, 80}, {5, 800}}, 4000);
    Sequence elements;
    for (Count i = 0; i < 60; ++i) elements.add(i / 12 * 800 + i / 3 % 4 * 80 + i % 3 * 8, 1, real());
    EXPECT_EQ(elements.finish(4000).get(), box.get());
    EXPECT_EQ(looped(*looped(real(), {{3, 8}, {2, 80}}, 7), {{1, 9}, {2, 160}, {5, 800}}, 4000).get(),
              box.get());
    EXPECT_EQ(looped(real(), {{1, 64}}, 8).get(), &real());
    EXPECT_NE(looped(*box, {}, 4008).get(), box.get());
    EXPECT_NE(looped(Layout::of(Element::int64), {{3, 8}, {4, 80}, {5, 800}}, 4000).get(), box.get());
}

// Irregular or periodic, equal or ragged, with blocks that touch, are empty, go backwards or lie far away.
TEST(IndexList, IsTheLayoutOfTheSameSequence) {
    for (int seed = 0; seed < 3000; ++seed) {
        Random random(seed);
        const Type item = random.one_in(8)
                              ? primitive(Element::double_int)
                              : repeated(primitive(Element::int32), {{3, 4}}, random.between(0, 5), 12);
        const Count longest = random.among<Count>({1, 1, 2, 7}), gap = random.among<Count>({0, 1, 2, 8});
        const Count shortest = random.one_in(2) ? longest : random.between(0, 1);
        const Count period = random.among<Count>({1, 3, 40, 100});
        std::vector<Count> lengths, places;
        for (Count i = 0, next = random.between(-9, 9), n = period * random.between(0, 2); i < n; ++i) {
            lengths.push_back(i < period ? random.between(shortest, longest) : lengths[i - period]);
            places.push_back(i < period ? next : places[i - period] + 2000);
            next += lengths[i] + random.between(0, gap) - (random.one_in(200) ? 300 : 0);
            if (random.one_in(500)) next += Count{1} << 28;
        }
        std::vector<Field> fields{{0, 0, &item}};
        for (std::size_t i = 0; i < places.size(); ++i)
            fields.push_back({places[i] * item.extent, lengths[i], &item});
        const Type expected = listed(fields, 64);
        if (shortest == longest) lengths = {longest};
        const LayoutRef list = index_list<Count, Bytes>(*item.layout, lengths, places, item.extent, 64);
        ASSERT_EQ(list.get(), expected.layout.get()) << seed;
        std::vector<sidewire::Run> runs(1500);
        runs.resize(Segment({nullptr, list.get(), 1}).flatten(runs, list->size()));
        std::vector<Bytes> bytes;
        for (const sidewire::Run& run : runs) {
            for (Bytes i = 0; i < run.length; ++i) bytes.push_back(run.offset + i);
        }
        ASSERT_EQ(bytes, expected.bytes) << seed;
    }
}

TEST(IndexList, KeepsEqualBlocksEqualThoughAFewTouch) {
    std::vector<int> places{0, 1};
    for (int i = 2; i < 30; ++i) places.push_back(i * i);
    const LayoutRef list = index_list<int, int>(real(), std::array{1}, places, 8, 0);
    EXPECT_TRUE(list->block_traits().uniform());
    EXPECT_EQ(list->runs(), 30);
}

TEST(IndexList, OverflowAndNegativeLengthsAreRefused) {
    const auto list = [](Count length, Bytes place) {
        return index_list<Count, Bytes>(real(), std::array{Count{1}, length}, std::array{Bytes{0}, place}, 8,
                                        0);
    };
    EXPECT_THROW(list(-1, 5), LayoutError);
    EXPECT_THROW(list(Count{1} << 61, 5), LayoutError);
    EXPECT_THROW(list(1, Bytes{1} << 61), LayoutError);
    EXPECT_EQ(list(Count{1} << 40, 5)->size(), 8 + (Bytes{8} << 40));
}

TEST(Layout, FieldsOfSeveralElementsAreMixed) {
    Sequence fields;
    fields.add(0, 2, real());
    fields.add(16, 0, Layout::of(Element::int32));
    Sequence more = fields;
    more.add(16, 1, Layout::of(Element::int32));
    EXPECT_EQ(fields.finish(24)->element(), Element::float64);
    EXPECT_EQ(more.finish(24)->element(), Element::mixed);
}

TEST(Layout, FootprintFollowsTheDescriptionAndNotTheSize) {
    LayoutRef layout = real();
    for (int level = 0; level < 30; ++level) {
        Sequence sequence;
        sequence.add(0, 1, *layout);
        sequence.add(layout->extent() + 8, 2, *layout);
        layout = sequence.finish(3 * layout->extent() + 16);
    }
    EXPECT_GT(layout->size(), Bytes{1} << 50);
    EXPECT_LT(layout->footprint(), 32 << 10);
}

TEST(Layout, AStructMayGrowByOneFieldThousandsOfTimes) {
    LayoutRef layout = real();
    for (Count field = 1; field < 5000; ++field) {
        Sequence sequence;
        sequence.add(0, 1, *layout);
        sequence.add(field * field * 16, 1, real());
        layout = sequence.finish(0);
    }
    std::array<sidewire::Run, 1> last{};
    Segment({nullptr, layout.get(), 1}, 4999 * 8).flatten(last, 8);
    EXPECT_EQ(last[0].offset, 4999 * 4999 * 16);
}

TEST(Layout, LoopsMayNestPastThoseOfOneForm) {
    std::vector<Loop> loops;
    for (Bytes stride = 2; loops.size() < 11; stride = stride * 2 + 1) loops.push_back({2, stride});
    Random random(1);
    const Guarded data(random, repeated(primitive(Element::byte), loops, 5, 0), 1);
    std::vector<std::byte> packed(2048);
    const LayoutRef layout = nest(Layout::of(Element::byte), loops, 5, 0);
    Segment({data.buffer().base, layout.get(), 1}).pack(packed.data(), 2048);
    EXPECT_TRUE(packed == data.packed());
}

TEST(Layout, OverflowAndNegativeCountsAreRefused) {
    const Count huge = Count{1} << 61;
    EXPECT_THROW(looped(real(), {{huge, 8}}, 0), LayoutError);
    EXPECT_THROW(looped(real(), {{5, huge}}, 0), LayoutError);
    EXPECT_THROW(looped(real(), {{huge, 0}}, 0), LayoutError);
    EXPECT_THROW(looped(real(), {{-1, 8}}, 0), LayoutError);
    EXPECT_THROW(Sequence().add(0, huge, real()), LayoutError);
    Range range{};
    EXPECT_FALSE(looped(real(), {}, huge)->reach(5, range));
    EXPECT_FALSE(looped(real(), {}, -huge)->reach(6, range));
    EXPECT_FALSE(looped(real(), {}, 0)->reach(huge, range));
}

TEST(Layout, IsFreedWithItsLastReferenceAndItsIdIsNotReused) {
    const std::size_t before = Layout::interned_count();
    const std::uint64_t id = looped(real(), {{7, 4242}}, 0)->id();
    EXPECT_EQ(Layout::interned_count(), before);
    EXPECT_GT(looped(real(), {{7, 4242}}, 0)->id(), id);
}

TEST(Layout, ThreadsMayMakeAndDropTheSameShapes) {
    const std::size_t before = Layout::interned_count();
    const auto churn = [] {
        for (Count i = 0; i < 30000; ++i) {
            const LayoutRef held = looped(real(), {{2 + i % 3, 24}}, 0);
            ASSERT_EQ(looped(real(), {{2 + i % 3, 24}}, 0).get(), held.get());
            ASSERT_EQ(patch({8, 2 + i % 2000}, {24}).size(), 8 * (2 + i % 2000));
        }
    };
    std::array<std::thread, 3> threads{std::thread(churn), std::thread(churn), std::thread(churn)};
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(Layout::interned_count(), before);
}

TEST(StridedLayout, IsTheLayoutOfTheEquivalentVector) {
    EXPECT_EQ(&patch({24, 4, 5}, {80, 800}), looped(real(), {{3, 8}, {4, 80}, {5, 800}}, 3464).get());
    EXPECT_TRUE(patch({24, 4}, {24}).dense());
    EXPECT_EQ(patch({24, 0}, {80}).size(), 0);
    EXPECT_THROW(patch({20, 4}, {80}), LayoutError);
    EXPECT_THROW(patch({24, 4}, {}), LayoutError);
}

TEST(StridedLayout, KeepsRecentResultsAliveInBoundedMemory) {
    const std::size_t before = Layout::interned_count();
    std::array<const Layout*, 8> recent{};
    for (Count i = 0; i < 100000; ++i) {
        if (i >= 8) {
            ASSERT_EQ(recent[i % 8]->size(), 8 * (i - 6));
        }
        recent[i % 8] = &patch({8, i + 2}, {16});
    }
    EXPECT_LT(Layout::interned_count(), before + 1100);
}

}  // namespace
}  // namespace sidewire::model
