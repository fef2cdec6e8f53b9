#include "network/simulation.hpp"

#include <algorithm>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace sidewire::simulated {
namespace {

constexpr std::size_t stack_bytes = 256 << 10;
// More polls than any wait makes before it sends what it has batched.
constexpr int rounds_until_idle = 140;
constexpr std::chrono::seconds patience{60};

struct Abandoned {};

std::function<void()> next_fiber;

// AddressSanitizer must know which stack an exception unwinds. Returns the one before.
stack_t announce_stack([[maybe_unused]] const stack_t& stack) {
    stack_t before{};
#ifdef __SANITIZE_ADDRESS__
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, stack.ss_sp, stack.ss_size);
    __sanitizer_finish_switch_fiber(fake_stack, const_cast<const void**>(&before.ss_sp), &before.ss_size);
#endif
    return before;
}

}  // namespace

Settings settings_for(const Conditions& conditions) {
    Settings settings;
    settings.map_cache = conditions.map_cache;
    settings.rdma.index = static_cast<int>(conditions.rdma ? RdmaUse::on : RdmaUse::automatic);
    return settings;
}

void put(Window& window, int target, Bytes disp, const Word* from, Count count) {
    window.access<Verb::put>(
        target, disp,
        {Verb::put, Op::replace, words(from, count), Operation::nothing(), words(nullptr, count)});
}

void get(Window& window, int target, Bytes disp, Word* to, Count count) {
    window.access<Verb::get>(
        target, disp, {Verb::get, Op::no_op, Operation::nothing(), words(to, count), words(nullptr, count)});
}

void add(Window& window, int target, Bytes disp, const Word& amount) {
    window.access<Verb::accumulate>(
        target, disp, {Verb::accumulate, Op::sum, words(&amount), Operation::nothing(), words(nullptr)});
}

Rank::Rank(Simulation& simulation, int rank)
    : simulation_(simulation),
      rank_(rank),
      device_(
          settings_for(simulation.conditions_),
          {simulation.conditions_.threads, [this] { yield(); }, true, false},
          [this](Transport::Listener& listener) {
              return simulation_.fabric_.plug_in(listener, device_.self().id, [this] { yield(); });
          },
          static_cast<NodeId>(rank / simulation.conditions_.ranks_per_node)),
      engine_(device_) {}

int Rank::size() const { return simulation_.conditions_.ranks; }

std::int64_t Rank::frames_sent() { return simulation_.fabric_.frames_from[device_.self().id]; }

void Rank::yield() {
    swapcontext(&context_, &simulation_.scheduler_);
    if (simulation_.abandoned_) throw Abandoned{};
}

void Rank::idle_until(const std::function<bool()>& done) {
    while (!done()) {
        device_.progress();
        if (device_.network_if_any() == nullptr) yield();
    }
    ++simulation_.fabric_.events;
}

void Rank::idle_for(Tick ticks) {
    const Tick end = simulation_.fabric_.now + ticks;
    idle_until([&] { return simulation_.fabric_.now >= end; });
}

void Rank::allgather_bytes(ByteView mine, ByteSpan all) {
    if (gatherings_ == simulation_.gatherings_.size())
        simulation_.gatherings_.push_back({{all.begin(), all.end()}});
    Simulation::Gathering& gathering = simulation_.gatherings_[gatherings_++];
    std::copy(mine.begin(), mine.end(), gathering.bytes.begin() + rank_ * mine.size());
    ++gathering.arrived;
    idle_until([&] { return gathering.arrived == size(); });
    std::copy(gathering.bytes.begin(), gathering.bytes.end(), all.begin());
}

std::unique_ptr<Window> Rank::open(std::span<Word> memory, Flavour flavour) {
    if (!team_) team_ = form_team(device_, *this);
    const auto bytes = static_cast<Bytes>(memory.size_bytes());
    const bool dynamic = flavour == Flavour::dynamic;
    std::string declined;
    auto window =
        Window::create(engine_, team_, *this,
                       dynamic ? WindowSpec{flavour} : WindowSpec{flavour, memory.data(), bytes}, declined);
    if (dynamic) window->attach(memory.data(), bytes);
    barrier();
    return window;
}

Tick Rank::hops_of(const std::function<void()>& step) {
    barrier();
    idle_for(4);
    const Tick start = simulation_.fabric_.now;
    step();
    const Tick hops = simulation_.fabric_.now - start;
    barrier();
    return hops;
}

Simulation::Simulation(const Conditions& conditions)
    : conditions_(conditions), fabric_(conditions.seed, conditions.longest_delay) {
    for (int rank = 0; rank < conditions.ranks; ++rank) ranks_.push_back(std::make_unique<Rank>(*this, rank));
}

void Simulation::run_rank(Rank& rank) {
    try {
        program_(rank);
        --programs_running_;
        rank.idle_until([&] { return programs_running_ == 0; });
    } catch (const std::exception& error) {
        ADD_FAILURE() << "rank " << rank.rank() << ": " << error.what();
        abandoned_ = true;
    } catch (const Abandoned&) {
        ADD_FAILURE() << "rank " << rank.rank() << " did not finish";
    }
    rank.finished_ = true;
}

void Simulation::start(Rank& rank) {
    rank.stack_ = std::make_unique_for_overwrite<char[]>(stack_bytes);
    getcontext(&rank.context_);
    rank.context_.uc_stack = {rank.stack_.get(), 0, stack_bytes};
    rank.context_.uc_link = &scheduler_;
    next_fiber = [this, &rank] { run_rank(rank); };
    makecontext(
        &rank.context_, [] { std::exchange(next_fiber, {})(); }, 0);
    resume(rank);
}

void Simulation::resume(Rank& rank) {
    const stack_t own = announce_stack({rank.stack_.get(), 0, stack_bytes});
    swapcontext(&scheduler_, &rank.context_);
    announce_stack(own);
}

void Simulation::run(const std::function<void(Rank&)>& program) {
    program_ = program;
    programs_running_ = conditions_.ranks;
    for (const auto& rank : ranks_) start(*rank);

    const auto deadline = Clock::now() + patience;
    int idle_rounds = 0;
    for (bool running = true; running;) {
        const std::int64_t events = fabric_.events;
        running = false;
        for (const auto& rank : ranks_) {
            if (!rank->finished_) resume(*rank);
            running |= !rank->finished_;
        }
        idle_rounds = fabric_.events == events ? idle_rounds + 1 : 0;
        if (conditions_.longest_delay > 1 || idle_rounds == rounds_until_idle) {
            ++fabric_.now;
            idle_rounds = 0;
        }
        abandoned_ |= Clock::now() > deadline;
    }
    EXPECT_EQ(fabric_.copies_into_unregistered_memory, 0);
}

}  // namespace sidewire::simulated
