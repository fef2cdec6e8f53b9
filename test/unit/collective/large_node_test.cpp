// A node of two sockets and 128 cores, whose ranks take steps in a random order within one thread.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "collective/schedule.hpp"
#include "device/memory/arena.hpp"

namespace sidewire {
namespace {

constexpr int cores = 128;

int round_robin(int rank) { return rank % 2 * 64 + rank / 2; }

// Each rank may run on `width` cores, from a multiple of that.
std::vector<int> parents_of(int ranks, int width) {
    static const Topology topology("pack:2 numa:2 l3:4 core:8 pu:1");
    std::vector<Location> locations;
    for (int rank = 0; rank < ranks; ++rank) {
        cpu_set_t cpus{};
        for (int core = 0; core < width; ++core) CPU_SET(round_robin(rank) / width * width + core, &cpus);
        locations.push_back(topology.locate(cpus));
    }
    return Tree::lay_over(locations);
}

int edges_between_parts(const std::vector<int>& parents, int cores_in_part) {
    int edges = 0;
    for (int rank = 1; rank < std::ssize(parents); ++rank)
        if (round_robin(rank) / cores_in_part != round_robin(parents[rank]) / cores_in_part) ++edges;
    return edges;
}

int height(const std::vector<int>& parents) {
    std::vector<int> depths(parents.size());
    for (int rank = 1; rank < std::ssize(parents); ++rank) {
        EXPECT_LT(parents[rank], rank);
        depths[rank] = depths.at(parents[rank]) + 1;
    }
    return std::ranges::max(depths);
}

TEST(Tree, OneEdgeLeavesEachCacheNumaDomainAndPackage) {
    const std::vector<int> parents = parents_of(cores, 1);
    EXPECT_EQ(parents[0], Tree::none);
    EXPECT_EQ(edges_between_parts(parents, 64), 1);
    EXPECT_EQ(edges_between_parts(parents, 32), 3);
    EXPECT_EQ(edges_between_parts(parents, 8), 15);
    EXPECT_EQ(height(parents), 4);
}

TEST(Tree, LooselyBoundRanksGetAShallowOneOfBoundedWidth) {
    EXPECT_EQ(edges_between_parts(parents_of(cores, 64), 64), 1);
    const std::vector<int> unbound = parents_of(cores, cores);
    EXPECT_EQ(height(unbound), 3);
    for (int rank = 0; rank < cores; ++rank)
        EXPECT_LE(std::ssize(Tree::of(rank, unbound).children), Tree::radix);
}

class SharedNode {
public:
    SharedNode(int ranks, AllreduceAlgorithm algorithm) : schedules_(ranks) {
        std::vector<SharedSegments::Member> segments;
        for (int rank = 0; rank < ranks; ++rank) {
            // With 13 ranks the sizes are mixed, and with 100 all are compact.
            const SegmentSize size =
                ranks == 100 || (ranks == 13 && rank % 2 == 0) ? SegmentSize::compact : SegmentSize::roomy;
            std::byte* memory =
                memory_.emplace_back(arena_.block(SharedSegments::bytes_for(ranks, size), page)).get();
            segments.push_back({&SharedSegments::prepare(memory, ranks, size), &arena_.view()});
        }
        const std::vector<int> parents = parents_of(ranks, 1);
        for (int rank = 0; rank < ranks; ++rank) {
            CommunicatorState& state = schedules_[rank].state;
            state.node_map = NodeMap(std::vector<NodeId>(ranks), rank);
            state.tree = Tree::of(rank, parents);
            state.segments = SharedSegments(segments, rank, pools_.emplace_back(arena_));
            state.allreduce = algorithm;
            state.scatter = ScatterAlgorithm::direct;
        }
    }

    // Every rank makes its calls at its own pace, so one may be many calls ahead of another.
    void run(int calls, const std::function<Call(int rank, int call)>& call_of) {
        const int ranks = std::ssize(schedules_);
        std::vector<int> done(ranks);
        for (int rank = 0; rank < ranks; ++rank) schedules_[rank].start(call_of(rank, 0));
        for (int finished = 0, fruitless = 0; finished < ranks; ++fruitless) {
            ASSERT_LT(fruitless, 1000 * ranks) << "no rank can go on";
            const int rank = static_cast<int>(random_() % ranks);
            while (done[rank] < calls && schedules_[rank].advance()) {
                if (++done[rank] < calls)
                    schedules_[rank].start(call_of(rank, done[rank]));
                else
                    ++finished;
            }
            if (schedules_[rank].moved()) fruitless = 0;
        }
    }

private:
    Arena arena_;
    std::vector<Arena::Block> memory_;
    std::deque<PostAreaPool> pools_;
    std::vector<Schedule> schedules_;
    std::mt19937 random_{1};
};

Buffer doubles(double* first, Count count) {
    return {reinterpret_cast<std::byte*>(first), &Layout::of(Element::float64), count};
}

class LargeNode : public testing::TestWithParam<std::tuple<int, AllreduceAlgorithm>> {};

TEST_P(LargeNode, AllreducesAndScattersFollowEachOtherWithoutBarriers) {
    const auto [ranks, algorithm] = GetParam();
    std::vector<Count> counts(80, 1);
    counts.insert(counts.end(), {7, 500, 1025, 70001, 3, 130});
    std::vector<Count> starts{0};
    std::partial_sum(counts.begin(), counts.end(), std::back_inserter(starts));
    // One root scatters more times in a row than a shared segment has cells.
    const auto is_scatter = [](int call) { return call % 4 == 1 || (call > 8 && call < 78); };
    std::vector<double> blocks(500 * ranks);
    std::iota(blocks.begin(), blocks.end(), 0);
    std::vector<std::vector<double>> values(ranks, std::vector<double>(starts.back()));
    for (int rank = 0; rank < ranks; ++rank) std::iota(values[rank].begin(), values[rank].end(), rank);

    SharedNode(ranks, algorithm).run(std::ssize(counts), [&, ranks = ranks](int rank, int call) {
        const Buffer own = doubles(&values[rank][starts[call]], counts[call]);
        if (!is_scatter(call)) return Call{Collective::allreduce, {Op::sum, Element::float64}, 0, own, own};
        return Call{Collective::scatter, {}, call / 80 * (ranks - 1), doubles(blocks.data(), own.count), own};
    });
    const int sum_of_ranks = ranks * (ranks - 1) / 2;
    for (int rank = 0; rank < ranks; ++rank) {
        std::vector<double> expected;
        for (int call = 0; call < std::ssize(counts); ++call)
            for (Count i = 0; i < counts[call]; ++i)
                expected.push_back(is_scatter(call) ? rank * counts[call] + i
                                                    : (starts[call] + i) * ranks + sum_of_ranks);
        ASSERT_TRUE(values[rank] == expected) << "rank " << rank;
    }
}

INSTANTIATE_TEST_SUITE_P(
    EachAlgorithm, LargeNode,
    testing::Combine(testing::Values(2, 13, 100, cores),
                     testing::Values(AllreduceAlgorithm::automatic, AllreduceAlgorithm::tree,
                                     AllreduceAlgorithm::doubling, AllreduceAlgorithm::partitioned)));

}  // namespace
}  // namespace sidewire
