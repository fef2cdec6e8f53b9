#include "base/strided_ranges.hpp"

#include <gtest/gtest.h>

#include <random>

namespace sidewire {
namespace {

TEST(StridedRanges, GiveBackWhatWasPutIn) {
    std::mt19937_64 random(5);
    std::vector<std::int64_t> numbers{INT64_MAX, 0, INT64_MAX, INT64_MAX};
    for (int stretch = 0; stretch < 500; ++stretch) {
        const auto first = static_cast<std::int64_t>(100 + random() % 4);
        const auto step = static_cast<std::int64_t>(random() % 5) - 2;
        for (std::int64_t index = 0, length = 1 + random() % 6; index < length; ++index)
            numbers.push_back(first + index * step);
    }
    StridedRanges list;
    for (const std::int64_t number : numbers) list.push_back(number);
    ASSERT_EQ(list.size(), std::ssize(numbers));
    for (int index = 0; index < list.size(); ++index) ASSERT_EQ(list[index], numbers[index]) << index;
}

}  // namespace
}  // namespace sidewire
