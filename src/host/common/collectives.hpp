#pragma once

#include <mpi.h>

#include "collective/interface.hpp"
#include "device/interface.h"
#include "host/common/collectives_staging.hpp"

namespace sidewire {

// Allreduce, scatter and barrier on one of the host's intracommunicators. It costs nothing until a call is
// served. Destroying it neither waits nor calls the host.
class HostCollectives {
public:
    // Once all ranks have agreed to serve collectives.
    static void start(Scheduler& scheduler) { scheduler_ = &scheduler; }
    // Whether there is any use in making one of these. Equal on all ranks.
    static bool started() { return scheduler_ != nullptr; }

    explicit HostCollectives(MPI_Comm comm);
    // Collective. Does now what the first barrier or allreduce would, so that no call before it is the
    // host's.
    void open_early();

    // Each returns false, alike on all ranks, if the call is the host's, and throws if it fails. Bad
    // arguments are the host's too, which knows how to report them. With `pending` the call is nonblocking,
    // and leaves there a request for Device::publish, or null if it is complete.
    bool barrier();
    bool allreduce(const void* from, void* to, Count count, MPI_Datatype type, MPI_Op op, Request** pending);
    bool scatter(const HostBuffer& from, const HostBuffer& to, int root, Request** pending);

    // All further calls are the host's.
    void refuse(const char* why) { refusal_ = why; }

private:
    struct Staging;

    bool can_serve(bool blocking);
    bool open();
    HostTraffic run(const Call& call);
    void take_in_messages(HostTraffic traffic, bool exactly);
    void perform(const Call& call, Request** pending);
    void perform(const Call& call, Request** pending, std::shared_ptr<Staging> staging);
    bool decline(const char* why);

    static inline Scheduler* scheduler_ = nullptr;

    MPI_Comm comm_;
    int rank_ = 0;
    int size_ = 0;
    // Hosts match blocking and nonblocking calls apart, and programs rely on that, so each kind has its
    // sequence.
    Scheduler::Handle blocking_;
    Scheduler::Handle nonblocking_;
    std::uint64_t nonblocking_calls_ = 0;
    std::uint64_t nonblocking_calls_for_host_ = 0;  // so many of the first; equal on all ranks
    std::string refusal_;                           // why all further calls are the host's
    std::string blocking_refusal_;
    bool in_host_barrier_ = false;
    int barriers_for_host_ = 0;
};

// Gathers by an allreduce, which comes back to Sidewire, where that beats the host's allgather.
class TeamBootstrap final : public Bootstrap {
public:
    TeamBootstrap(MPI_Comm comm, const Team& team) : comm_(comm), team_(team) {}
    int rank() const override { return team_.rank(); }
    int size() const override { return team_.size(); }
    void allgather_bytes(ByteView mine, ByteSpan all) override;

private:
    MPI_Comm comm_;
    const Team& team_;
};

}  // namespace sidewire
