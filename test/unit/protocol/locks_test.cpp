// Remote locks under contention, and the loss of a rank that others wait for.

#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

constexpr Word one = 1;

// A writer raises both words of a target by a get and a put. A reader must never see them differ.
void write_pair(Window& window, int target) {
    Word value = 0;
    window.lock(target, LockMode::exclusive, true);
    get(window, target, 0, &value);
    window.flush(target, Completion::remote);
    ++value;
    put(window, target, 0, &value);
    window.flush(target, Completion::remote);
    put(window, target, 8, &value);
    window.unlock(target);
}

void read_pair(Window& window, int target) {
    std::array<Word, 2> pair{-1, -2};
    get(window, target, 0, pair.data());
    window.flush(target, Completion::remote);
    get(window, target, 8, &pair[1]);
    window.flush(target, Completion::remote);
    EXPECT_EQ(pair[0], pair[1]);
}

void contend(const Conditions& conditions) {
    SCOPED_TRACE(text("seed ", conditions.seed));
    constexpr int targets = 2;
    std::array<Word, targets> writes{};
    std::array<Word, targets> additions{};
    Simulation(conditions).run([&](Rank& rank) {
        std::vector<Word> memory(3);
        const auto window = rank.open(memory);
        std::minstd_rand random(conditions.seed * 100 + rank.rank());
        for (int turn = 0; turn < 40; ++turn) {
            const int target = static_cast<int>(random() % targets);
            const auto kind = random() % 4;
            if (kind == 0) {
                write_pair(*window, target);
                ++writes[target];
            } else if (kind == 1) {
                window->lock_all(true);
                read_pair(*window, target);
                read_pair(*window, 1 - target);
                window->unlock_all();
            } else {
                window->lock(target, kind == 2 ? LockMode::shared : LockMode::exclusive, true);
                add(*window, target, 16, one);
                ++additions[target];
                if (kind == 2) read_pair(*window, target);
                window->unlock(target);
            }
        }
        window->close();
        const int self = rank.rank();
        EXPECT_TRUE(self >= targets || memory == (std::vector{writes[self], writes[self], additions[self]}));
    });
}

TEST(RemoteLocks, ExcludeAndLoseNothingUnderContention) {
    for (std::uint64_t seed = 1; seed <= 4; ++seed) contend({.ranks = 5, .seed = seed, .longest_delay = 6});
}

TEST(RemoteLocks, ExcludeNeighboursAndRemoteRanksAlike) {
    contend({.ranks = 4, .longest_delay = 2, .ranks_per_node = 2});
}

TEST(RemoteLocks, AreHeldWhenTheCallReturns) {
    Simulation({.ranks = 3}).run([](Rank& rank) {
        std::vector<Word> memory(2);
        const auto window = rank.open(memory);
        if (rank.rank() == 1) {
            const Word late = 7;
            window->lock(0, LockMode::exclusive, true);
            rank.idle_for(10);
            put(*window, 0, 0, &late, 1);
            put(*window, 0, 8, &late, 1);
            window->unlock(0);
        } else if (rank.rank() == 2) {
            Word seen = -1;
            rank.idle_for(4);
            window->lock(0, LockMode::exclusive, true);
            add(*window, 0, 0, one);
            get(*window, 0, 8, &seen);
            window->unlock(0);
            EXPECT_EQ(seen, 7);
        }
        window->close();
        EXPECT_EQ(memory[0], rank.rank() == 0 ? 8 : 0);
    });
}

TEST(RemoteLocks, OverlappingLockAllEpochsDoNotStarveAWriter) {
    bool written = false;
    Simulation({.ranks = 5, .longest_delay = 4}).run([&](Rank& rank) {
        std::vector<Word> memory(2);
        const auto window = rank.open(memory);
        if (rank.rank() == 1) {
            rank.idle_for(50);
            write_pair(*window, 0);
            written = true;
        }
        for (int epoch = 0; rank.rank() > 1 && !written; ++epoch) {
            ASSERT_LT(epoch, 10);
            window->lock_all(true);
            read_pair(*window, 0);
            rank.idle_for(20 + 7 * rank.rank());
            window->unlock_all();
        }
        window->close();
    });
}

std::string complaint_of(const std::function<void()>& call) {
    try {
        call();
    } catch (const Error& error) {
        return error.what();
    }
    return "none";
}

TEST(Losses, ReachRanksThatNeverTalkToTheLostOne) {
    Simulation simulation({.ranks = 8, .longest_delay = 2});
    simulation.run([&](Rank& rank) {
        std::vector<Word> memory(1);
        const auto window = rank.open(memory);
        if (rank.rank() == 3) return simulation.fabric().unplug(rank.device().self().id);
        EXPECT_TRUE(complaint_of([&] { window->fence(true); }).starts_with("rank 3 is lost"));
    });
}

}  // namespace
}  // namespace sidewire::simulated
