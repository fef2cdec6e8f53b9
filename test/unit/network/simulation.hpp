#pragma once

// A job within one thread: each rank is a fiber with a Device of its own, and they share a Fabric.

#include <gtest/gtest.h>
#include <ucontext.h>

#include "network/fabric.hpp"
#include "onesided/window.hpp"

namespace sidewire::simulated {

using Word = std::int64_t;

struct Conditions {
    int ranks = 2;
    std::uint64_t seed = 1;
    // With 1, the clock ticks only when no rank can get further, so a tick is exactly one hop.
    Tick longest_delay = 1;
    int ranks_per_node = 1;
    bool rdma = false;
    Bytes map_cache = 1 << 20;
    bool threads = false;
};

Settings settings_for(const Conditions& conditions);

inline Buffer words(const Word* first, Count count = 1) {
    return {reinterpret_cast<std::byte*>(const_cast<Word*>(first)), &Layout::of(Element::int64), count};
}

// Operations on words of a window whose displacement unit is a byte. Each only starts its operation.
void put(Window& window, int target, Bytes disp, const Word* from, Count count = 1);
void get(Window& window, int target, Bytes disp, Word* to, Count count = 1);
void add(Window& window, int target, Bytes disp, const Word& amount);

class Simulation;

class Rank final : public Bootstrap {
public:
    Rank(Simulation& simulation, int rank);

    int rank() const override { return rank_; }
    int size() const override;
    // These take no time and no frames, so they hide no fault of ordering. The rank serves meanwhile.
    void allgather_bytes(ByteView mine, ByteSpan all) override;
    void barrier() { allgather(0); }

    void idle_for(Tick ticks);
    void idle_until(const std::function<bool()>& done);
    // Collective. A dynamic window gets the memory attached.
    std::unique_ptr<Window> open(std::span<Word> memory, Flavour flavour = Flavour::create);
    // Collective: how many hops pass on this rank from a common start to the end of its step.
    Tick hops_of(const std::function<void()>& step);

    Device& device() { return device_; }
    std::int64_t frames_sent();

private:
    friend class Simulation;

    void yield();

    Simulation& simulation_;
    int rank_;
    Device device_;
    Engine engine_;
    std::shared_ptr<const Team> team_;
    std::size_t gatherings_ = 0;
    ucontext_t context_{};
    std::unique_ptr<char[]> stack_;
    bool finished_ = false;
};

class Simulation {
public:
    explicit Simulation(const Conditions& conditions);

    // An exception from any rank, or a job that never ends, fails the test.
    void run(const std::function<void(Rank&)>& program);
    Fabric& fabric() { return fabric_; }

private:
    friend class Rank;
    struct Gathering {
        std::vector<std::byte> bytes;
        int arrived = 0;
    };

    void run_rank(Rank& rank);
    void start(Rank& rank);
    void resume(Rank& rank);

    Conditions conditions_;
    Fabric fabric_;
    std::vector<std::unique_ptr<Rank>> ranks_;
    std::deque<Gathering> gatherings_;
    std::function<void(Rank&)> program_;
    int programs_running_ = 0;
    bool abandoned_ = false;
    ucontext_t scheduler_{};
};

}  // namespace sidewire::simulated
