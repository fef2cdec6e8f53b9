#include "collective/communicator.hpp"

#include "collective/scheduler.hpp"

namespace sidewire {
namespace {

constexpr std::uint64_t gpu_trait = 1;
constexpr auto no_segment = static_cast<std::uint64_t>(nowhere);
// Handing a call to the progress thread costs more than this, so a short one may wait so long for ranks that
// are close behind. Where they were not, the next few calls do not try.
constexpr std::chrono::microseconds patience_on_node{4};
constexpr std::chrono::microseconds patience_between_nodes{15};
constexpr Bytes longest_awaited = Bytes{128} << 10;
constexpr int calls_without_patience = 8;

// A root that has waited this long for room copies its blocks, and leaves them to the progress thread.
constexpr std::chrono::milliseconds patience_of_root{20};
constexpr std::chrono::microseconds patience_of_nonblocking_root{500};
constexpr Bytes longest_eager_block = Bytes{16} << 10;
constexpr Bytes most_left_behind = Bytes{64} << 20;

NodeMap node_map_of(const Team& team) {
    if (!team.shares_memory()) return NodeMap::apart(team.size(), team.rank());
    std::vector<NodeId> nodes;
    nodes.reserve(team.size());
    for (int rank = 0; rank < team.size(); ++rank) nodes.push_back(team.process(rank).node);
    return {nodes, team.rank()};
}

}  // namespace

Communicator::Communicator(Scheduler& scheduler, std::shared_ptr<const Team> team, bool has_gpu)
    : scheduler_(scheduler), device_(scheduler.device()), team_(std::move(team)) {
    const Settings& settings = device_.settings();
    CommunicatorState& state = schedule_.state;
    state.node_map = node_map_of(*team_);
    state.team = team_.get();
    state.allreduce = settings.allreduce.as<AllreduceAlgorithm>();
    state.scatter = settings.scatter.as<ScatterAlgorithm>();
    state.may_attach = settings.cma;
    if (state.scatter == ScatterAlgorithm::binomial)
        state.scatter_node_map = NodeMap::apart(team_->size(), team_->rank());

    introduction_.context = scheduler.new_context();
    introduction_.traits =
        (has_gpu ? gpu_trait : 0) | settings.allreduce.index << 8 | settings.scatter.index << 16;
    if (const int ranks = std::ssize(state.node_map.neighbours()); ranks > 1) make_segment(ranks);
    // What has been sent may need the network's attention after its call has returned.
    if (team_->has_remote()) device_.start_serving();
}

void Communicator::make_segment(int ranks) {
    if (scheduler_.has_roomy_segments_left()) {
        segment_size_ = SegmentSize::roomy;
        scheduler_.roomy_segments_.fetch_add(1, std::memory_order_relaxed);
    }
    Arena& arena = device_.arena();
    segment_ = arena.allocate(SharedSegments::bytes_for(ranks, segment_size_), alignof(SegmentHead),
                              Arena::Need::essential);
    introduction_.segment = segment_ ? arena.place_of(segment_.get()) : no_segment;
    if (!segment_) return;
    SharedSegments::prepare(segment_.get(), ranks, segment_size_);
    if (schedule_.state.node_map.index_on_node(team_->rank()) == 0) lay_tree();
}

// Only a node's leader loads the topology, and only for a tree that needs more than one level.
void Communicator::lay_tree() {
    const std::span<const int> ranks = schedule_.state.node_map.neighbours();
    std::vector<Location> locations(ranks.size());
    if (std::ssize(ranks) > Tree::radix)
        for (std::size_t index = 0; index < ranks.size(); ++index)
            locations[index] =
                Topology::of_this_node().locate(team_->peer(ranks[index]).neighbour->flags().cpus);
    std::ranges::copy(Tree::lay_over(locations),
                      reinterpret_cast<SegmentHead*>(segment_.get())->parents(std::ssize(ranks)).begin());
}

std::optional<int> Communicator::open(std::span<const Introduction> all) {
    const Device::Guard guard = device_.lock();
    std::optional<int> gpu_rank;
    for (int rank = team_->size() - 1; rank >= 0; --rank) {
        if (!all[rank].has_memory()) fail(ErrorClass::no_mem, "rank ", rank, " has no shared memory left");
        if ((all[rank].traits | gpu_trait) != (all[0].traits | gpu_trait))
            fail(ErrorClass::other, "ranks 0 and ", rank,
                 " differ in SIDEWIRE_ALLREDUCE or SIDEWIRE_SCATTER");
        if ((all[rank].traits & gpu_trait) != 0) gpu_rank = rank;
    }
    if (segment_) open_segments(all);
    context_ = ContextId{all[0].context};
    CommunicatorState& state = schedule_.state;
    if (state.node_map.nodes() > 1 || state.scatter_node_map) state.messages = &scheduler_.messages(context_);
    idle_.store(true, std::memory_order_release);
    return gpu_rank;
}

void Communicator::open_segments(std::span<const Introduction> all) {
    CommunicatorState& state = schedule_.state;
    const int ranks = std::ssize(state.node_map.neighbours());
    const int index = state.node_map.index_on_node(team_->rank());
    std::vector<SharedSegments::Member> members;
    for (const int rank : state.node_map.neighbours()) {
        ArenaView& arena = team_->peer(rank).neighbour->arena();
        members.push_back({&arena.get<SegmentHead>(static_cast<Place>(all[rank].segment)), &arena});
    }
    state.tree = Tree::of(index, members[0].head->parents(ranks));
    state.segments = SharedSegments(members, index, scheduler_.areas_);
}

Device::Guard Communicator::lock_for_messages() {
    return schedule_.state.messages != nullptr ? device_.lock() : Device::Guard();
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

void Communicator::wait_for_pending() {
    if (idle()) return;
    Device::Guard guard = device_.lock();
    guarded(guard, [&] { wait_until(device_, guard, {team_.get(), any_rank}, [&] { return !advance(); }); });
    if (failure_) throw Error(*failure_);
}

HostTraffic Communicator::own_traffic() {
    const std::uint64_t sends = host_sends();
    return {static_cast<std::uint8_t>(
                std::min<std::uint64_t>(sends - std::exchange(sends_seen_, sends), HostTraffic::many)),
            device_.serving()};
}

// Hosts send short blocks eagerly, so programs get away with a root that scatters before others can receive.
// False once this call would not have to wait for them.
bool Communicator::root_may_leave(const Call& call, std::chrono::microseconds patience) {
    if (call.kind != Collective::scatter || call.root != team_->rank() ||
        (call.to.size() > 0 && call.to.size() < call.from.size()))
        return false;
    SharedSegments& segments = schedule_.state.segments;
    const Bytes posted = call.from.size() * (segments.size() - 1);
    if (call.from.size() > longest_eager_block || posted > SharedSegments::longest_post(segments.size()) ||
        segments.size() == 1)
        return false;
    if (!idle()) return bytes_left_behind_ > 0 && bytes_left_behind_ < most_left_behind;
    bytes_left_behind_ = 0;
    if (segments.has_room(posted)) [[likely]]
        return false;
    const auto end = Clock::now() + patience;
    unsigned tries = 0;
    wait_until(device_, dependency(),
               [&] { return segments.has_room(posted) || (++tries % 64 == 0 && Clock::now() > end); });
    return !segments.has_room(posted);
}

void Communicator::leave_behind(const Call& call) {
    const Bytes block = call.from.size();
    const Layout& bytes = Layout::of(Element::byte);
    Pending copy{{call.kind, {}, call.root},
                 bytes,
                 bytes,
                 nullptr,
                 false,
                 {},
                 std::vector<std::byte>(block * team_->size())};
    Segment({call.from.base, call.from.layout, call.from.count * team_->size()})
        .pack(copy.blocks.data(), std::ssize(copy.blocks));
    Segment(call.to).unpack(copy.blocks.data() + block * call.root, call.to.size() > 0 ? block : 0);
    copy.call.from = {copy.blocks.data(), &bytes, block};
    bytes_left_behind_ += std::ssize(copy.blocks) + Bytes{sizeof copy};
    enqueue(std::move(copy));
    device_.host_progress().poll();
}

HostTraffic Communicator::run(const Call& call) {
    const bool scatters = call.kind == Collective::scatter;
    if (root_may_leave(call, patience_of_root)) {
        leave_behind(call);
        return {};
    }
    wait_for_pending();
    HostProgress& host = device_.host_progress();
    Device::Guard guard = lock_for_messages();
    guarded(guard, [&] {
        schedule_.start(call, scatters ? HostTraffic{} : own_traffic());
        const bool over = schedule_.advance();
        // Polling the host costs least here, while the first data is on its way.
        const bool held = guard.owns_lock();
        if (held) guard.unlock();
        host.poll();
        if (held) guard.lock();
        if (!over) wait_until(device_, guard, dependency(), [&] { return schedule_.advance(); });
    });
    schedule_.raise_shortfall();
    return schedule_.work.traffic;
}

bool Communicator::try_at_once(const Call& call) {
    Device::Guard guard = lock_for_messages();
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
    if (root_may_leave(call, patience_of_nonblocking_root)) {
        leave_behind(call);
        return nullptr;
    }
    const bool started = idle();
    if (started && try_at_once(call)) {
        // The wait for a complete request polls nothing, so a loop of such calls would starve the host.
        device_.host_progress().poll();
        schedule_.raise_shortfall();
        return nullptr;
    }
    auto request = std::make_unique<Request>();
    ++request->parts_missing;
    enqueue({call, *call.from.layout, *call.to.layout, request.get(), started, float_modes()});
    return request.release();
}

void Communicator::enqueue(Pending pending) {
    device_.start_serving();
    const Device::Guard guard = device_.lock();
    if (failure_) throw Error(*failure_);
    pending_.push_back(std::move(pending));
    idle_.store(false, std::memory_order_relaxed);
    if (pending_.size() == 1) scheduler_.keep_advancing(*this);
}

// True while anything is left to do.
bool Communicator::advance() try {
    if (failure_) return false;
    bool all_done = true;
    while (all_done && !pending_.empty()) all_done = advance_oldest();
    if (!all_done) {
        // A request is waited for in the host, where no wait of ours would look for a loss.
        if (++unfinished_polls_ % 64 == 0)
            device_.failure_detector().check(dependency(), probe_timer_, Clock::now());
        return true;
    }
    probe_timer_ = {};
    idle_.store(true, std::memory_order_release);
    return false;
} catch (const std::exception& error) {
    give_up(error);
    return false;
}

bool Communicator::advance_oldest() {
    Pending& oldest = pending_.front();
    BorrowedFloatModes modes;
    modes.use(oldest.modes);
    if (!std::exchange(oldest.started, true)) schedule_.start(oldest.call);
    const bool over = schedule_.advance();
    // With the last call over, the progress thread has nothing to stay for.
    if (schedule_.moved() && !(over && pending_.size() == 1)) device_.note_movement();
    if (over) retire_oldest(schedule_.take_shortfall());
    return over;
}

void Communicator::retire_oldest(std::optional<Error> error) {
    if (Request* request = pending_.front().request) {
        request->error = std::move(error);
        device_.finished().add_part(request);
    }
    pending_.pop_front();
}

void Communicator::give_up(const std::exception& cause) {
    const auto* error = dynamic_cast<const Error*>(&cause);
    failure_ = error != nullptr ? *error : Error(ErrorClass::no_mem, cause.what());
    idle_.store(false, std::memory_order_relaxed);
    if (schedule_.state.messages != nullptr) schedule_.state.messages->abandon();
    while (!pending_.empty()) retire_oldest(failure_);
}

}  // namespace sidewire
