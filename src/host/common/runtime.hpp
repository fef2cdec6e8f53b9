#pragma once

#include <mpi.h>

#include <memory>

#include "device/interface.h"
#include "onesided/interface.hpp"

namespace sidewire {

// The host's communicator as a Bootstrap. Collectives of ours on it keep the program's own order,
// since they happen inside a collective call of the program.
class HostBootstrap final : public Bootstrap {
public:
    explicit HostBootstrap(MPI_Comm comm);
    int rank() const override { return rank_; }
    int size() const override { return size_; }
    void allgather_bytes(ByteView mine, ByteSpan all) override;

private:
    MPI_Comm comm_;
    int rank_ = 0;
    int size_ = 0;
};

// The process's one device, from its first use until the host finalizes.
class Runtime {
public:
    // Reads the settings, before any other call. A bad value ends the job. False if the device is off.
    static bool configure(Host host, const HostSetting& host_setting = {});
    static const Settings& settings();
    // For a session, or MPI_Init_thread, that asks for MPI_THREAD_MULTIPLE when others before it have not.
    static void allow_threads();
    // The rank by which this process goes in the report. Rank 0 warns of unknown settings.
    static void set_world_rank(int rank);
    // Starts the device on first use, or throws. Needs no more of the host than configure did.
    static Runtime& get() {
        Runtime* runtime = if_started();
        return runtime != nullptr ? *runtime : start();
    }
    static Runtime* if_started() { return started_.load(std::memory_order_acquire); }
    // Prints the report, and ends all activity. Makes no call to the host.
    static void stop();

    Device& device() { return device_; }
    Engine& engine() { return engine_; }

    // May be collective on first use for a communicator. Null, alike on all its ranks, if it is the host's.
    static std::shared_ptr<const Team> team_of(MPI_Comm comm);
    // Prints one line on why something was left to the host, the first time for each reason.
    static void note_hand_over(const char* what, const std::string& why, bool say_so);

    // MPI_COMM_SELF, or a stand-in while only sessions are open.
    static MPI_Comm self() { return self_.load(std::memory_order_relaxed); }
    static void set_self(MPI_Comm comm) { self_.store(comm, std::memory_order_relaxed); }
    // A copy of MPI_COMM_WORLD that the program never sees. Null on Open MPI, and with sessions alone.
    static MPI_Comm& private_world() { return private_world_; }

private:
    Runtime(const Settings& settings, const Host& host);
    static Runtime& start();

    static inline std::atomic<Runtime*> started_{nullptr};     // publishes the runtime
    static inline std::atomic<MPI_Comm> self_{MPI_COMM_SELF};  // orders nothing
    static inline MPI_Comm private_world_ = MPI_COMM_NULL;

    Device device_;
    Engine engine_;
};

}  // namespace sidewire
