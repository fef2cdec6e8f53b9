#include "device/memory/arena.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace sidewire {
namespace {

Bytes resident(Arena& arena) {
    struct stat status {};
    fstat(arena.view().file(), &status);
    return status.st_blocks * 512;
}

bool filled_with(const std::byte* start, Bytes bytes, int value) {
    return std::all_of(start, start + bytes,
                       [&](std::byte byte) { return byte == static_cast<std::byte>(value); });
}

TEST(Arena, BlocksAreZeroedAlignedAndKeepTheirContents) {
    struct Live {
        Arena::Block block;
        Bytes bytes;
        int fill;
    };
    Arena arena;
    std::mt19937 random(1);
    std::vector<Live> live(64);
    for (int step = 0; step < 3000; ++step) {
        Live& slot = live[random() % live.size()];
        ASSERT_TRUE(filled_with(slot.block.get(), slot.bytes, slot.fill));
        const Bytes bytes = random() % (Bytes{1} << random() % 21);
        const Bytes alignment = Bytes{1} << random() % 23;
        slot = {arena.block(bytes, alignment), bytes, 1 + step % 255};
        ASSERT_EQ(reinterpret_cast<Bytes>(slot.block.get()) % std::max<Bytes>(alignment, cache_line), 0);
        ASSERT_TRUE(filled_with(slot.block.get(), bytes, 0));
        std::memset(slot.block.get(), slot.fill, bytes);
    }
}

TEST(Arena, AnotherViewSeesTheSameBytesAfterGrowth) {
    Arena arena;
    ArenaView other(Descriptor(dup(arena.view().file())), false);
    const Arena::Block first = arena.block(100);
    const std::byte* early = other.at(arena.place_of(first.get()), 100);
    const Arena::Block far = arena.block(Bytes{5} << 30);
    far.get()[(Bytes{5} << 30) - 1] = first.get()[99] = std::byte{7};
    EXPECT_EQ(other.at(arena.place_of(far.get()), Bytes{5} << 30)[(Bytes{5} << 30) - 1], std::byte{7});
    EXPECT_EQ(early[99], std::byte{7});
    EXPECT_LT(resident(arena), 8 << 20);
}

TEST(Arena, FreedMemoryGoesBackToTheSystem) {
    Arena arena;
    std::vector<Arena::Block> blocks(4000);
    for (Arena::Block& block : blocks) block = arena.block(16 << 10);
    EXPECT_GT(resident(arena), 60 << 20);
    blocks.clear();
    EXPECT_LT(resident(arena), 10 << 20);
}

TEST(Arena, KnowsWhatIsNotItsOwn) {
    Arena arena;
    int elsewhere = 0;
    EXPECT_EQ(arena.place_of(&elsewhere), nowhere);
    EXPECT_FALSE(arena.release(&elsewhere));
    std::byte* own = arena.allocate(1);
    EXPECT_TRUE(arena.release(own));
    EXPECT_FALSE(arena.release(own));
}

TEST(Arena, RefusesToPassTheFileSizeLimit) {
    Arena arena;
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit low{8 << 20, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &low);
    const std::byte* too_large = arena.allocate(16 << 20);
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_EQ(too_large, nullptr);
    EXPECT_EQ(arena.allocate(Bytes{1} << 62), nullptr);
}

}  // namespace
}  // namespace sidewire
