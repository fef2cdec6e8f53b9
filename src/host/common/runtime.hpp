#pragma once

#include <mpi.h>

#include <map>
#include <memory>

#include "device/bootstrap.hpp"
#include "onesided/engine.hpp"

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
    // Starts the device on first use. Needs no more of the host than configure did.
    static Runtime& get();
    static Runtime* if_started() { return started_.load(std::memory_order_acquire); }
    // Prints the report, and ends all activity. Makes no call to the host.
    static void stop();

    Device& device() { return device_; }
    Engine& engine() { return engine_; }

    // Collective on first use for a communicator, which keeps the team from then on.
    std::shared_ptr<const Team> team_of(MPI_Comm comm);
    // Null, alike on all its ranks, where team_of would have to communicate.
    std::shared_ptr<const Team> known_team(MPI_Comm comm);
    // Collective, at the end of MPI_Init. From then on, every team within MPI_COMM_WORLD is known.
    void meet_world() { world_ = team_of(MPI_COMM_WORLD); }
    // Prints one line on why something was left to the host, the first time for each reason.
    void note_hand_over(const char* what, const std::string& why, bool say_so);

private:
    Runtime(const Settings& settings, const Host& host);
    void join_host();
    std::shared_ptr<const Team> part_of_world(MPI_Comm comm);
    void report();

    static inline std::atomic<Runtime*> started_{nullptr};  // publishes the runtime

    Device device_;
    Engine engine_;
    std::once_flag joined_;
    int team_key_ = MPI_KEYVAL_INVALID;
    int world_rank_ = 0;
    std::shared_ptr<const Team> world_;
    std::mutex mutex_;
    std::map<std::string, std::uint64_t> hand_overs_;
};

}  // namespace sidewire
