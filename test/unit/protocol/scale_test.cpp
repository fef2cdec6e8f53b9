// What a rank costs in a large job. When every rank does the same to the ranks at the same distances, what
// rank 0 sends to rank d is what it would get from rank -d, so one Device and a mirror stand for them all.

#include <malloc.h>
#include <sys/prctl.h>

#include <bit>
#include <fstream>

#include "network/simulation.hpp"

namespace sidewire::simulated {
namespace {

constexpr Word one = 1;
constexpr int fences = 10;

struct Figures {
    std::int64_t frames_per_fence;
    std::int64_t endpoints;
    Bytes own_bytes;     // kept after the fences
    Bytes window_bytes;  // for each further window
    Bytes node_bytes;    // in shared memory
};

// A halo exchange on a ring.
void exchange_halos(Window& window) {
    const int ranks = window.team().size();
    const int rank = window.team().rank();
    for (int step = 0; step < fences; ++step) {
        add(window, (rank + 1) % ranks, 0, one);
        add(window, (rank + ranks - 1) % ranks, 0, one);
        window.fence(step + 1 < fences);
    }
}

// Every rank contributes what rank 0 does, but for its own process id and node.
class MirroredRanks final : public Bootstrap {
public:
    MirroredRanks(ProcessId self, int ranks) : self_(static_cast<std::uint64_t>(self)), ranks_(ranks) {}

    int rank() const override { return 0; }
    int size() const override { return ranks_; }
    void allgather_bytes(ByteView mine, ByteSpan all) override {
        const auto* id =
            static_cast<const std::byte*>(memmem(mine.data(), mine.size(), &self_, sizeof self_));
        for (int rank = 0; rank < ranks_; ++rank) {
            std::byte* part = all.data() + rank * mine.size();
            std::memcpy(part, mine.data(), mine.size());
            const std::array<std::uint64_t, 2> id_and_node{self_ + rank, static_cast<std::uint64_t>(rank)};
            if (id != nullptr) std::memcpy(part + (id - mine.data()), id_and_node.data(), sizeof id_and_node);
        }
    }
    ProcessId opposite(ProcessId id) const {
        return ProcessId{self_ + (ranks_ - (static_cast<std::uint64_t>(id) - self_)) % ranks_};
    }

private:
    std::uint64_t self_;
    int ranks_;
};

// The system's own count, such as "Anonymous:", so that nothing escapes it.
Bytes resident(const std::string& kind) {
    malloc_trim(0);
    std::ifstream counts("/proc/self/smaps_rollup");
    for (std::string word; counts >> word && word != kind;) continue;
    Bytes kibibytes = 0;
    EXPECT_TRUE(counts >> kibibytes);
    return kibibytes << 10;
}

Figures mirrored(int ranks) {
    Fabric fabric(1, 1);
    ProcessId self{};
    const auto plug_in = [&](Transport::Listener& listener) {
        return fabric.plug_in(listener, self, [&] { ++fabric.now; });
    };
    Device device(settings_for({}), {.polls_device = true}, plug_in, NodeId{0});
    Engine engine(device);
    self = device.self().id;
    MirroredRanks bootstrap(self, ranks);
    fabric.mirror = [&](ProcessId id) { return bootstrap.opposite(id); };

    Figures figures{};
    const Bytes own_before = resident("Anonymous:");
    const Bytes shared_before = resident("Pss_Shmem:");
    const auto team = form_team(device, bootstrap);
    Word word = 0;
    std::string declined;
    const auto open = [&] {
        return Window::create(engine, team, bootstrap, {Flavour::create, &word, sizeof word}, declined);
    };
    const auto window = open();

    window->fence(true);
    const std::int64_t before = fabric.frames_from[self];
    exchange_halos(*window);
    figures.frames_per_fence = (fabric.frames_from[self] - before) / fences;
    figures.endpoints = std::ssize(fabric.endpoints_of[self]);
    EXPECT_EQ(word, 2 * fences);
    figures.own_bytes = resident("Anonymous:") - own_before;
    figures.node_bytes = resident("Pss_Shmem:") - shared_before;

    const auto all_memory = [] { return resident("Anonymous:") + resident("Pss_Shmem:"); };
    const Bytes memory_before = all_memory();
    std::array<std::unique_ptr<Window>, 16> further;
    for (auto& each : further) (each = open())->fence(true), exchange_halos(*each);
    figures.window_bytes = (all_memory() - memory_before) / std::ssize(further);
    return figures;
}

TEST(Scale, TheMirrorSendsWhatAWholeJobDoes) {
    const Figures expected = mirrored(32);
    Simulation simulation({.ranks = 32, .longest_delay = 3});
    simulation.run([&](Rank& rank) {
        std::vector<Word> memory(1);
        const auto window = rank.open(memory);
        window->fence(true);
        rank.barrier();
        const std::int64_t opening = 5;
        exchange_halos(*window);
        rank.barrier();
        EXPECT_EQ(memory[0], 2 * fences);
        EXPECT_EQ((rank.frames_sent() - opening) / fences, expected.frames_per_fence);
        EXPECT_EQ(std::ssize(simulation.fabric().endpoints_of[rank.device().self().id]), expected.endpoints);
    });
}

TEST(Scale, AllThatARankSendsAndKeepsGrowsLogarithmically) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    mirrored(16);  // so that what a process makes once is there
    std::printf("%8s %14s %10s %10s %13s %11s\n", "ranks", "frames/fence", "endpoints", "own bytes",
                "window bytes", "node bytes");
    for (const int ranks : {16, 256, 4096, 65536}) {
        const Figures figures = mirrored(ranks);
        std::printf("%8d %14ld %10ld %10ld %13ld %11ld\n", ranks, figures.frames_per_fence, figures.endpoints,
                    figures.own_bytes, figures.window_bytes, figures.node_bytes);
        const int rounds = std::bit_width(ranks - 1U);
        EXPECT_EQ(figures.frames_per_fence, rounds + 1);
        EXPECT_LE(figures.endpoints, rounds + 1);
#ifndef __SANITIZE_ADDRESS__  // which keeps what is freed
        EXPECT_LE(figures.own_bytes, 3 * page * rounds);
        EXPECT_LE(figures.window_bytes, page * rounds);
        constexpr Bytes address = 200;
        EXPECT_LE(figures.node_bytes, 4 * page + (address + 20) * ranks);
#endif
    }
}

}  // namespace
}  // namespace sidewire::simulated
