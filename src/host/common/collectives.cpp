#include "host/common/collectives.hpp"

#include <algorithm>

#include "device/counters.hpp"
#include "device/loaded_libraries.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

constexpr const char* subject = "collectives are";
constexpr int introduction_bytes = sizeof(Introduction);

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

// What the host still has to do once a call is over in the device.
struct HostCollectives::Extras {
    std::optional<StagedBuffer> from;
    std::optional<StagedBuffer> to;
    std::shared_ptr<std::vector<Introduction>> introductions;
    Introduction own{};
    MPI_Request gathering = MPI_REQUEST_NULL;

    void conclude(bool succeeded) {
        // This may run inside the host's progress loop, where a wait could queue up behind itself.
        for (int done = 0; gathering != MPI_REQUEST_NULL;)
            check_host(PMPI_Test(&gathering, &done, MPI_STATUS_IGNORE));
        if (to && succeeded) to->store();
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

bool HostCollectives::join(bool blocking) {
    Runtime& runtime = Runtime::get();
    auto team = blocking ? runtime.team_of(comm_) : runtime.known_team(comm_);
    if (!team) return false;
    communicator_ = scheduler_->make(std::move(team), gpu_runtime_loaded());
    if (!blocking) return true;
    check_host(PMPI_Allgather(&communicator_->introduction(), introduction_bytes, MPI_BYTE,
                              communicator_->introductions()->data(), introduction_bytes, MPI_BYTE, comm_));
    introduced_ = true;
    return true;
}

// Only in a blocking call do all ranks know that they have heard from all.
bool HostCollectives::can_serve(bool blocking) {
    if (size_ == 1) return false;
    if (!refusal_.empty()) return decline(refusal_.c_str());
    if (!communicator_ && !join(blocking))
        return decline("its communicator spans several jobs, and has had no blocking call yet");
    const std::optional<int> gpu_rank = blocking ? communicator_->settle() : std::nullopt;
    if (gpu_rank) {
        refusal_ = gpu_reason(*gpu_rank);
        Runtime::get().note_hand_over(subject, refusal_, rank_ == 0);
        return decline(refusal_.c_str());
    }
    count(Counter::collectives);
    return true;
}

void HostCollectives::perform(const Call& call, Request** pending) {
    if (pending == nullptr)
        communicator_->run(call);
    else if (introduced_)
        *pending = communicator_->start(call);
    else
        perform(call, pending, std::make_shared<Extras>());
}

void HostCollectives::perform(const Call& call, Request** pending, std::shared_ptr<Extras> extras) {
    if (!std::exchange(introduced_, true)) {
        extras->introductions = communicator_->introductions();
        extras->own = communicator_->introduction();
        check_host(PMPI_Iallgather(&extras->own, introduction_bytes, MPI_BYTE, extras->introductions->data(),
                                   introduction_bytes, MPI_BYTE, comm_, &extras->gathering));
    }
    perform(call, pending);
    if (pending == nullptr || *pending == nullptr) return extras->conclude(true);
    (*pending)->epilogue = [extras = std::move(extras)](Request& request) {
        try {
            extras->conclude(!request.error);
        } catch (const std::exception&) {
            request.error = current_error();
        }
    };
}

bool HostCollectives::barrier() {
    if (!can_serve(true)) return false;
    communicator_->run({});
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
        !allows(*known, layout->element()))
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
    auto extras = std::make_shared<Extras>();
    extras->from.emplace(HostBuffer{from, count, type}, 1).load();
    call.from = extras->from->first_block();
    call.to = extras->to.emplace(HostBuffer{to, count, type}, 1).first_block();
    perform(call, pending, std::move(extras));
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
    auto extras = std::make_shared<Extras>();
    if (stages_source) {
        extras->from.emplace(from, size_).load();
        call.from = extras->from->first_block();
    }
    if (stages_destination) call.to = extras->to.emplace(to, 1).first_block();
    perform(call, pending, std::move(extras));
    return true;
}

void TeamBootstrap::allgather_bytes(ByteView mine, ByteSpan all) {
    if (!HostCollectives::started() || team_.has_remote() || std::ssize(all) > Tray::capacity)
        return HostBootstrap(comm_).allgather_bytes(mine, all);
    std::ranges::fill(all, std::byte{});
    std::ranges::copy(mine, all.subspan(rank() * mine.size()).begin());
    check_host(
        PMPI_Allreduce(MPI_IN_PLACE, all.data(), static_cast<int>(all.size()), MPI_BYTE, MPI_BOR, comm_));
}

}  // namespace sidewire
