#include <sys/mman.h>

#include <thread>

#include "model.hpp"

namespace sidewire::model {
namespace {

using Transfer = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(Targets, Transfer, testing::ValuesIn(vector_targets()), target_name);

// Calls move(position, length) over a random range, cut at random multiples of `grain`; returns the range.
template <class Move>
Range in_pieces(Random& random, Bytes size, Bytes grain, Move move) {
    const auto cut = [&](Bytes low, Bytes high) { return random.between(low / grain, high / grain) * grain; };
    const bool whole = random.one_in(2);
    const Bytes begin = whole ? 0 : cut(0, size / 3);
    const Bytes end = whole ? size : cut(begin + (size - begin) / 2, size);
    Bytes at = begin;
    do {
        const Bytes next = random.one_in(2) ? end : cut(at, end);
        move(at, next - at);
        at = next;
    } while (at < end);
    return {begin, end};
}

std::vector<std::byte> combined(Op op, Element element, std::vector<std::byte> to,
                                const std::vector<std::byte>& from, Range range) {
    if (op == Op::replace) element = Element::byte;
    for (Bytes at = range.begin; at < range.end; at += size_of(element))
        combine(op, element, &to[at], &from[at]);
    return to;
}

void check_transfer(Random& random, Op op, const Type& to_type, Count to_count, const Type& from_type,
                    Count from_count) {
    const Element element = to_type.layout->element();
    const Guarded to(random, to_type, to_count);
    const Guarded from(random, from_type, from_count);
    const std::vector<std::byte> before = to.packed();
    const Bytes size = std::min(to.buffer().size(), from.buffer().size());
    const Range range =
        in_pieces(random, size, op == Op::replace ? 1 : size_of(element),
                  [&](Bytes at, Bytes n) { transfer(op, to.buffer(), from.buffer(), at, n); });
    ASSERT_TRUE(to.holds(combined(op, element, before, from.packed(), range)))
        << name(op) << " on " << name(element);
}

// The type against itself, and against a plain array on either side.
void check_against_array(Random& random, Op op, const Type& type, Count count) {
    const Element element = type.layout->element();
    const Count elements = count * type.layout->size() / size_of(element);
    check_transfer(random, op, type, count, type, count);
    check_transfer(random, op, type, count, primitive(element), elements);
    check_transfer(random, op, primitive(element), elements, type, count);
}

Count random_items(Random& random, const Type& type) {
    return random.one_in(2) ? 1 : random.between(1, 2 + 3000 / (type.layout->size() + 10));
}

std::pair<Op, Element> usual_reduction(Random& random) {
    using enum Element;
    return {random.among({Op::replace, Op::sum}),
            random.among({uint8, int16, float32, int32, float64, float64, complex_float64})};
}

void check_random_types(Random& random, Op op, Element element, Bytes budget) {
    const Type a = random_type(random, element, static_cast<int>(random.between(0, 4)), budget);
    const Type b = random_type(random, element, static_cast<int>(random.between(1, 3)), budget);
    check_against_array(random, op, a, random_items(random, a));
    check_transfer(random, op, a, random_items(random, a), b, random_items(random, b));
}

TEST_P(Transfer, RandomNestedTypesMatchTheModel) {
    for (int seed = 0; seed < 1200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto [op, element] = usual_reduction(random);
        check_random_types(random, op, element, random.one_in(8) ? 40000 : 4000);
    }
}

TEST_P(Transfer, EveryOperationOnEveryElementMatchesTheModel) {
    Random random(1);
    for (const auto& [op, element] : reductions()) {
        const Type one = primitive(element);
        check_against_array(random, op, repeated(one, {{70, 2 * one.extent}}, 0, 0), 1);
        check_against_array(random, op, repeated(one, {{70, one.extent + 3}}, 0, 0), 1);
        for (int i = 0; i < 3; ++i) check_random_types(random, op, element, 1500);
        ASSERT_FALSE(HasFailure());
    }
}

// Every number meets a random one and a near one, so ties, subnormals, overflows and NaNs all occur.
TEST_P(Transfer, SixteenBitFloatsRoundToNearestEven) {
    Random random(6);
    std::vector<std::uint16_t> to(1 << 16), from(to.size());
    for (const Element format : {Element::float16, Element::bfloat16}) {
        for (const Op op : {Op::sum, Op::prod}) {
            for (std::size_t i = 0; i < to.size(); ++i) {
                to[i] = i;
                from[i] = random.one_in(2) ? random.between(0, 0xffff) : i ^ random.between(0, 0x7ff);
            }
            apply(op, format, reinterpret_cast<std::byte*>(to.data()),
                  reinterpret_cast<std::byte*>(from.data()), 2 * std::ssize(to));
            for (std::size_t i = 0; i < to.size(); ++i) {
                const double a = half_value(format, i), b = half_value(format, from[i]);
                const double exact = op == Op::sum ? a + b : a * b;
                ASSERT_TRUE(std::isnan(exact) ? std::isnan(half_value(format, to[i]))
                                              : to[i] == nearest_half(format, exact))
                    << name(op) << " of the " << name(format) << " numbers " << a << " and " << b;
            }
        }
    }
}

TEST_P(Transfer, FortransTrueMayBeAllOnes) {
    const auto result = [](Op op) {
        std::array<std::int32_t, 4> to{0, 0, -1, -1};
        const std::array<std::int32_t, 4> from{0, -1, 0, -1};
        apply(op, Element::logical32, reinterpret_cast<std::byte*>(&to),
              reinterpret_cast<const std::byte*>(&from), sizeof to);
        return to;
    };
    use_fortran_true(true);
    EXPECT_EQ(result(Op::land), (std::array{0, 0, 0, -1}));
    EXPECT_EQ(result(Op::lor), (std::array{0, -1, -1, -1}));
    EXPECT_EQ(result(Op::lxor), (std::array{0, -1, -1, 0}));
    use_fortran_true(false);
    EXPECT_EQ(result(Op::lor), (std::array{0, 1, 1, 1}));
}

TEST_P(Transfer, ArraysOfPaddedPairsMatchTheModel) {
    using enum Element;
    Random random(5);
    for (const Element element : {short_int, long_int, double_int, long_double_int}) {
        const Type one = primitive(element);
        for (Count n = 1; n < 40; ++n) {
            const Op op = random.among({Op::minloc, Op::maxloc});
            const Bytes extent = (n + random.between(0, 1)) * one.extent;
            check_transfer(random, op, one, n, one, n);
            check_against_array(random, op, repeated(one, {{n, one.extent}}, 3, extent),
                                random.between(1, 2));
        }
    }
}

TEST_P(Transfer, ApplyMatchesTheModelAtEveryLengthAndAlignment) {
    Random random(2);
    for (const auto& [op, element] : reductions()) {
        const Bytes grain = size_of(element);
        std::vector<std::byte> values(800);
        for (Bytes at = 0; at + grain <= 800; at += grain) make_value(random, element, &values[at]);
        for (Bytes n = 0; n <= 330; n += grain) {
            const Bytes shift = random.between(0, 63);
            std::vector<std::byte> to(400, std::byte{0x5a});
            std::copy_n(values.begin(), n, &to[shift]);
            std::vector<std::byte> expected = to;
            const std::byte* from = &values[400 / grain * grain];
            for (Bytes at = 0; at < n; at += grain) combine(op, element, &expected[shift + at], from + at);
            apply(op, element, &to[shift], from, n);
            ASSERT_TRUE(to == expected) << name(op) << " on " << n << " bytes of " << name(element);
        }
    }
}

// Rows of `width` elements in planes, with gaps of its own.
Type random_box(Random& random, Element element, Count width, Count rows, Count planes) {
    const Type one = primitive(element);
    const Bytes row = width * one.extent + random.among<Bytes>({0, one.extent, random.between(1, 90)});
    const Bytes plane = rows * row + random.among<Bytes>({0, 40});
    return repeated(one, {{width, one.extent}, {rows, row}, {planes, plane}}, random.between(0, 9),
                    planes * plane + 8);
}

TEST_P(Transfer, BoxesWithDifferentStridesMatchTheModel) {
    for (int seed = 0; seed < 1200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto [op, element] = usual_reduction(random);
        const Count width = random.between(1, random.among<Count>({2, 6, 300 / size_of(element)}));
        const Count rows = random.between(1, 20);
        const Count planes = random.among<Count>({1, 2, 14});
        const Count items = random.between(1, 2);
        const Count factor = random.among<Count>({1, 1, 2, 3});
        const Type a = random_box(random, element, width * factor, rows, planes);
        const Type b = random_box(random, element, width, rows * factor, planes);
        check_transfer(random, op, a, items, b, items);
        check_transfer(random, op, b, items, a, items + 1);
    }
}

Type random_picks(Random& random, Element element, const std::vector<Count>& lengths, Count widest_gap) {
    const Type one = primitive(element);
    std::vector<Field> fields;
    Bytes next = 0;
    for (const Count length : lengths) {
        fields.push_back({next, length, &one});
        next += (length + random.between(0, widest_gap)) * one.extent;
    }
    return listed(fields, next);
}

TEST_P(Transfer, LongIndexListsMatchTheModel) {
    for (int seed = 0; seed < 150 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto [op, element] = usual_reduction(random);
        const Count longest = random.among<Count>({1, 3, 5, 12, 2000 / size_of(element)});
        const Count shortest = random.one_in(2) ? longest : 1;
        std::vector<Count> lengths(random.between(2, longest > 12 ? 30 : 600));
        for (Count& length : lengths) length = random.between(shortest, longest);
        const Type a = random_picks(random, element, lengths, random.among<Count>({2, 12, 50}));
        const Type b = random_picks(random, element, lengths, 9);
        const Count items = random.between(1, 2);
        check_against_array(random, op, a, items);
        check_transfer(random, op, a, items, b, items);
    }
}

TEST_P(Transfer, TransposesMatchTheModel) {
    for (int seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto [op, element] = usual_reduction(random);
        const Type one = primitive(element);
        const Count cell = random.among<Count>({1, 1, 1, 2});
        const Count rows = random.between(2, 50);
        const Count columns = random.between(2, 50);
        const Bytes pitch = (columns * cell + random.between(0, 3)) * one.extent;
        check_against_array(
            random, op,
            repeated(one, {{cell, one.extent}, {rows, pitch}, {columns, cell * one.extent}}, 0, 0), 1);
    }
}

TEST_P(Transfer, ASourceMayReadTheSameBytesTwice) {
    Random random(4);
    const Type one = primitive(Element::int32);
    std::vector<Field> picks;
    for (Bytes i = 0; i < 100; ++i)
        picks.push_back({4 * (i - random.between(0, 3)), random.between(1, 3), &one});
    const Type pair = listed({{0, 1, &one}, {8, 1, &one}}, 4);
    for (const Type& source : {repeated(one, {{200, 0}}, 0, 0), repeated(one, {{3, 4}, {70, 4}}, 0, 0),
                               repeated(pair, {{100, 4}}, 0, 0), listed(picks, 0)}) {
        for (const Op op : {Op::replace, Op::sum}) check_transfer(random, op, one, 400, source, 2);
    }
}

TEST_P(Transfer, ManyShortLoopsMatchTheModel) {
    for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        Random random(seed);
        const auto [op, element] = usual_reduction(random);
        std::vector<Loop> loops;
        Bytes span = size_of(element);
        for (Count n = random.between(2, 4); n >= 0; --n) {
            const Loop loop{n == 0 ? 20 : random.between(2, 3),
                            span + random.between(0, 2) * size_of(element)};
            loops.push_back({loop.count, random.one_in(6) ? -loop.stride : loop.stride});
            span = loop.count * loop.stride;
        }
        check_against_array(random, op, repeated(primitive(element), loops, 0, span), 1);
    }
}

TEST_P(Transfer, ElementsCutByAGapAreStillReducedWhole) {
    Random random(3);
    const std::array<std::int32_t, 2> offsets{0, 9};
    const std::array<std::int32_t, 3> starts{0, 3, 8};
    const Type split{
        Layout::intern(
            {.element = Element::float64, .extent = 16, .length = 8, .offsets = offsets, .starts = starts}),
        {0, 1, 2, 9, 10, 11, 12, 13},
        16};
    check_against_array(random, Op::sum, split, 3000);
}

// A write of a gap's own value would undo some of the other thread's increments.
TEST_P(Transfer, GapsAreNotEvenRewritten) {
    alignas(64) std::array<std::uint64_t, 256> words{};
    std::array<std::uint64_t, 128> ones{};
    ones.fill(1);
    const Type type = repeated(primitive(Element::uint64), {{128, 16}}, 0, 0);
    constexpr std::uint64_t rounds = 20000;
    const auto add = [&](std::uint64_t* first) {
        const Buffer buffer{reinterpret_cast<std::byte*>(first), type.layout.get(), 1};
        for (std::uint64_t i = 0; i < rounds; ++i) {
            Segment(buffer).reduce(Op::sum, reinterpret_cast<std::byte*>(ones.data()), sizeof ones);
        }
    };
    std::thread other(add, &words[1]);
    add(words.data());
    other.join();
    for (const std::uint64_t word : words) ASSERT_EQ(word, rounds);
}

TEST_P(Transfer, ScalingMatchesTheModel) {
    using enum Element;
    for (int seed = 0; seed < 300; ++seed) {
        Random random(seed);
        const Element element =
            random.among({int32, int64, float32, float64, complex_float32, complex_float64});
        ASSERT_TRUE(allows_scale(element));
        const Type type = random_type(random, element, static_cast<int>(random.between(0, 2)), 3000);
        const Type other = random.one_in(2) ? type : random_type(random, element, 2, 3000);
        const Guarded to(random, type, 5);
        const Guarded from(random, other, 5);
        const Bytes size = std::min(to.buffer().size(), from.buffer().size());
        std::array<std::byte, 16> scale{};
        make_value(random, element, scale.data());
        std::vector<std::byte> products = from.packed();
        for (Bytes at = 0; at < std::ssize(products); at += size_of(element))
            combine(Op::prod, element, &products[at], scale.data());
        std::vector<std::byte> packed(products.size());
        Segment(from.buffer()).pack_scaled(scale.data(), packed.data(), std::ssize(packed));
        ASSERT_TRUE(packed == products) << seed;
        const std::vector<std::byte> expected = combined(Op::sum, element, to.packed(), products, {0, size});
        transfer_scaled(scale.data(), to.buffer(), from.buffer(), 0, size);
        ASSERT_TRUE(to.holds(expected)) << seed;
    }
}

// (1 + e)(1 - e) rounds to 1, so a fused multiply-add would leave -e * e where this expects 0.
TEST_P(Transfer, AScaledSumRoundsItsProductFirst) {
    const double e = 0x1p-30;
    const std::array<double, 2> scale{1 + e, 0};
    for (const Element element : {Element::float64, Element::complex_float64}) {
        std::vector<double> to(38, -1.0);
        std::vector<double> from(38, 1 - e);
        const auto buffer = [&](std::vector<double>& values) {
            return Buffer{reinterpret_cast<std::byte*>(values.data()), &Layout::of(element),
                          304 / size_of(element)};
        };
        transfer_scaled(scale.data(), buffer(to), buffer(from), 0, 304);
        EXPECT_EQ(to, std::vector<double>(38, 0.0));
    }
}

TEST_P(Transfer, BlocksMayLieMoreThanFourGibibytesApart) {
    constexpr Bytes size = Bytes{11} << 30;
    void* memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    auto* base = static_cast<std::byte*>(memory);
    const Type one = primitive(Element::uint8);
    constexpr Bytes far = Bytes{5} << 30;
    for (const Type& type :
         {repeated(one, {{3, 1}, {2, 7}, {3, far}}, 100, 0),
          listed({{2 * far, 2, &one}, {8, 3, &one}, {20, 1, &one}, {far + 1, 70, &one}}, 0)}) {
        std::vector<std::byte> values(type.bytes.size());
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::byte>(i + 1);
        Segment({base, type.layout.get(), 1}).reduce(Op::sum, values.data(), std::ssize(values));
        for (std::size_t i = 0; i < values.size(); ++i) EXPECT_EQ(base[type.bytes[i]], values[i]);
    }
    munmap(memory, size);
}

TEST(VectorTarget, OnlyKnownNamesAreTaken) {
    EXPECT_FALSE(use_vector_target("mmx"));
    EXPECT_TRUE(use_vector_target("baseline"));
    EXPECT_EQ(vector_target(), "baseline");
    EXPECT_TRUE(use_vector_target("auto"));
    EXPECT_EQ(vector_target(), vector_targets().front());
}

}  // namespace
}  // namespace sidewire::model
