#include "collective/communicator.hpp"

#include <cstring>

#include "collective/scheduler.hpp"

namespace sidewire {
namespace {

constexpr std::uint64_t gpu_trait = 1;
constexpr auto no_board = static_cast<std::uint64_t>(nowhere);
// Handing a call to the progress thread costs more than this, so a short one may wait so long for ranks that
// are close behind. Where they were not, the next few calls do not try.
constexpr std::chrono::microseconds patience_on_node{4};
constexpr std::chrono::microseconds patience_between_nodes{15};
constexpr Bytes longest_awaited = Bytes{128} << 10;
constexpr int calls_without_patience = 8;

std::uint64_t seal_of(const Introduction& introduction, std::size_t rank) {
    const std::array<std::uint64_t, 4> words{introduction.context, introduction.board, introduction.traits,
                                             rank};
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(words.data()), sizeof words}) | 1;
}

// The host may be writing at this moment. A torn copy fails its seal, and is taken again.
[[gnu::no_sanitize("thread")]] Introduction glimpse(const volatile Introduction& arriving) {
    const Introduction copy{arriving.context, arriving.board, arriving.traits, arriving.seal};
    std::atomic_thread_fence(std::memory_order_acquire);  // the sender had prepared its board
    return copy;
}

Roster roster_of(const Team& team) {
    if (!team.shares_memory()) return Roster::apart(team.size(), team.rank());
    std::vector<NodeId> nodes;
    nodes.reserve(team.size());
    for (int rank = 0; rank < team.size(); ++rank) nodes.push_back(team.process(rank).node);
    return {nodes, team.rank()};
}

}  // namespace

Communicator::Communicator(Scheduler& scheduler, std::shared_ptr<const Team> team, bool has_gpu)
    : scheduler_(scheduler),
      device_(scheduler.device()),
      team_(std::move(team)),
      introductions_(std::make_shared<std::vector<Introduction>>(team_->size())) {
    const Settings& settings = device_.settings();
    Party& party = schedule_.party;
    party.roster = roster_of(*team_);
    party.team = team_.get();
    party.allreduce = settings.allreduce.as<AllreduceAlgorithm>();
    party.scatter = settings.scatter.as<ScatterAlgorithm>();
    party.may_attach = settings.cma;
    if (party.scatter == ScatterAlgorithm::binomial)
        party.scatter_roster = Roster::apart(team_->size(), team_->rank());

    introduction_.context = scheduler.new_context();
    introduction_.traits =
        (has_gpu ? gpu_trait : 0) | settings.allreduce.index << 8 | settings.scatter.index << 16;
    if (const int ranks = std::ssize(party.roster.neighbours()); ranks > 1) {
        Arena& arena = device_.arena();
        board_ = arena.allocate(Boards::bytes_for(ranks), page, Arena::Need::essential);
        introduction_.board = board_ ? arena.place_of(board_.get()) : no_board;
        if (board_) Boards::prepare(board_.get(), ranks);
        if (board_ && party.roster.index_on_node(team_->rank()) == 0) lay_tree();
    }
    introduction_.seal = seal_of(introduction_, team_->rank());
    // What has been sent may need the network's attention after its call has returned.
    if (team_->has_remote()) device_.start_serving();
}

// Only a node's leader loads the topology, and only for a tree that needs more than one level.
void Communicator::lay_tree() {
    const std::span<const int> ranks = schedule_.party.roster.neighbours();
    std::vector<Location> locations(ranks.size());
    if (std::ssize(ranks) > Tree::radix)
        for (std::size_t index = 0; index < ranks.size(); ++index)
            locations[index] =
                Topology::of_this_node().locate(team_->peer(ranks[index]).neighbour->mailbox().cpus);
    std::ranges::copy(Tree::lay_over(locations),
                      reinterpret_cast<BoardHead*>(board_.get())->parents(std::ssize(ranks)).begin());
}

bool Communicator::open() {
    if (!introductions_) return true;
    while (seen_.size() < introductions_->size()) {
        const Introduction next = glimpse((*introductions_)[seen_.size()]);
        if (next.seal != seal_of(next, seen_.size())) return false;
        seen_.push_back(next);
    }
    introductions_.reset();
    const std::vector<Introduction> all = std::move(seen_);
    for (int rank = team_->size() - 1; rank >= 0; --rank) {
        if (all[rank].board == no_board)
            fail(ErrorClass::no_mem, "rank ", rank, " has no shared memory left");
        if ((all[rank].traits | gpu_trait) != (all[0].traits | gpu_trait))
            fail(ErrorClass::other, "ranks 0 and ", rank,
                 " differ in SIDEWIRE_ALLREDUCE or SIDEWIRE_SCATTER");
        if ((all[rank].traits & gpu_trait) != 0) gpu_rank_ = rank;
    }
    if (board_) open_boards(all);
    context_ = ContextId{all[0].context};
    Party& party = schedule_.party;
    if (party.roster.nodes() > 1 || party.scatter_roster) party.mail = &scheduler_.mail(context_);
    return true;
}

void Communicator::open_boards(std::span<const Introduction> all) {
    Party& party = schedule_.party;
    const int ranks = std::ssize(party.roster.neighbours());
    const int index = party.roster.index_on_node(team_->rank());
    std::vector<BoardHead*> boards;
    for (const int rank : party.roster.neighbours())
        boards.push_back(
            &team_->peer(rank).neighbour->arena().get<BoardHead>(static_cast<Place>(all[rank].board)));
    party.tree = Tree::of(index, boards[0]->parents(ranks));
    party.boards = Boards(std::move(boards), index);
}

Device::Guard Communicator::lock_for_mail() {
    return schedule_.party.mail != nullptr ? device_.lock() : Device::Guard();
}

// For the calling thread's use of the schedule.
template <class Body>
auto Communicator::guarded(Device::Guard& guard, Body body) try {
    return body();
} catch (const std::exception& error) {
    if (!guard) guard = device_.lock();
    give_up(error);
    throw;
}

std::optional<int> Communicator::settle() {
    if (idle()) return gpu_rank_;
    Device::Guard guard = device_.lock();
    guarded(guard, [&] { wait_until(device_, guard, {team_.get(), any_rank}, [&] { return !advance(); }); });
    if (failure_) throw Error(*failure_);
    return gpu_rank_;
}

void Communicator::run(const Call& call) {
    settle();
    Device::Guard guard = lock_for_mail();
    guarded(guard, [&] {
        schedule_.start(call);
        wait_until(device_, guard, vigil(), [&] { return schedule_.advance(); });
    });
    schedule_.raise_shortfall();
}

bool Communicator::try_at_once(const Call& call) {
    Device::Guard guard = lock_for_mail();
    if (guard) device_.note_attention();
    return guarded(guard, [&] {
        schedule_.start(call);
        return schedule_.advance() || await_briefly(guard.owns_lock());
    });
}

bool Communicator::await_briefly(bool polls) {
    if (schedule_.work.call.to.size() > longest_awaited || device_.oversubscribed()) return false;
    if (impatient_calls_ > 0) {
        --impatient_calls_;
        return false;
    }
    const int tries_between_clocks = polls ? 4 : 64;
    for (Clock::time_point end{};;) {
        for (int tries = 0; tries < tries_between_clocks; ++tries) {
            if (polls) device_.poll();
            if (schedule_.advance()) return true;
        }
        const auto now = Clock::now();
        if (end == Clock::time_point{}) end = now + (polls ? patience_between_nodes : patience_on_node);
        if (now > end) break;
    }
    impatient_calls_ = calls_without_patience;
    return false;
}

Request* Communicator::start(const Call& call) {
    const bool started = idle();
    if (started && try_at_once(call)) {
        schedule_.raise_shortfall();
        return nullptr;
    }
    device_.start_serving();
    auto request = std::make_unique<Request>();
    const Device::Guard guard = device_.lock();
    if (failure_) throw Error(*failure_);
    ++request->parts_missing;
    pending_.push_back({call, *call.from.layout, *call.to.layout, request.get(), started});
    idle_.store(false, std::memory_order_relaxed);
    if (pending_.size() == 1) scheduler_.keep_advancing(*this);
    return request.release();
}

// True while anything is left to do.
bool Communicator::advance() try {
    if (failure_) return false;
    bool all_done = open();
    while (all_done && !pending_.empty()) all_done = advance_oldest();
    if (!all_done) {
        // A request is waited for in the host, where no wait of ours would look for a loss.
        if (++unfinished_polls_ % 64 == 0) lookout_.check(device_, vigil(), Clock::now());
        return true;
    }
    lookout_ = {};
    idle_.store(true, std::memory_order_release);
    return false;
} catch (const std::exception& error) {
    give_up(error);
    return false;
}

bool Communicator::advance_oldest() {
    Pending& oldest = pending_.front();
    if (!std::exchange(oldest.started, true)) schedule_.start(oldest.call);
    const bool over = schedule_.advance();
    // With the last call over, the progress thread has nothing to stay for.
    if (schedule_.moved() && !(over && pending_.size() == 1)) device_.note_movement();
    if (over) retire_oldest(schedule_.take_shortfall());
    return over;
}

void Communicator::retire_oldest(std::optional<Error> error) {
    pending_.front().request->error = std::move(error);
    device_.finished().add_part(pending_.front().request);
    pending_.pop_front();
}

void Communicator::give_up(const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    failure_ = error != nullptr ? *error : Error(ErrorClass::no_mem, cause.what());
    idle_.store(false, std::memory_order_relaxed);
    if (schedule_.party.mail != nullptr) schedule_.party.mail->abandon();
    while (!pending_.empty()) retire_oldest(failure_);
}

}  // namespace sidewire
