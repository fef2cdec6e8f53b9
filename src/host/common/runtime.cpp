#include "host/common/runtime.hpp"

#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "device/counters.hpp"
#include "device/loaded_libraries.hpp"
#include "device/network/ucx_transport.hpp"
#include "host/common/datatypes.hpp"
#include "host/common/errors.hpp"

namespace sidewire {
namespace {

struct Configuration {
    Settings settings;
    Host host;
};

Configuration& configuration() {
    static auto& configuration = *new Configuration;  // outlives the destructors that finalize MPI
    return configuration;
}

using TeamHandle = std::shared_ptr<const Team>;

int drop_team(MPI_Comm /*comm*/, int /*key*/, void* team, void* /*state*/) {
    delete static_cast<TeamHandle*>(team);
    return MPI_SUCCESS;
}

struct Group {
    explicit Group(MPI_Comm comm) { check_host(PMPI_Comm_group(comm, &handle)); }
    ~Group() { PMPI_Group_free(&handle); }
    Group(const Group&) = delete;
    Group& operator=(const Group&) = delete;

    MPI_Group handle = MPI_GROUP_NULL;
};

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
        configuration() = {read_settings(host_setting), std::move(host)};
        select_vector_target(configuration().settings);
    } catch (const Error& error) {
        std::fprintf(stderr, "sidewire: %s\n", error.what());
        std::_Exit(EXIT_FAILURE);
    }
    if (!configuration().settings.gpu_buffers) overlook_gpu_runtimes();
    if (configuration().settings.stats) counters_on = true;
    return configuration().settings.mode() != DeviceMode::off;
}

const Settings& Runtime::settings() { return configuration().settings; }

Runtime::Runtime(const Settings& settings, const Host& host)
    : device_(settings, host, make_ucx_transport), engine_(device_) {}

Runtime& Runtime::get() {
    // Never destroyed: a program may use memory from MPI_Alloc_mem until it exits.
    static Runtime& runtime = *new Runtime(configuration().settings, configuration().host);
    started_.store(&runtime, std::memory_order_release);
    return runtime;
}

void Runtime::join_host() {
    check_host(PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank_));
    check_host(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, drop_team, &team_key_, nullptr));
    start_datatypes();
    if (world_rank_ != 0) return;
    for (const std::string& name : unknown_variables())
        std::fprintf(stderr, "sidewire: %s is not a setting, and is ignored (see sidewire info)\n",
                     name.c_str());
}

std::shared_ptr<const Team> Runtime::part_of_world(MPI_Comm comm) {
    const Group group(comm);
    const Group world(MPI_COMM_WORLD);
    int likeness = MPI_UNEQUAL;
    check_host(PMPI_Group_compare(group.handle, world.handle, &likeness));
    if (likeness == MPI_IDENT) return world_;

    const HostBootstrap own(comm);
    std::vector<int> ranks(own.size());
    std::vector<int> in_world(own.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    check_host(
        PMPI_Group_translate_ranks(group.handle, own.size(), ranks.data(), world.handle, in_world.data()));
    Progressions numbers;
    for (const int rank : in_world) {
        if (rank == MPI_UNDEFINED) return nullptr;
        numbers.push_back(world_->number_of(rank));
    }
    return std::make_shared<const Team>(device_, std::move(numbers), own.rank());
}

std::shared_ptr<const Team> Runtime::known_team(MPI_Comm comm) {
    std::call_once(joined_, [this] { join_host(); });
    TeamHandle* kept = nullptr;
    int found = 0;
    check_host(PMPI_Comm_get_attr(comm, team_key_, static_cast<void*>(&kept), &found));
    if (found != 0) return *kept;

    TeamHandle team = world_ ? part_of_world(comm) : nullptr;
    if (team) check_host(PMPI_Comm_set_attr(comm, team_key_, new TeamHandle(team)));
    return team;
}

std::shared_ptr<const Team> Runtime::team_of(MPI_Comm comm) {
    if (TeamHandle known = known_team(comm)) return known;
    HostBootstrap bootstrap(comm);
    TeamHandle team = form_team(device_, bootstrap);
    check_host(PMPI_Comm_set_attr(comm, team_key_, new TeamHandle(team)));
    return team;
}

void Runtime::note_hand_over(const char* what, const std::string& why, bool say_so) {
    const std::string line = text(what, " left to the host: ", why);
    const std::lock_guard guard(mutex_);
    if (++hand_overs_[line] == 1 && say_so) std::fprintf(stderr, "sidewire: %s\n", line.c_str());
}

void Runtime::report() {
    std::string lines;
    const auto add = [&](const auto&... words) {
        lines += text("sidewire[", world_rank_, "]: ", words..., '\n');
    };
    for (std::size_t index = 0; index < counter_table.size(); ++index)
        if (const auto value = counted(static_cast<Counter>(index)))
            add(counter_table[index].name, ' ', value);
    for (const auto& [line, times] : hand_overs_) add(line, " (", times, times == 1 ? " time)" : " times)");
    std::fputs(lines.c_str(), stderr);
}

void Runtime::stop() {
    Runtime* runtime = started_.exchange(nullptr);
    if (runtime == nullptr) return;
    runtime->device_.stop();
    if (runtime->device_.settings().stats) runtime->report();
}

}  // namespace sidewire
