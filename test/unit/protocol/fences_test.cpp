// A rank may leave a fence while another still waits for a third one's operations.

#include <algorithm>

#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

constexpr int steps = 40;

struct Way {
    int ranks_per_node;
    bool mapped;  // neighbours reach the memory by loads and stores
    bool rdma;
    Count words;
};

class AfterAFence : public testing::TestWithParam<Way> {};

// In each step one rank writes to a target, and after the fence all read from it through `reader`.
void read_what_another_wrote(const Conditions& conditions, const Way& way, bool through_another_window) {
    Simulation(conditions).run([&](Rank& rank) {
        const Count all = 2 * way.words;
        std::vector<Word> ordinary(all);
        const Arena::Block shared = rank.device().arena().block(all * Bytes{sizeof(Word)});
        const std::span memory(way.mapped ? reinterpret_cast<Word*>(shared.get()) : ordinary.data(), all);
        const auto window = rank.open(memory);
        const auto other = rank.open(memory);
        Window& reader = through_another_window ? *other : *window;
        other->lock_all(false);
        window->fence(true);

        std::vector<Word> seen(way.words);
        for (Word step = 1; step <= steps; ++step) {
            const int target = static_cast<int>(step / 2 % rank.size());
            const Bytes disp = step % 2 * way.words * Bytes{sizeof(Word)};
            if (rank.rank() == (target + 3) % rank.size()) put(*window, target, disp, &step);
            window->fence(true);
            EXPECT_EQ(seen[0], step - 1) << "at rank " << rank.rank();
            get(reader, target, disp, seen.data(), way.words);
            other->flush_all(Completion::remote);
        }
        window->fence(false);
        other->unlock_all();
        other->close();
        window->close();
    });
}

// Each style of fence.
std::vector<Conditions> jobs_for(const Way& way) {
    std::vector<Conditions> jobs;
    for (const bool threads : {false, true})
        for (const int ranks : {2, 6})
            jobs.push_back({ranks, 1, 40, way.ranks_per_node, way.rdma, 1 << 20, threads});
    return jobs;
}

TEST_P(AfterAFence, EveryRankSeesWhatWasWrittenBeforeIt) {
    for (const Conditions& job : jobs_for(GetParam())) read_what_another_wrote(job, GetParam(), false);
}

TEST_P(AfterAFence, SoDoesAnotherWindowOnTheSameMemory) {
    for (const Conditions& job : jobs_for(GetParam())) read_what_another_wrote(job, GetParam(), true);
}

// A value goes round the ranks, each of which gets it into its own window.
void hand_on_by_gets(const Conditions& conditions, const Way& way) {
    Simulation(conditions).run([&](Rank& rank) {
        const Count all = 2 * way.words;
        std::vector<Word> ordinary(all);
        const Arena::Block shared = rank.device().arena().block(all * Bytes{sizeof(Word)});
        const bool mapped = way.mapped && rank.rank() % 2 == 0;
        const std::span memory(mapped ? reinterpret_cast<Word*>(shared.get()) : ordinary.data(), all);
        const auto window = rank.open(memory);
        std::ranges::fill(memory.first(way.words), rank.rank());
        window->fence(true);
        for (int step = 1; step <= steps; ++step) {
            Word* into = &memory[step % 2 * way.words];
            get(*window, (rank.rank() + 1) % rank.size(), (step + 1) % 2 * way.words * 8, into, way.words);
            window->fence(true);
            EXPECT_EQ(std::count(into, into + way.words, (rank.rank() + step) % rank.size()), way.words);
        }
        window->close();
    });
}

TEST_P(AfterAFence, EveryRankSeesWhatAGetBroughtIntoAWindow) {
    for (const Conditions& job : jobs_for(GetParam())) hand_on_by_gets(job, GetParam());
}

INSTANTIATE_TEST_SUITE_P(Ways, AfterAFence,
                         testing::Values(Way{1, false, false, 1},
                                         Way{1, false, true, threshold::bulk_bytes / 8},
                                         Way{2, false, false, 1}, Way{2, true, false, 1},
                                         Way{2, false, false, 16384}, Way{6, false, false, 1}));

TEST(Notices, OfAllToAllReachTheirTargets) {
    constexpr Word one = 1;
    Simulation({.ranks = 21, .longest_delay = 20, .ranks_per_node = 2}).run([&](Rank& rank) {
        std::vector<Word> memory(2);
        const auto window = rank.open(memory);
        window->fence(true);
        for (int step = 0; step < 4; ++step) {
            for (int target = 0; target < rank.size(); ++target)
                add(*window, target, Bytes{8} * (step % 2), one);
            window->fence(true);
            EXPECT_EQ(std::exchange(memory[step % 2], 0), rank.size());
        }
        window->close();
    });
}

}  // namespace
}  // namespace sidewire::simulated
