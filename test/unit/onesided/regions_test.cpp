#include "onesided/target/regions.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "datatype/builders.hpp"
#include "onesided/protocol/operation.hpp"

namespace sidewire {
namespace {

class RegionsTest : public testing::Test {
protected:
    bool covered(const Layout& layout, Count count, Bytes address) {
        const Buffer buffer{reinterpret_cast<std::byte*>(address), &layout, count};
        Range range{};
        return reach(buffer, address, range) && reader.covers(buffer, range);
    }

    Arena arena;
    RegionIndex index{};
    RegionWriter writer{index, arena};
    RegionReader reader{index, arena.view()};
};

TEST_F(RegionsTest, AgreesWithATableOfEveryAddress) {
    std::vector<Bytes> owner(5000, -1);
    std::mt19937 random(3);
    for (int step = 0; step < 50000; ++step) {
        const Bytes at = random() % 4900;
        const Bytes bytes = 1 + random() % 12;
        const auto cells = std::span(owner).subspan(at, bytes);
        if (random() % 4 == 0) {
            const bool free = std::count(cells.begin(), cells.end(), -1) == bytes;
            ASSERT_EQ(writer.attach(at, bytes), free);
            if (free) std::fill(cells.begin(), cells.end(), at);
        } else {
            ASSERT_EQ(writer.detach(at), owner[at] == at);
            std::replace(owner.begin() + at, owner.begin() + at + 12, at, Bytes{-1});
        }
        const Bytes probe = random() % 5000;
        ASSERT_EQ(reader.find(probe).value_or(Region{-1, 0, 0}).begin, owner[probe]);
    }
}

TEST_F(RegionsTest, AnAccessMaySpanNeighboursAndSkipHoles) {
    ASSERT_TRUE(writer.attach(100, 10) && writer.attach(110, 10) && writer.attach(130, 10));
    const Layout& byte = Layout::of(Element::byte);
    EXPECT_TRUE(covered(byte, 20, 100));
    EXPECT_FALSE(covered(byte, 21, 100));
    const Loop loops[] = {{10, 1}, {2, 30}};
    const LayoutRef two_rows = nest(byte, loops, 0, 40);
    EXPECT_TRUE(covered(*two_rows, 1, 100));
    EXPECT_FALSE(covered(*two_rows, 1, 101));
}

TEST_F(RegionsTest, AnEmptyRegionHoldsNothingButCanBeDetached) {
    EXPECT_TRUE(writer.attach(100, 0));
    EXPECT_FALSE(reader.find(100));
    EXPECT_TRUE(writer.detach(100));
    EXPECT_FALSE(writer.detach(100));
}

TEST_F(RegionsTest, AReaderNeverMissesARegionWhileOthersComeAndGo) {
    for (Bytes at = 0; at < 6400; at += 100) writer.attach(at, 50);
    std::atomic<bool> done{false};
    std::thread churn([&] {
        for (Bytes at = 0; at < 100000; ++at) writer.attach(10000 + at, 1);
        for (Bytes at = 0; at < 100000; ++at) writer.detach(10000 + at);
        done = true;
    });
    int wrong = 0;
    for (Bytes at = 0; !done; at = (at + 37) % 6400)
        wrong += reader.find(at).has_value() != (at % 100 < 50) ? 1 : 0;
    churn.join();
    EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace sidewire
