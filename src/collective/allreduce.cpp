// Which phases make up an allreduce or a barrier. The choice rests only on what all ranks concerned know
// alike: the settings, the roster and the vector's size.

#include "collective/reduce.hpp"
#include "device/dissemination.hpp"

namespace sidewire {
namespace {

// From here on, moving less data is worth more rounds.
constexpr Bytes long_on_node = Tray::capacity;
constexpr Bytes long_between_nodes = Bytes{32} << 10;

AllreduceAlgorithm choose_on_node(const Party& party, Bytes bytes) {
    const bool divisible = bytes > 0;
    if (party.allreduce != AllreduceAlgorithm::automatic &&
        (divisible || party.allreduce != AllreduceAlgorithm::partitioned))
        return party.allreduce;
    const int ranks = party.boards.size();
    if (bytes > std::max<Bytes>(long_on_node, ranks * 256)) return AllreduceAlgorithm::partitioned;
    // A tree has fewer readers in all, and is enough where only the leader needs the result.
    const bool few = ranks <= Tree::radix && party.roster.nodes() == 1;
    return few ? AllreduceAlgorithm::doubling : AllreduceAlgorithm::tree;
}

Schedule::Phase choose_between_nodes(const Party& party, Bytes bytes) {
    // Between two nodes, halving moves no less data.
    const bool is_long = bytes > (party.roster.nodes() == 2 ? Mail::eager_bytes : long_between_nodes);
    const bool partitioned = party.allreduce == AllreduceAlgorithm::automatic
                                 ? is_long
                                 : party.allreduce == AllreduceAlgorithm::partitioned;
    return partitioned ? partition_between_nodes : double_between_nodes;
}

bool disseminate(Schedule& schedule, Count /*stage*/) {
    const Roster& roster = schedule.party.roster;
    const Dissemination pattern{roster.node_of(roster.rank()), roster.nodes()};
    std::byte* signal = schedule.scratch(1);
    *signal = {};
    for (int round = 0; round < pattern.rounds(); ++round) {
        schedule.send(roster.rank_on(pattern.to(round)), signal, 1);
        schedule.receive(roster.rank_on(pattern.from(round)), {signal}, 1);
        schedule.barrier();
    }
    return false;
}

void plan_levels(Schedule& schedule) {
    const Party& party = schedule.party;
    const Bytes bytes = schedule.work.bytes;
    const bool has_neighbours = party.boards.size() > 1;
    const bool several_nodes = party.roster.nodes() > 1;
    const AllreduceAlgorithm on_node = choose_on_node(party, bytes);
    if (has_neighbours) {
        schedule.then(on_node == AllreduceAlgorithm::tree       ? fan_in
                      : on_node == AllreduceAlgorithm::doubling ? double_on_node
                                                                : partition_on_node);
    }
    if (several_nodes && party.boards.rank() == 0)
        schedule.then(bytes == 0 ? disseminate : choose_between_nodes(party, bytes));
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
