#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "datatype/builders.hpp"
#include "datatype/transfer.hpp"

// A slow and obvious account of datatypes, to compare the real thing with.
namespace sidewire::model {

class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}
    Count between(Count low, Count high) { return low + static_cast<Count>(engine_() % (high - low + 1)); }
    bool one_in(Count n) { return between(1, n) == 1; }
    template <class T>
    T among(std::initializer_list<T> choices) {
        return choices.begin()[between(0, std::ssize(choices) - 1)];
    }

private:
    std::mt19937_64 engine_;
};

// A layout, and the offset of each of its packed bytes.
struct Type {
    LayoutRef layout;
    std::vector<Bytes> bytes;
    Bytes extent;

    std::vector<Bytes> offsets(Count count) const;
};

struct Field {
    Bytes offset;
    Count count;
    const Type* type;
};

Type primitive(Element element);
Type repeated(const Type& item, const std::vector<Loop>& loops, Bytes origin, Bytes extent);
Type listed(const std::vector<Field>& fields, Bytes extent);
// Nested up to `depth` deep, with about `budget` bytes at most. No two bytes of any count overlap.
Type random_type(Random& random, Element element, int depth, Bytes budget);

// `format` is float16 or bfloat16. A tie goes to the even number.
double half_value(Element format, std::uint16_t bits);
std::uint16_t nearest_half(Element format, double value);

// Values that keep every operation exact, with many ties and zeros.
void make_value(Random& random, Element element, std::byte* at);
void combine(Op op, Element element, std::byte* to, const std::byte* from);
std::vector<std::pair<Op, Element>> reductions();

// Items that lie hard against an inaccessible page, at one end or the other.
class Guarded {
public:
    Guarded(Random& random, const Type& type, Count count);
    Guarded(const Guarded&) = delete;
    Guarded& operator=(const Guarded&) = delete;
    ~Guarded();

    const Buffer& buffer() const { return buffer_; }
    std::vector<std::byte> packed() const;
    // Whether the buffer holds these packed bytes, and its gaps are as they were made.
    testing::AssertionResult holds(const std::vector<std::byte>& expected) const;

private:
    std::vector<Bytes> offsets_;
    std::span<std::byte> mapping_;
    std::span<std::byte> usable_;
    std::vector<std::byte> original_;
    Buffer buffer_;
};

// Runs a test once for each vector target of this processor.
class OnEachTarget : public testing::TestWithParam<std::string_view> {
protected:
    void SetUp() override { ASSERT_TRUE(use_vector_target(GetParam())); }
    void TearDown() override { use_vector_target("auto"); }
};

inline std::string target_name(const testing::TestParamInfo<std::string_view>& info) {
    return std::string(info.param);
}

}  // namespace sidewire::model
