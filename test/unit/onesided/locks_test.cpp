#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <thread>

#include "onesided/target/node_lock.hpp"
#include "onesided/target/range_lock.hpp"

namespace sidewire {
namespace {

using enum LockMode;

TEST(EpochLock, ServesInOrderAndAdmitsNeighbouringReadersTogether) {
    EpochLock lock;
    const auto first_reader = lock.enqueue(shared);
    const auto second_reader = lock.enqueue(shared);
    const auto writer = lock.enqueue(exclusive);
    const auto late_reader = lock.enqueue(shared);
    EXPECT_TRUE(lock.may_enter(shared, second_reader));
    EXPECT_TRUE(lock.may_enter(shared, first_reader));
    EXPECT_FALSE(lock.may_enter(shared, late_reader));
    lock.leave(shared);
    EXPECT_FALSE(lock.may_enter(exclusive, writer));
    lock.leave(shared);
    EXPECT_TRUE(lock.may_enter(exclusive, writer));
    EXPECT_FALSE(lock.may_enter(shared, late_reader));
    lock.leave(exclusive);
    EXPECT_TRUE(lock.may_enter(shared, late_reader));
}

TEST(NodeLock, AnEpochPassesAWriterThatStandsBackButNotOneInside) {
    NodeLock node{};
    TargetLock target{};
    node.announce();
    EXPECT_FALSE(node.had_writer());
    node.expect_writer();
    ASSERT_TRUE(target.queue.may_enter(exclusive, target.queue.enqueue(exclusive)));
    EXPECT_FALSE(node.admits_writer());
    node.stand_back(target);
    EXPECT_TRUE(NodeLock::is_clear(target));
    EXPECT_FALSE(node.try_resume(target));
    node.withdraw();
    EXPECT_TRUE(node.try_resume(target));
    EXPECT_FALSE(NodeLock::is_clear(target));
    target.queue.leave(exclusive);
    EXPECT_TRUE(NodeLock::is_clear(target));
}

TEST(RangeLocks, DistantRangesAreHeldAtOnce) {
    RangeLocks locks{};
    const Striping striping = Striping::for_size(1 << 20);
    const RangeGuard narrow({locks, striping, {0, 8}});
    const RangeGuard wide({locks, striping, {100'000, 500'000}});
    const RangeGuard other_wide({locks, striping, {600'000, 1 << 20}});
    EXPECT_TRUE(locks.stripes[0].lock.held());
    EXPECT_EQ(std::popcount(locks.claimed.load()), 13 + 14);
}

class RangeLocksTest : public testing::TestWithParam<Striping> {};

TEST_P(RangeLocksTest, NarrowAndWideUpdatesLoseNothing) {
    RangeLocks locks{};
    std::vector<std::uint32_t> cells(4096);
    std::atomic<std::uint64_t> expected{0};
    std::vector<std::thread> threads;
    threads.reserve(3);
    for (unsigned seed = 0; seed < 3; ++seed) {
        threads.emplace_back([&, seed] {
            std::mt19937 random(seed);
            for (int step = 0; step < 100000; ++step) {
                const Bytes begin = random() % 2048;
                const Bytes end = begin + 1 + random() % (Bytes{1} << random() % 12);
                expected += end - begin;
                const RangeGuard guard({locks, GetParam(), {begin, end}});
                for (Bytes at = begin; at < end; ++at) ++cells[at];
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), std::uint64_t{0}), expected);
}

TEST_P(RangeLocksTest, AReaderNeverSeesAnUpdateHalfDone) {
    RangeLocks locks{};
    // The ends of a range within one stripe, and of one that spans many.
    const std::array<Range, 2> ranges{{{0, 8}, {100, 3000}}};
    std::array<std::array<std::atomic<int>, 2>, 2> ends{};
    std::atomic<bool> over{false};
    std::thread writer([&] {
        for (std::size_t step = 0; !over; ++step) {
            const RangeGuard guard({locks, GetParam(), ranges[step % 2]});
            for (std::atomic<int>& end : ends[step % 2]) ++end;
        }
    });
    int torn = 0;
    for (std::size_t step = 0; step < 200000 || ends[1][1] == 0; ++step) {
        bool equal = false;
        atomically({locks, GetParam(), {0, 4096}}, true,
                   [&] { equal = ends[step % 2][0] == ends[step % 2][1]; });
        torn += equal ? 0 : 1;
    }
    over = true;
    writer.join();
    EXPECT_EQ(torn, 0);
}

TEST_P(RangeLocksTest, AReadIsRepeatedExactlyIfAnUpdateCameBetween) {
    RangeLocks locks{};
    for (const Range update : {Range{0, 0}, Range{0, 8}, Range{0, 3000}}) {
        int reads = 0;
        atomically({locks, GetParam(), {4, 6}}, true, [&] {
            if (reads++ == 0 && update.end > 0) const RangeGuard guard({locks, GetParam(), update});
        });
        EXPECT_EQ(reads, update.end > 0 ? 2 : 1);
    }
}

// The second wraps round, as the stripes of a dynamic window do.
INSTANTIATE_TEST_SUITE_P(Stripings, RangeLocksTest,
                         testing::Values(Striping::for_size(4096), Striping{4, 31}));

}  // namespace
}  // namespace sidewire
