#include "host/common/runtime.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/interface.hpp"
#include "datatype/interface.hpp"
#include "device/interface.h"
#include "host/common/comm_state.hpp"
#include "host/common/errors.hpp"

namespace sidewire {
namespace {

struct Process {
    Settings settings;
    Host host;
    int world_rank = -1;
    std::mutex mutex;  // for the device's start, and the hand-overs
    std::map<std::string, std::uint64_t> hand_overs;
};

Process& process() {
    static auto& process = *new Process;  // outlives the destructors that finalize MPI
    return process;
}

void report() {
    std::string lines;
    const auto add = [&](const auto&... words) {
        lines += text("sidewire[", process().world_rank, "]: ", words..., '\n');
    };
    for (std::size_t index = 0; index < counter_table.size(); ++index)
        if (const auto value = counted(static_cast<Counter>(index)))
            add(counter_table[index].name, ' ', value);
    for (const auto& [line, times] : process().hand_overs)
        add(line, " (", times, times == 1 ? " time)" : " times)");
    std::fputs(lines.c_str(), stderr);
}

}  // namespace

HostBootstrap::HostBootstrap(MPI_Comm comm) : comm_(comm) {
    check_host(PMPI_Comm_rank(comm, &rank_));
    check_host(PMPI_Comm_size(comm, &size_));
}

void HostBootstrap::allgather_bytes(ByteView mine, ByteSpan all) {
    const int bytes = static_cast<int>(mine.size());
    check_host(PMPI_Allgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm_));
}

bool Runtime::configure(Host host, const HostSetting& host_setting) {
    try {
        process().settings = read_settings(host_setting);
        process().host = std::move(host);
        select_vector_target(settings());
    } catch (const Error& error) {
        std::fprintf(stderr, "sidewire: %s\n", error.what());
        std::_Exit(EXIT_FAILURE);
    }
    if (!settings().gpu_buffers) overlook_gpu_runtimes();
    if (settings().stats) counters_on = true;
    return settings().mode() != DeviceMode::off;
}

const Settings& Runtime::settings() { return process().settings; }

void Runtime::allow_threads() {
    const std::lock_guard guard(process().mutex);
    if (std::exchange(process().host.threads, true)) return;
    if (Runtime* runtime = if_started()) runtime->device_.allow_threads();
}

void Runtime::set_world_rank(int rank) {
    if (std::exchange(process().world_rank, rank) == 0 || rank != 0) return;
    for (const std::string& name : unknown_variables())
        std::fprintf(stderr, "sidewire: %s is not a setting, and is ignored (see sidewire info)\n",
                     name.c_str());
}

Runtime::Runtime(const Settings& settings, const Host& host)
    : device_(settings, host, make_ucx_transport), engine_(device_) {}

Runtime& Runtime::start() {
    const std::lock_guard guard(process().mutex);
    // Never destroyed: a program may use memory from MPI_Alloc_mem until it exits.
    if (if_started() == nullptr)
        started_.store(new Runtime(process().settings, process().host), std::memory_order_release);
    return *if_started();
}

std::shared_ptr<const Team> Runtime::team_of(MPI_Comm comm) {
    CommState* state = state_of(comm);
    return state != nullptr ? state->team() : CommState(comm).team();
}

void Runtime::note_hand_over(const char* what, const std::string& why, bool say_so) {
    const std::string line = text(what, " left to the host: ", why);
    const std::lock_guard guard(process().mutex);
    if (++process().hand_overs[line] == 1 && say_so) std::fprintf(stderr, "sidewire: %s\n", line.c_str());
}

void Runtime::stop() {
    if (Runtime* runtime = started_.exchange(nullptr)) runtime->device_.stop();
    if (settings().stats) report();
}

}  // namespace sidewire
