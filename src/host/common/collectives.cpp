#include "host/common/collectives.hpp"

#include <algorithm>

#include "base/interface.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"
#include "host/common/predefined.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

constexpr const char* subject = "collectives are";
constexpr const char* unopened_reason = "its communicator has had no barrier, allreduce or window yet";
constexpr const char* no_memory_reason = "a rank has no shared memory left";

// Beyond these, some messages may be with their senders still.
constexpr Count most_messages_before_barrier = 16;
constexpr int most_sends_on_node = 63;
constexpr int barriers_between_tries = 31;

std::string gpu_reason(int rank) {
    return text("rank ", rank, " has a GPU runtime loaded, so its buffers may be GPU memory");
}

// One buffer of a scatter.
struct Side {
    const HostBuffer& host;
    const Layout* layout = nullptr;
    bool empty = true;

    // False for bad arguments.
    bool look_up() {
        check_count(host.count);
        if (host.type == MPI_DATATYPE_NULL || host.base == MPI_IN_PLACE) return false;
        layout = find_layout(host.type);
        empty = host.count == 0 || (layout != nullptr ? layout->size() : size_of(host)) == 0;
        // MPI_BOTTOM is null, but only a derived datatype can start there.
        return empty || host.base != nullptr || layout == nullptr || !layout->predefined();
    }

    Buffer buffer(int blocks) const {
        Range range{};
        Count items = 0;
        if (__builtin_mul_overflow(host.count, blocks, &items) || !layout->reach(items, range))
            fail(ErrorClass::count, "a buffer of ", blocks, " times ", host.count, " items passes 64 bits");
        return buffer_of(host.base, host.count, *layout);
    }
};

// Open MPI lets a single element stand in for MPI_IN_PLACE.
bool may_alias([[maybe_unused]] Count count) {
#ifdef OPEN_MPI
    return count == 1;
#else
    return false;
#endif
}

}  // namespace

// Copies of the buffers that only the host can read or write.
struct HostCollectives::Staging {
    std::optional<StagedBuffer> from;
    std::optional<StagedBuffer> to;

    void store_result() {
        if (to) to->store();
    }
};

HostCollectives::HostCollectives(MPI_Comm comm) : comm_(comm) {
    check_host(PMPI_Comm_rank(comm, &rank_));
    check_host(PMPI_Comm_size(comm, &size_));
}

bool HostCollectives::decline(const char* why) {
    count(Counter::collectives_to_host);
    if (counting()) Runtime::get().note_hand_over("a collective is", why, false);
    return false;
}

// Only a blocking call may wait for the other ranks, so the first one opens both sequences. Ranks may differ
// in how many nonblocking calls they have given the host by then, and all go on doing so up to the greatest
// count.
bool HostCollectives::open() {
    struct Offer {
        Introduction blocking;
        Introduction nonblocking;
        std::uint64_t nonblocking_calls;
    };
    const auto team = Runtime::team_of(comm_);
    if (!team) return false;
    Scheduler::Handle blocking = scheduler_->make(team, gpu_runtime_loaded());
    Scheduler::Handle nonblocking = scheduler_->make(team, false);
    const std::vector<Offer> offers = HostBootstrap(comm_).allgather(
        Offer{blocking->introduction(), nonblocking->introduction(), nonblocking_calls_});
    std::vector<Introduction> all(offers.size());
    const auto select = [&](Introduction Offer::*sequence) {
        std::ranges::transform(offers, all.begin(), sequence);
        return std::ranges::all_of(all, &Introduction::has_memory);
    };
    if (!select(&Offer::blocking)) {
        refusal_ = no_memory_reason;
    } else if (const std::optional<int> gpu_rank = blocking->open(all)) {
        refusal_ = gpu_reason(*gpu_rank);
        Runtime::note_hand_over(subject, refusal_, rank_ == 0);
    } else if (select(&Offer::nonblocking)) {
        nonblocking->open(all);
        nonblocking_ = std::move(nonblocking);
        nonblocking_calls_for_host_ =
            std::ranges::max(offers, {}, &Offer::nonblocking_calls).nonblocking_calls;
    }
    blocking_ = std::move(blocking);
    return true;
}

void HostCollectives::open_early() try {
    if (size_ > 1 && !blocking_) open();
} catch (const Error&) {
    // The ranks' settings differ. The first blocking call tries again, and reports it.
    return;
}

bool HostCollectives::can_serve(bool blocking) {
    if (size_ == 1 || in_host_barrier_) return false;
    if (blocking && !blocking_ && refusal_.empty() && !open())
        return decline("its communicator has processes that may lack Sidewire");
    if (!blocking && (++nonblocking_calls_ <= nonblocking_calls_for_host_ || !blocking_))
        return decline(unopened_reason);
    if (!refusal_.empty()) return decline(refusal_.c_str());
    if (blocking && !blocking_refusal_.empty()) return decline(blocking_refusal_.c_str());
    if (!blocking && !nonblocking_) return decline(no_memory_reason);
    count(Counter::collectives);
    return true;
}

HostTraffic HostCollectives::run(const Call& call) try { return blocking_->run(call); } catch (const Error&) {
    if (blocking_->failed_on_all()) blocking_refusal_ = "the ranks' counts differed in an earlier call";
    throw;
}

// A host's own barrier follows the messages that were sent before it, and programs probe for those
// afterwards. A few lie in this rank's queues by now. Of more, some may be with their senders still, or on a
// network, and then only that barrier is sure to bring them.
void HostCollectives::take_in_messages(HostTraffic traffic, bool exactly) {
    if (traffic.sends == 0) return;
    const Count messages = Count{traffic.sends} * (size_ - 1);
    const bool remote = blocking_->team().has_remote();
    // Intel MPI's barrier brings no messages, and holds up those that are sent meanwhile.
    static const bool helps = host_library() != Library::intel_mpi;
    if (helps && ((exactly && (messages > most_messages_before_barrier || remote)) ||
                  (traffic.sends > most_sends_on_node && !remote))) {
        in_host_barrier_ = true;
        const int code = PMPI_Barrier(comm_);
        in_host_barrier_ = false;
        // Two barriers cost more than the host's alone, but a rank that is blocked in the host is slow to
        // serve others.
        if (exactly && traffic.serves == 0) barriers_for_host_ = barriers_between_tries;
        return check_host(code);
    }
    scheduler_->device().host_progress().take_in(messages);
}

void HostCollectives::perform(const Call& call, Request** pending) {
    if (pending == nullptr)
        take_in_messages(run(call), call.kind == Collective::barrier);
    else
        *pending = nonblocking_->start(call);
}

void HostCollectives::perform(const Call& call, Request** pending, std::shared_ptr<Staging> staging) {
    perform(call, pending);
    if (pending == nullptr || *pending == nullptr) return staging->store_result();
    (*pending)->epilogue = [staging = std::move(staging)](Request& request) {
        try {
            if (!request.error) staging->store_result();
        } catch (const std::exception&) {
            request.error = current_error();
        }
    };
}

bool HostCollectives::barrier() {
    if (barriers_for_host_ > 0) {
        --barriers_for_host_;
        return decline("the barriers before it had to wait for the host's messages");
    }
    if (!can_serve(true)) return false;
    perform({}, nullptr);
    return true;
}

// The standard has all ranks give the same count, datatype and operation.
bool HostCollectives::allreduce(const void* from, void* to, Count count, MPI_Datatype type, MPI_Op op,
                                Request** pending) {
    check_count(count);
    if (count == 0 || type == MPI_DATATYPE_NULL || to == MPI_IN_PLACE) return false;
    if (from == to && !may_alias(count)) return false;
    if (from == MPI_IN_PLACE) from = to;
    const Op* known = find_op(op);
    if (known == nullptr) return decline("its operation is user-defined");
    const Layout* layout = find_layout(type);
    if (layout == nullptr || !layout->predefined() || *known == Op::replace || *known == Op::no_op ||
        !is_standard(*known, layout->element()))
        return decline("there is no kernel for its operation and datatype");
    if (from == nullptr || to == nullptr || !can_serve(pending == nullptr)) return false;

    Call call{Collective::allreduce,
              {*known, layout->element()},
              0,
              buffer_of(from, count, *layout),
              buffer_of(to, count, *layout)};
    if (!gpu_runtime_loaded()) [[likely]] {
        perform(call, pending);
        return true;
    }
    auto staging = std::make_shared<Staging>();
    staging->from.emplace(HostBuffer{from, count, type}, 1).load();
    call.from = staging->from->first_block();
    call.to = staging->to.emplace(HostBuffer{to, count, type}, 1).first_block();
    perform(call, pending, std::move(staging));
    return true;
}

// The ranks' datatypes differ, so they must not decide who serves: one without a layout is staged.
bool HostCollectives::scatter(const HostBuffer& from, const HostBuffer& to, int root, Request** pending) {
    const bool sends = rank_ == root;
    const bool receives = !sends || to.base != MPI_IN_PLACE;
    Side source{from};
    Side destination{to};
    if (root < 0 || root >= size_ || (sends && !source.look_up()) || (receives && !destination.look_up()))
        return false;
    // Then no rank has any data. Open MPI does not even pass such a call on, so it must leave no trace.
    if (sends ? source.empty : destination.empty) return true;
    if (receives && destination.empty) fail(ErrorClass::truncate, "the root has no room for its own block");
    // Opening would make the root wait for all ranks, which the host's scatter need not.
    if (pending == nullptr && !blocking_ && size_ > 1) return decline(unopened_reason);
    if (!can_serve(pending == nullptr)) return false;

    Call call{Collective::scatter, {}, root};
    const bool on_cpu = !gpu_runtime_loaded();
    const bool stages_source = sends && !(on_cpu && source.layout != nullptr);
    const bool stages_destination = receives && !(on_cpu && destination.layout != nullptr);
    if (sends && !stages_source) call.from = source.buffer(size_);
    if (receives && !stages_destination) call.to = destination.buffer(1);
    if (!stages_source && !stages_destination) [[likely]] {
        perform(call, pending);
        return true;
    }
    auto staging = std::make_shared<Staging>();
    if (stages_source) {
        staging->from.emplace(from, size_).load();
        call.from = staging->from->first_block();
    }
    if (stages_destination) call.to = staging->to.emplace(to, 1).first_block();
    perform(call, pending, std::move(staging));
    return true;
}

void TeamBootstrap::allgather_bytes(ByteView mine, ByteSpan all) {
    if (!HostCollectives::started() || team_.has_remote() || std::ssize(all) > ExchangeSlot::capacity)
        return HostBootstrap(comm_).allgather_bytes(mine, all);
    std::ranges::fill(all, std::byte{});
    std::ranges::copy(mine, all.subspan(rank() * mine.size()).begin());
    check_host(
        PMPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(all.size()), MPI_BYTE, MPI_BOR, comm_));
}

}  // namespace sidewire
