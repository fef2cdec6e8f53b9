// Random programs over a network that reorders, against a model that applies each operation in turn.

#include <numeric>

#include "datatype/builders.hpp"
#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

// Each rank's memory is cut into lanes. In an epoch a lane has one origin, which puts once, gets, or does
// accumulate-class operations, whose order is defined. The next epoch gives the lane to another.
constexpr std::array<Count, 7> lane_starts{0, 256, 512, 768, 1024, 5120, 80'000};
constexpr int epochs = 30;

enum class Sync { fence, post_and_start, lock_all, lock_each, kinds };

struct Step {
    int origin;
    int target;
    Verb verb;
    Op op;
    Count start;
    LayoutRef layout;
    Count count;
    std::vector<Word> sent, expected, fetched;
    Word compare;
};

struct Epoch {
    Sync sync;
    std::vector<Step> steps;
};

class Plan {
public:
    Plan(int ranks, std::uint64_t seed)
        : memory(ranks, std::vector<Word>(lane_starts.back())), random_(seed) {
        while (std::ssize(program) < epochs) {
            Epoch& epoch =
                program.emplace_back(Epoch{static_cast<Sync>(below(static_cast<int>(Sync::kinds))), {}});
            for (int target = 0; target < ranks; ++target)
                for (std::size_t lane = 0; lane + 1 < lane_starts.size(); ++lane)
                    if (below(2) == 0) use_lane(epoch, static_cast<int>(below(ranks)), target, lane);
        }
    }

    std::vector<Epoch> program;
    std::vector<std::vector<Word>> memory;  // as it must end

private:
    Count below(Count limit) { return static_cast<Count>(random_() % limit); }

    void use_lane(Epoch& epoch, int origin, int target, std::size_t lane) {
        const Count use = below(3);
        for (Count left = use == 0 ? 1 : 1 + below(lane < 4 ? 12 : 2); left > 0; --left) {
            const auto verb = static_cast<Verb>(use < 2 ? use : 2 + below(3));
            const Op op = verb == Verb::get                                                      ? Op::no_op
                          : verb == Verb::put || verb == Verb::compare_and_swap || below(3) == 0 ? Op::replace
                                                                                                 : Op::sum;
            Step& step = epoch.steps.emplace_back(Step{origin,
                                                       target,
                                                       verb,
                                                       op,
                                                       lane_starts[lane] + below(16),
                                                       Layout::of(Element::int64),
                                                       1,
                                                       {},
                                                       {},
                                                       {},
                                                       0});
            model(step, choose_shape(step, lane_starts[lane + 1] - step.start));
        }
    }

    // Returns the words that the shape touches. Short lanes meet the same few shapes again and again.
    std::vector<Count> choose_shape(Step& step, Count room) {
        if (step.verb == Verb::compare_and_swap) return {0};
        std::vector<Count> offsets;
        if (below(2) == 0) {
            step.count = 1 + below(room);
            for (Count index = 0; index < step.count; ++index) offsets.push_back(index);
            return offsets;
        }
        std::minstd_rand shape(1 + below(12));
        const bool regular = shape() % 2 == 0;
        const Count end = room < 256 ? 200 : room / 2;
        Sequence sequence;
        for (Count at = 0, length = 3; at + length < end; at += length + (regular ? 2 : 1 + shape() % 9)) {
            sequence.add(at * 8, length, Layout::of(Element::int64));
            for (Count index = 0; index < length; ++index) offsets.push_back(at + index);
        }
        step.layout = sequence.finish(end * 8);
        return offsets;
    }

    void model(Step& step, const std::vector<Count>& offsets) {
        for (const Count offset : offsets) {
            Word& word = memory[step.target][step.start + offset];
            const Word operand = below(1'000'000);
            if (fetches(step.verb)) step.expected.push_back(word);
            if (step.op != Op::no_op) step.sent.push_back(operand);
            if (step.verb == Verb::compare_and_swap) step.compare = word + below(2);
            if (step.verb == Verb::compare_and_swap && step.compare != word) continue;
            if (step.op != Op::no_op) word = step.op == Op::sum ? word + operand : operand;
        }
        step.fetched.resize(step.expected.size());
    }

    std::mt19937_64 random_;
};

void issue(Window& window, Step& step, Bytes base) {
    const auto side = [](std::vector<Word>& held) {
        return held.empty() ? Operation::nothing() : words(held.data(), std::ssize(held));
    };
    Operation operation{
        step.verb, step.op, side(step.sent), side(step.fetched), {nullptr, step.layout.get(), step.count}};
    if (step.verb == Verb::compare_and_swap) operation.compare = reinterpret_cast<std::byte*>(&step.compare);
    const Bytes disp = base + step.start * 8;
    switch (step.verb) {
        case Verb::put: window.access<Verb::put>(step.target, disp, operation); break;
        case Verb::get: window.access<Verb::get>(step.target, disp, operation); break;
        case Verb::accumulate: window.access<Verb::accumulate>(step.target, disp, operation); break;
        case Verb::get_accumulate: window.access<Verb::get_accumulate>(step.target, disp, operation); break;
        case Verb::compare_and_swap:
            window.access<Verb::compare_and_swap>(step.target, disp, operation);
            break;
    }
}

void run_epoch(Rank& rank, Window& window, Epoch& epoch, bool after_fence, const std::vector<Bytes>& bases) {
    std::vector<int> all(rank.size());
    std::iota(all.begin(), all.end(), 0);
    if (epoch.sync == Sync::fence && !after_fence) window.fence(true);
    if (epoch.sync == Sync::post_and_start) window.post(all, true), window.start(all, true);
    if (epoch.sync == Sync::lock_all) window.lock_all(true);
    for (const int target : all) {
        if (epoch.sync == Sync::lock_each) window.lock(target, LockMode::exclusive, true);
        for (Step& step : epoch.steps)
            if (step.origin == rank.rank() && step.target == target) issue(window, step, bases[target]);
        if (epoch.sync == Sync::lock_each) window.unlock(target);
    }
    if (epoch.sync == Sync::fence) window.fence(true);
    if (epoch.sync == Sync::post_and_start) window.complete(), window.wait();
    if (epoch.sync == Sync::lock_all) window.unlock_all();

    for (const Step& step : epoch.steps)
        ASSERT_TRUE(step.origin != rank.rank() || step.fetched == step.expected)
            << "origin " << step.origin << ", target " << step.target << ", word " << step.start;
    if (epoch.sync != Sync::fence) rank.barrier();
}

// Returns how many frames were overtaken.
std::int64_t check_program(const Conditions& conditions, Flavour flavour) {
    SCOPED_TRACE(text(conditions.ranks, " ranks, seed ", conditions.seed));
    Plan plan(conditions.ranks, conditions.seed);
    Simulation simulation(conditions);
    simulation.run([&](Rank& rank) {
        std::vector<Word> memory(lane_starts.back());
        const auto window = rank.open(memory, flavour);
        const auto bases =
            rank.allgather(flavour == Flavour::dynamic ? reinterpret_cast<Bytes>(memory.data()) : 0);
        bool after_fence = false;
        for (Epoch& epoch : plan.program) {
            run_epoch(rank, *window, epoch, after_fence, bases);
            after_fence = epoch.sync == Sync::fence;
        }
        EXPECT_TRUE(memory == plan.memory[rank.rank()]) << "at rank " << rank.rank();
        window->close();
    });
    EXPECT_EQ(simulation.fabric().copies > 0, conditions.rdma);
    return simulation.fabric().frames_overtaken;
}

// --gtest_random_seed, which is 0 unless given, moves on to other seeds.
void check_programs(Conditions conditions, std::initializer_list<int> sizes) {
    std::int64_t overtaken = 0;
    conditions.seed = 100 * GTEST_FLAG_GET(random_seed);
    for (const int ranks : sizes) {
        for (const Flavour flavour : {Flavour::create, Flavour::dynamic}) {
            conditions.ranks = ranks;
            ++conditions.seed;
            overtaken += check_program(conditions, flavour);
        }
    }
    EXPECT_GT(overtaken, 20);
}

TEST(RandomPrograms, MatchTheModelWhateverOrderFramesArriveIn) {
    check_programs({.longest_delay = 30}, {2, 2, 3, 5});
}

TEST(RandomPrograms, MatchTheModelWhileMapsAreEvicted) {
    counters_on = true;
    const std::uint64_t before = counted(Counter::map_evictions);
    check_programs({.longest_delay = 30, .map_cache = 2048}, {2, 3});
    counters_on = false;
    EXPECT_GT(counted(Counter::map_evictions) - before, 200);
}

TEST(RandomPrograms, MatchTheModelWithRdmaOvertakingFrames) {
    check_programs({.longest_delay = 30, .rdma = true}, {2, 2, 2, 4});
}

TEST(RandomPrograms, MatchTheModelWithNeighboursAndRemoteRanksMixed) {
    check_programs({.longest_delay = 8, .ranks_per_node = 2}, {3, 5});
}

TEST(RandomPrograms, MatchTheModelWhereFencesWaitForAnswers) {
    check_programs({.longest_delay = 30, .threads = true}, {3});
}

}  // namespace
}  // namespace sidewire::simulated
