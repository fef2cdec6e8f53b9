#include "device/ucx/ucx_rdma.hpp"
#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

constexpr Count long_run = threshold::bulk_bytes / 8;

TEST(Rdma, TheKeyIsFetchedOnFirstUseAndOnlyFromTheTarget) {
    Simulation simulation({.ranks = 4, .rdma = true});
    simulation.run([&](Rank& rank) {
        std::vector<Word> memory(long_run);
        const std::vector<Word> data(long_run, 5);
        const auto window = rank.open(memory);
        window->lock_all(false);
        EXPECT_EQ(simulation.fabric().registrations, 0);
        rank.barrier();
        for (int repeat = 0; repeat < 10 && rank.rank() == 0; ++repeat) {
            put(*window, 2, 0, data.data(), long_run);
            window->flush(2, Completion::remote);
        }
        window->unlock_all();
        rank.barrier();
        EXPECT_EQ(rank.frames_sent(), rank.rank() % 2 == 0 ? 1 : 0);
        EXPECT_EQ(memory == data, rank.rank() == 2);
        rank.barrier();
        window->close();
    });
    EXPECT_EQ(simulation.fabric().registrations, 1);
    EXPECT_EQ(simulation.fabric().copies, 10);
}

TEST(Rdma, CopiesToSeveralTargetsOverlap) {
    Simulation({.ranks = 4, .rdma = true}).run([&](Rank& rank) {
        std::vector<Word> memory(4 * long_run);
        const std::vector<Word> data(long_run, 5);
        const auto window = rank.open(memory);
        window->lock_all(false);
        const auto put_to_all = [&] {
            for (int target = 0; target < 4; ++target)
                put(*window, target, rank.rank() * long_run * 8, data.data(), long_run);
            window->flush_all(Completion::remote);
        };
        put_to_all();
        EXPECT_EQ(rank.hops_of(put_to_all), 1);
        window->unlock_all();
        window->close();
    });
}

// The program is at fault, and still no byte may land in memory that has been detached.
TEST(Rdma, DetachWaitsForACopyInFlightAndLaterOnesAreRefused) {
    Simulation simulation({.rdma = true});
    simulation.run([&](Rank& rank) {
        std::vector<Word> memory(long_run);
        const std::vector<Word> first(long_run, 1);
        const std::vector<Word> second(long_run, 2);
        const auto window = rank.open(memory, Flavour::dynamic);
        const Bytes there = rank.allgather(reinterpret_cast<Bytes>(memory.data()))[1];
        window->lock_all(false);
        if (rank.rank() == 0) {
            put(*window, 1, there, first.data(), long_run);
            window->flush(1, Completion::remote);
            put(*window, 1, there, second.data(), long_run);
            EXPECT_THROW(window->flush(1, Completion::remote), Error);
        } else {
            rank.idle_until([&] { return simulation.fabric().registrations == 1; });
            window->detach(memory.data());
            EXPECT_EQ(memory, first);
        }
        window->unlock_all();
        window->close();
        EXPECT_NE(memory[0], 2);
    });
    EXPECT_EQ(simulation.fabric().copies, 1);
}

TEST(Rdma, OnlyAnRdmaLaneCountsAsHardware) {
    EXPECT_TRUE(
        describes_rdma_lane("#  lane[0]:  1:tcp/ib0.0 md[1] -> md[1]/tcp am\n"
                            "#  lane[1]:  5:rc_mlx5/mlx5_0:1.0 md[4] -> md[4]/ib rma_bw#0\n"));
    EXPECT_TRUE(describes_rdma_lane("#  lane[0]:  7:dc_mlx5/mlx5_0:1.0 md[4] -> md[4]/ib am\n"));
    EXPECT_FALSE(describes_rdma_lane("#  lane[0]:  6:ud_verbs/mlx5_0:1.0 md[4] -> md[4]/ib am\n"));
    EXPECT_FALSE(describes_rdma_lane("#  peer: a:dc_1\n#  lane[0]:  1:tcp/rc_0.0 md[1] -> md[1]/tcp am\n"));
}

}  // namespace
}  // namespace sidewire::simulated
