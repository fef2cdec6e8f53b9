// Collectives between nodes, over a network whose frames overtake each other.

#include <algorithm>
#include <numeric>

#include "collective/scheduler.hpp"
#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

void with_communicator(const Conditions& conditions,
                       const std::function<void(Rank&, Communicator&)>& program) {
    Simulation(conditions).run([&](Rank& rank) {
        Scheduler scheduler(rank.device());
        const Scheduler::Handle communicator = scheduler.make(form_team(rank.device(), rank), false);
        communicator->open(rank.allgather(communicator->introduction()));
        program(rank, *communicator);
        rank.barrier();
    });
}

Call sum_of(std::vector<Word>& values) {
    const Buffer own = words(values.data(), std::ssize(values));
    return {Collective::allreduce, {Op::sum, Element::int64}, 0, own, own};
}

class Nodes : public testing::TestWithParam<std::pair<int, int>> {};

TEST_P(Nodes, AllreduceAndScatterAreRight) {
    const auto [ranks, per_node] = GetParam();
    with_communicator({ranks, 3, 5, per_node}, [](Rank& rank, Communicator& communicator) {
        const Word size = rank.size();
        for (const Count count : {1, 5000, 70001}) {
            std::vector<Word> values(count);
            std::iota(values.begin(), values.end(), rank.rank());
            communicator.run(sum_of(values));
            for (Count i = 0; i < count; ++i) ASSERT_EQ(values[i], i * size + size * (size - 1) / 2);

            const int root = static_cast<int>(count % size);
            std::vector<Word> blocks(rank.rank() == root ? count * size : 0);
            std::iota(blocks.begin(), blocks.end(), 0);
            communicator.run(
                {Collective::scatter, {}, root, words(blocks.data(), count), words(values.data(), count)});
            for (Count i = 0; i < count; ++i) ASSERT_EQ(values[i], rank.rank() * count + i);
        }
    });
}

INSTANTIATE_TEST_SUITE_P(RanksAndRanksPerNode, Nodes,
                         testing::Values(std::pair(2, 1), std::pair(13, 1), std::pair(7, 4),
                                         std::pair(17, 3)));

TEST(Leaders, AloneUseTheNetworkOnceARound) {
    with_communicator({16, 1, 1, 2}, [](Rank& rank, Communicator& communicator) {
        std::vector<Word> one(1);
        for (const Call& call : {Call{}, sum_of(one)}) {
            const auto before = rank.frames_sent();
            communicator.run(call);
            EXPECT_EQ(rank.frames_sent() - before, rank.rank() % 2 == 0 ? 3 : 0);
        }
    });
}

struct ExhaustedService final : Service {
    bool serve(Peer& /*from*/, ByteView /*request*/, ByteSpan /*reply*/) override { return false; }
    void answered(Peer& /*by*/, PacketNumber /*packet*/, bool /*accepted*/, ByteView /*reply*/) override {}
    void lost(Peer& /*peer*/) override { throw std::bad_alloc(); }
    bool advance() override { throw std::bad_alloc(); }
};

TEST(Progress, AnExceptionInAPollLosesThePeersAndTellsThem) {
    for (const int per_node : {1, 2})
        with_communicator({2, 1, 1, per_node}, [](Rank& rank, Communicator& communicator) {
            communicator.run({});
            rank.barrier();
            Device& device = rank.device();
            if (rank.rank() == 0) {
                ExhaustedService service;
                device.attach(ServiceId::rdma, &service);
                device.activate(ServiceId::rdma);
                EXPECT_FALSE(device.progress());
                device.attach(ServiceId::rdma, nullptr);
            }
            rank.idle_until([&] { return communicator.team().peer(1 - rank.rank()).lost.load(); });
        });
}

TEST(Streams, HoldBackARootThatIsFarAhead) {
    constexpr Count count = 8192;
    constexpr int calls = 100;
    int sent = 0;
    with_communicator({}, [&](Rank& rank, Communicator& communicator) {
        std::vector<Word> blocks(2 * count);
        std::vector<Word> own(count);
        if (rank.rank() == 1) {
            rank.idle_for(50);
            EXPECT_GT(sent, 0);
            EXPECT_LE(sent * count * Bytes{sizeof(Word)}, CollectiveMessages::window);
        }
        for (int call = 0; call < calls; ++call) {
            blocks[count] = call;
            communicator.run(
                {Collective::scatter, {}, 0, words(blocks.data(), count), words(own.data(), count)});
            if (rank.rank() == 0) ++sent;
            EXPECT_EQ(own[0], rank.rank() * call);
        }
    });
}

}  // namespace
}  // namespace sidewire::simulated
