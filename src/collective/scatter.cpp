// A scatter goes down a tree of nodes, and straight to the ranks within each. Long blocks go in slices.
// The root alone decides the blocks' size, so a rank whose buffer is too short disturbs no other.

#include <algorithm>
#include <bit>

#include "collective/pull.hpp"

namespace sidewire {
namespace {

// The tree of nodes, numbered from the root's. Each node has an agent: the root, or else its leader.
class Route {
public:
    explicit Route(const Schedule& schedule)
        : node_map(schedule.state.scatter_node_map ? *schedule.state.scatter_node_map
                                                   : schedule.state.node_map),
          root_(schedule.work.call.root),
          first_(node_map.node_of(root_)),
          direct_(schedule.state.scatter == ScatterAlgorithm::direct),
          here(wrap(node_map.node_of(node_map.rank()) + node_map.nodes() - first_)) {}

    int rank_on(int node, int index) const { return node_map.rank_on(wrap(first_ + node), index); }
    int ranks_here() const { return static_cast<int>(node_map.neighbours().size()); }
    int agent(int node) const { return node == 0 ? root_ : rank_on(node, 0); }
    int parent(int node) const { return direct_ ? 0 : node & (node - 1); }
    // A node's subtree is itself and those that follow it, up to this one.
    int end(int node) const {
        return node == 0 ? node_map.nodes() : std::min(node + (direct_ ? 1 : node & -node), node_map.nodes());
    }
    // The child whose subtree ends where another starts.
    int child_before(int end) const {
        return direct_ ? end - 1 : here + static_cast<int>(std::bit_floor<unsigned>(end - here - 1));
    }
    int ranks_between(int node, int end) const { return node_map.ranks_on(wrap(first_ + node), end - node); }

    const NodeMap& node_map;

private:
    int wrap(int node) const { return node < node_map.nodes() ? node : node - node_map.nodes(); }

    int root_;
    int first_;
    bool direct_;

public:
    const int here;
};

// Up to here, what counts is how soon the last rank has its block; beyond, that no rank is ever idle.
constexpr Bytes short_block = Bytes{128} << 10;

// A slice of every block must fit a node's post, and a subtree's must not take an agent much memory.
Bytes slice_bytes(const NodeMap& node_map, Bytes block_bytes) {
    if (block_bytes <= Bytes{cache_line}) return block_bytes;
    Bytes most = Bytes{248} << 10;
    if (const int fullest = node_map.fullest_node(); fullest > 1)
        most = SharedSegments::longest_post(fullest) / ((fullest - 1) * (block_bytes <= short_block ? 2 : 1));
    if (node_map.nodes() > 1) most = std::min(most, std::max<Bytes>((1 << 20) / node_map.size(), 1024));
    return most & -Bytes{cache_line};
}

// One slice of all the blocks, as one rank deals with it.
class Stage {
public:
    Stage(Schedule& schedule, Count index) : schedule_(schedule), work_(schedule.work), route_(schedule) {
        const Bytes length = slice_bytes(route_.node_map, work_.bytes);
        offset_ = index * length;
        bytes_ = std::min(length, work_.bytes - offset_);
        kept_ = std::clamp<Bytes>(work_.call.to.size() - offset_, 0, bytes_);
    }

    bool add_steps() {
        const int rank = route_.node_map.rank();
        if (rank != route_.agent(route_.here)) {
            read_from_agent();
        } else if (route_.here > 0 && subtree_ranks() == 1 && work_.call.to.size() >= work_.bytes) {
            schedule_.receive(parent(), {Data(work_.call.to)}, work_.bytes);
            schedule_.barrier();
            return false;
        } else {
            if (route_.here > 0) receive_subtree();
            if (route_.end(route_.here) > route_.here + 1) send_to_children();
            if (route_.ranks_here() > 1) post_to_neighbours();
            keep_own();
        }
        return !last();
    }

private:
    bool last() const { return offset_ + bytes_ == work_.bytes; }
    int parent() const { return route_.agent(route_.parent(route_.here)); }
    int subtree_ranks() const { return route_.ranks_between(route_.here, route_.end(route_.here)); }
    Data destination() const { return Data(work_.call.to) + offset_; }
    Data at_root(int rank) const { return Data(work_.blocks) + (rank * work_.bytes + offset_); }

    // A post has a slice for each rank of the node but the agent.
    Bytes post_bytes() const { return (route_.ranks_here() - 1) * bytes_; }
    int agent_index() const { return route_.node_map.index_on_node(route_.agent(route_.here)); }
    Bytes offset_in_post(int index) const { return (index < agent_index() ? index : index - 1) * bytes_; }

    void receive_subtree() {
        std::byte* held = schedule_.scratch(subtree_ranks() * bytes_);
        schedule_.receive(parent(), {held}, subtree_ranks() * bytes_);
        schedule_.barrier();
        held_ = held;
    }

    // The farthest first, as its subtree has the longest way to go.
    void send_to_children() {
        for (int end = route_.end(route_.here); end > route_.here + 1;) {
            const int child = route_.child_before(end);
            if (route_.here > 0) {
                schedule_.send(route_.agent(child), held_ + route_.ranks_between(route_.here, child) * bytes_,
                               route_.ranks_between(child, end) * bytes_);
            } else {
                for (int node = child; node < end; ++node)
                    for (int index = 0; index < route_.ranks_between(node, node + 1); ++index)
                        schedule_.send(route_.agent(child), at_root(route_.rank_on(node, index)), bytes_);
            }
            schedule_.barrier();
            end = child;
        }
    }

    void post_to_neighbours() {
        const std::span<const int> ranks = route_.node_map.neighbours();
        const SequenceNumber number = schedule_.state.segments.take_number();
        schedule_.release(number + 1);
        schedule_.open(number, post_bytes());
        for (int index = 0; index < std::ssize(ranks); ++index) {
            if (index == agent_index()) continue;
            const Data from = route_.here > 0 ? Data(held_ + index * bytes_) : at_root(ranks[index]);
            schedule_.fill(offset_in_post(index), from, bytes_);
        }
        schedule_.publish(number, post_bytes());
    }

    void keep_own() {
        if (route_.here > 0)
            schedule_.copy(destination(), held_, kept_);
        else if (work_.bytes > short_block)
            schedule_.copy(destination(), Data(work_.own_block) + offset_, kept_);
        else if (last())
            schedule_.copy(Data(work_.call.to), Data(work_.own_block),
                           std::min(work_.bytes, work_.call.to.size()));
    }

    void read_from_agent() {
        const SequenceNumber number = schedule_.state.segments.take_number();
        const Bytes offset = offset_in_post(schedule_.state.segments.rank());
        schedule_.read(schedule_.part_of_post(agent_index(), number, post_bytes(), offset, kept_),
                       {destination()});
        schedule_.release(number + 1);
    }

    Schedule& schedule_;
    const Schedule::Work& work_;
    Route route_;
    Bytes offset_;
    Bytes bytes_;
    Bytes kept_;                       // as much of this rank's slice as its buffer has room for
    const std::byte* held_ = nullptr;  // at an agent other than the root: the slices of its subtree
};

bool scatter_slice(Schedule& schedule, Count stage) {
    if (!schedule.work.pulled) return Stage(schedule, stage).add_steps();
    // The slices may be posted all the same, for a rank that could not pull.
    SharedSegments& segments = schedule.state.segments;
    const Bytes length = slice_bytes(schedule.state.node_map, schedule.work.bytes);
    segments.skip_numbers((schedule.work.bytes + length - 1) / length);
    schedule.release(segments.next_number());
    return false;
}

void plan_delivery(Schedule& schedule) {
    const Schedule::Work& work = schedule.work;
    if (const Bytes room = work.call.to.size(); room > 0 && room < work.bytes)
        schedule.fall_short({ErrorClass::truncate, text("the root scatters blocks of ", work.bytes,
                                                        " bytes, but this rank's buffer holds ", room)});
    if (is_worth_pulling(schedule.state, work.bytes)) schedule.then(pull_blocks);
    schedule.then(scatter_slice);
}

bool learn_size(Schedule& schedule, Count stage) {
    if (stage > 0) {
        plan_delivery(schedule);
        return false;
    }
    const Route route(schedule);
    const int agent = route.agent(route.here);
    if (agent == route.node_map.rank())
        schedule.learn_size(route.agent(route.parent(route.here)));
    else
        schedule.learn_size_on_node(route.node_map.index_on_node(agent));
    return true;
}

}  // namespace

void plan_scatter(Schedule& schedule) {
    Schedule::Work& work = schedule.work;
    const NodeMap& node_map = schedule.state.node_map;
    work.pulled = false;
    if (node_map.rank() != work.call.root) return schedule.then(learn_size);
    const Buffer& first = work.call.from;
    work.bytes = first.size();
    work.blocks = {first.base, first.layout, first.count * node_map.size()};
    work.own_block = {first.base + node_map.rank() * first.count * first.layout->extent(), first.layout,
                      first.count};
    plan_delivery(schedule);
}

}  // namespace sidewire
