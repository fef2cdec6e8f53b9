// How many hops across the network each kind of epoch takes. A round trip is two.

#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

constexpr Word one = 1;

// By rank.
struct Cost {
    std::vector<Tick> hops;
    std::vector<std::int64_t> frames;
    std::vector<Word> first_word;
};

// The step is done `times` times, of which the last counts.
Cost cost_of(int ranks, const std::function<void(Rank&, Window&)>& step, int times = 1) {
    Cost cost{std::vector<Tick>(ranks), std::vector<std::int64_t>(ranks), std::vector<Word>(ranks)};
    Simulation({.ranks = ranks}).run([&](Rank& rank) {
        std::vector<Word> memory(1024);
        const auto window = rank.open(memory);
        for (int time = 1; time < times; ++time) step(rank, *window);
        rank.barrier();
        const std::int64_t before = rank.frames_sent();
        cost.hops[rank.rank()] = rank.hops_of([&] { step(rank, *window); });
        rank.idle_for(4);
        cost.frames[rank.rank()] = rank.frames_sent() - before;
        cost.first_word[rank.rank()] = memory[0];
        rank.barrier();
        window->close();
    });
    return cost;
}

using Counts = std::vector<std::int64_t>;

TEST(Trips, ALockTakesARoundTripOnlyTheFirstTime) {
    for (const LockMode mode : {LockMode::exclusive, LockMode::shared}) {
        const auto epoch = [&](Rank& rank, Window& window) {
            if (rank.rank() != 2) return;
            Word fetched = -1;
            window.lock(1, mode, true);
            add(window, 1, 0, one);
            get(window, 1, 8, &fetched);
            window.unlock(1);
            EXPECT_EQ(fetched, 0);
        };
        EXPECT_EQ(cost_of(3, epoch).hops, (Counts{0, 0, 4}));
        const Cost again = cost_of(3, epoch, 2);
        EXPECT_EQ(again.hops, (Counts{0, 0, 2}));
        EXPECT_EQ(again.frames, (Counts{0, 1, 1}));
        EXPECT_EQ(again.first_word, (Counts{0, 2, 0}));
    }
}

TEST(Trips, ALockAllEpochTouchesOnlyItsTargetsAndOnceTheFirstRank) {
    const auto epoch = [](Rank& rank, Window& window) {
        if (rank.rank() != 5) return;
        window.lock_all(true);
        for (const int target : {1, 2, 4}) add(window, target, 0, one);
        window.unlock_all();
    };
    const Cost first = cost_of(6, epoch);
    EXPECT_EQ(first.hops[5], 4);
    EXPECT_EQ(first.frames, (Counts{1, 1, 1, 0, 1, 4}));
    const Cost again = cost_of(6, epoch, 2);
    EXPECT_EQ(again.hops[5], 2);
    EXPECT_EQ(again.frames, (Counts{0, 1, 1, 0, 1, 3}));
    EXPECT_EQ(again.first_word, (Counts{0, 2, 2, 0, 2, 0}));
}

TEST(Trips, FlushAllGoesToAllTargetsAtOnce) {
    const Cost cost = cost_of(8, [](Rank& rank, Window& window) {
        window.lock_all(false);
        for (int target = 0; target < rank.size(); ++target)
            for (int repeat = 0; repeat < 100; ++repeat) add(window, target, 0, one);
        window.flush_all(Completion::remote);
        window.unlock_all();
    });
    EXPECT_EQ(cost.hops, Counts(8, 2));
    EXPECT_EQ(cost.frames, Counts(8, 2 * 7));
    EXPECT_EQ(cost.first_word, Counts(8, 800));
}

TEST(Trips, ALocalFlushOfPutsWaitsForNothing) {
    const Cost cost = cost_of(2, [](Rank& rank, Window& window) {
        window.lock_all(false);
        const Tick hops = rank.hops_of([&] {
            put(window, 1 - rank.rank(), 0, &one);
            window.flush_all(Completion::local);
        });
        EXPECT_EQ(hops, 0);
        window.unlock_all();
    });
    EXPECT_EQ(cost.first_word, (Counts{1, 1}));
}

void add_to_next_and_fence(Rank& rank, Window& window) {
    add(window, (rank.rank() + 1) % rank.size(), 0, one);
    window.fence(false);
}

TEST(Trips, AFenceOfTwoRanksIsOneFrameEachWay) {
    const Cost cost = cost_of(2, [](Rank& rank, Window& window) {
        window.fence(true);
        add_to_next_and_fence(rank, window);
    });
    EXPECT_EQ(cost.hops, (Counts{1 + 1, 1 + 1}));
    EXPECT_EQ(cost.frames, (Counts{1 + 1, 1 + 1}));
    EXPECT_EQ(cost.first_word, (Counts{1, 1}));
}

TEST(Trips, AFenceOfMoreRanksTakesTheHopsOfItsBarrierAndOneFrameForEachTarget) {
    constexpr int ranks = 16;
    constexpr int rounds = 4;
    for (int distance = 1; distance < ranks; ++distance) {
        const Cost cost = cost_of(ranks, [&](Rank& rank, Window& window) {
            window.fence(true);
            add(window, (rank.rank() + distance) % ranks, 0, one);
            window.fence(false);
        });
        EXPECT_EQ(cost.hops, Counts(ranks, 2 * rounds));
        EXPECT_EQ(cost.frames, Counts(ranks, 2 * rounds + (distance == 1 ? 0 : 1)));
        EXPECT_EQ(cost.first_word, Counts(ranks, 1));
    }
}

TEST(Trips, PostIsOneFrameAndCompleteCarriesTheOperations) {
    const Cost cost = cost_of(4, [](Rank& rank, Window& window) {
        const std::array next{(rank.rank() + 1) % 4};
        const std::array previous{(rank.rank() + 3) % 4};
        window.post(previous, true);
        window.start(next, true);
        add(window, next[0], 0, one);
        window.complete();
        window.wait();
    });
    EXPECT_EQ(cost.hops, Counts(4, 2));
    EXPECT_EQ(cost.frames, Counts(4, 2));
    EXPECT_EQ(cost.first_word, Counts(4, 1));
}

}  // namespace
}  // namespace sidewire::simulated
