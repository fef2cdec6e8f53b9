// Which phases make up an allreduce or a barrier. The choice rests only on what all ranks concerned know
// alike: the settings, the node map and the vector's size.

#include "base/dissemination.hpp"
#include "collective/reduce.hpp"

namespace sidewire {
namespace {

// From here on, moving less data is worth more rounds.
constexpr Bytes long_on_node = ExchangeSlot::capacity;
constexpr Bytes long_between_nodes = Bytes{32} << 10;

AllreduceAlgorithm choose_on_node(const CommunicatorState& state, Bytes bytes) {
    const bool divisible = bytes > 0;
    if (state.allreduce != AllreduceAlgorithm::automatic &&
        (divisible || state.allreduce != AllreduceAlgorithm::partitioned))
        return state.allreduce;
    const int ranks = state.segments.size();
    if (bytes > std::max<Bytes>(long_on_node, ranks * 256)) return AllreduceAlgorithm::partitioned;
    // A tree has fewer readers in all, and is enough where only the leader needs the result.
    const bool few = ranks <= Tree::radix && state.node_map.nodes() == 1;
    return few ? AllreduceAlgorithm::doubling : AllreduceAlgorithm::tree;
}

Schedule::Phase choose_between_nodes(const CommunicatorState& state, Bytes bytes) {
    // Between two nodes, halving moves no less data.
    const bool is_long =
        bytes > (state.node_map.nodes() == 2 ? CollectiveMessages::eager_bytes : long_between_nodes);
    const bool partitioned = state.allreduce == AllreduceAlgorithm::automatic
                                 ? is_long
                                 : state.allreduce == AllreduceAlgorithm::partitioned;
    return partitioned ? partition_between_nodes : double_between_nodes;
}

bool disseminate(Schedule& schedule, Count /*stage*/) {
    const NodeMap& node_map = schedule.state.node_map;
    const Dissemination pattern{node_map.node_of(node_map.rank()), node_map.nodes()};
    std::byte* signal = schedule.scratch(1);
    *signal = {};
    for (int round = 0; round < pattern.rounds(); ++round) {
        schedule.send(node_map.rank_on(pattern.to(round)), signal, 1);
        schedule.receive(node_map.rank_on(pattern.from(round)), {signal}, 1);
        schedule.barrier();
    }
    return false;
}

void plan_levels(Schedule& schedule) {
    const CommunicatorState& state = schedule.state;
    const Bytes bytes = schedule.work.bytes;
    const bool has_neighbours = state.segments.size() > 1;
    const bool several_nodes = state.node_map.nodes() > 1;
    const AllreduceAlgorithm on_node = choose_on_node(state, bytes);
    if (has_neighbours) {
        schedule.then(on_node == AllreduceAlgorithm::tree       ? fan_in
                      : on_node == AllreduceAlgorithm::doubling ? double_on_node
                                                                : partition_on_node);
    }
    if (several_nodes && state.segments.rank() == 0)
        schedule.then(bytes == 0 ? disseminate : choose_between_nodes(state, bytes));
    if (has_neighbours && (several_nodes || on_node == AllreduceAlgorithm::tree)) schedule.then(fan_out);
}

// Pairs such as MPI_DOUBLE_INT have padding, which the kernels do not expect.
bool pack_vector(Schedule& schedule, Count /*stage*/) {
    Schedule::Work& work = schedule.work;
    work.partial = work.result = schedule.scratch(work.bytes);
    schedule.copy(work.result, Data(work.call.from), work.bytes);
    return false;
}

bool unpack_vector(Schedule& schedule, Count /*stage*/) {
    schedule.copy(Data(schedule.work.call.to), schedule.work.result, schedule.work.bytes);
    return false;
}

}  // namespace

void plan_allreduce(Schedule& schedule) {
    Schedule::Work& work = schedule.work;
    work.bytes = work.call.to.size();
    work.partial = Data(work.call.from).address();
    work.result = Data(work.call.to).address();
    const bool padded = !work.call.to.layout->dense();
    if (padded) schedule.then(pack_vector);
    plan_levels(schedule);
    if (padded) schedule.then(unpack_vector);
}

void plan_barrier(Schedule& schedule) {
    Schedule::Work& work = schedule.work;
    work.bytes = 0;
    work.partial = work.result = nullptr;
    plan_levels(schedule);
}

}  // namespace sidewire
