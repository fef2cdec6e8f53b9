#include "device/memory/arena.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>

#include "device/shm/control_socket.hpp"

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
    const std::byte* early = other.at(arena.place_of(first.get()));
    const Arena::Block far = arena.block(Bytes{5} << 30);
    far.get()[(Bytes{5} << 30) - 1] = first.get()[99] = std::byte{7};
    EXPECT_EQ(other.at(arena.place_of(far.get()))[(Bytes{5} << 30) - 1], std::byte{7});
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
    std::byte* own = arena.block(1).release();
    EXPECT_TRUE(arena.release(own));
    EXPECT_FALSE(arena.release(own));
}

TEST(Arena, KeepsRoomForEssentialsUnderTheFileSizeLimit) {
    Arena arena;
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit low{20 << 20, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &low);
    for (int round = 0; round < 10; ++round) {
        const Arena::Block fits = arena.allocate(10 << 20, 1, Arena::Need::optional);
        EXPECT_TRUE(fits);
        EXPECT_FALSE(arena.allocate(4 << 20, 1, Arena::Need::optional));
        EXPECT_TRUE(arena.allocate(4 << 20, 1, Arena::Need::essential));
        EXPECT_FALSE(arena.allocate(16 << 20, 1, Arena::Need::essential));
    }
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_FALSE(arena.allocate(Bytes{1} << 62, 1, Arena::Need::essential));
}

struct Mapped {
    Bytes bytes = 0;
    int mappings = 0;
};

Mapped arenas_mapped() {
    Mapped all;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("memfd:sidewire") == std::string::npos) continue;
        all.bytes += std::stoll(line.substr(line.find('-') + 1), nullptr, 16) - std::stoll(line, nullptr, 16);
        ++all.mappings;
    }
    return all;
}

TEST(Arena, AddressSpaceFollowsUseInFewMappingsOfEveryView) {
    for (const Bytes bytes : {3000, 100'000, 140'000, 5'000'000}) {
        constexpr int count = 2000;
        Arena arena;
        ArenaView other(Descriptor(dup(arena.view().file())), false);
        std::vector<Arena::Block> blocks;
        std::vector<ArenaView::Hold> holds;
        for (int made = 0; made < count; ++made) {
            blocks.push_back(arena.allocate(bytes, 1, Arena::Need::optional));
            holds.push_back(other.hold(arena.place_of(blocks.back().get()), bytes));
            ASSERT_TRUE(holds.back());
        }
        EXPECT_LT(arenas_mapped().bytes, 2 * 1.2 * count * bytes) << bytes;
        EXPECT_LT(arenas_mapped().mappings, 2 * 80) << bytes;
        holds.clear();
        blocks.clear();
        other.prune();
        EXPECT_LT(arenas_mapped().bytes, 3 << 20) << bytes;
    }
}

TEST(Arena, ItsOwnerIsDeadEvenIfAChildOfItsLives) {
    const ProcessId self{std::random_device()()};
    ControlSocket control(self);
    std::array<int, 2> to_owner{};
    std::array<int, 2> to_child{};
    ASSERT_EQ(pipe(to_owner.data()) | pipe(to_child.data()), 0);
    const pid_t owner = fork();
    if (owner == 0) {
        Arena arena;
        const std::array<int, 2>& orders = fork() == 0 ? to_child : to_owner;
        if (&orders == &to_owner)
            control.send(self, ControlSocket::Kind::arena, nowhere, arena.view().file());
        close(orders[1]);
        char order = 0;
        _exit(static_cast<int>(read(orders[0], &order, 1)));
    }
    std::optional<ControlSocket::Message> message;
    while (!message) message = control.receive();
    const ArenaView view(std::move(message->file), false);
    EXPECT_TRUE(view.owner_lives());
    ASSERT_EQ(write(to_owner[1], "x", 1), 1);
    waitpid(owner, nullptr, 0);
    EXPECT_FALSE(view.owner_lives());
    ASSERT_EQ(write(to_child[1], "x", 1), 1);
}

}  // namespace
}  // namespace sidewire
