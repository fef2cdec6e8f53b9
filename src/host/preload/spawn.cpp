// Spawned processes inherit Sidewire, and the two sides confirm that to each other. A variable tells the
// children that a parent is listening, so they speak first, and the parents send nothing to children that
// lack Sidewire.

#include "host/preload/spawn.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "host/common/errors.hpp"
#include "host/common/patience.hpp"
#include "host/common/runtime.hpp"
#include "host/common/startup.hpp"
#include "host/preload/entry.hpp"
#include "host/preload/loader/loader.h"
#include "host/preload/spawn_command.hpp"

namespace sidewire {
namespace {

constexpr const char* listener_variable = "_SIDEWIRE_PARENT_RANK";
// The offer is told from a first message of the program's by its tag and length.
constexpr int offer_tag = 0x5157;
using Offer = std::array<char, 87>;

// Intel MPI gives newcomers the numbers of processes that have disconnected, even if a group still has those.
int note_newcomers(int host_code, [[maybe_unused]] const MPI_Comm* inter) {
#ifndef OPEN_MPI
    if (host_code == MPI_SUCCESS && active() && *inter != MPI_COMM_NULL)
        return guarded(*inter, [&] {
            drop_process_sets_with(
                Group([&](MPI_Group* made) { check_host(PMPI_Comm_remote_group(*inter, made)); }));
        });
#endif
    return host_code;
}

// Collective over both sides, once each one's root knows the answer.
void unite(MPI_Comm side, int root, int confirmed, MPI_Comm inter, bool is_child) {
    check_host(PMPI_Bcast(&confirmed, 1, MPI_INT, root, side));
    if (confirmed == 0) return;
    MPI_Comm both = MPI_COMM_NULL;
    check_host(PMPI_Intercomm_merge(inter, is_child ? 1 : 0, &both));
    add_process_set(Group(both), agree(both, Purpose::collectives));
    check_host(PMPI_Comm_free(&both));
}

bool accept_offer(MPI_Comm children, Duration slack) {
    int size = 0;
    check_host(PMPI_Comm_remote_size(children, &size));
    MPI_Status status;
    int found = 0;
    for (Patience patience(size, slack); size > 0 && found == 0 && !patience.is_spent();)
        check_host(PMPI_Iprobe(0, MPI_ANY_TAG, children, &found, &status));
    Offer offer{};
    int bytes = 0;
    if (found != 0 && status.MPI_TAG == offer_tag) check_host(PMPI_Get_count(&status, MPI_BYTE, &bytes));
    if (bytes != sizeof offer) return false;
    check_host(PMPI_Recv(offer.data(), bytes, MPI_BYTE, 0, offer_tag, children, MPI_STATUS_IGNORE));
    check_host(PMPI_Send(offer.data(), bytes, MPI_BYTE, 0, offer_tag, children));
    return true;
}

void make_offer(MPI_Comm parents, int listener, Duration slack) {
    const Watchdog watchdog({HostBootstrap(MPI_COMM_WORLD).size(), slack},
                            "the parents of this job have given up waiting for its ranks");
    Offer offer{};
    check_host(PMPI_Sendrecv_replace(offer.data(), sizeof offer, MPI_BYTE, listener, offer_tag, listener,
                                     offer_tag, parents, MPI_STATUS_IGNORE));
}

std::vector<std::string> inheritance(int listener) {
    std::vector<std::string> variables = settings_in_environment();
    Dl_info loader{};
    dladdr(reinterpret_cast<void*>(sidewire_host_function), &loader);
    const char* preloads = std::getenv("LD_PRELOAD");
    const bool listed =
        preloads != nullptr && std::string_view(preloads).find(loader.dli_fname) != std::string_view::npos;
    variables.push_back(text("LD_PRELOAD=", listed ? preloads : loader.dli_fname));
    variables.push_back(text(listener_variable, '=', listener));
    return variables;
}

// The arguments that only the root gives.
struct Commands {
    int count;
    char** programs;
    char*** arguments;
    const MPI_Info* infos;
};

// All commands inherit, or none: a job of which only some ranks have Sidewire may have to stop.
class Inheritors {
public:
    bool wrap(Commands& commands, std::span<const std::string> variables) {
        if (commands.count <= 0 || commands.programs == nullptr || commands.infos == nullptr) return false;
        for (int index = 0; index < commands.count; ++index) {
            char** arguments =
                commands.arguments != MPI_ARGVS_NULL ? commands.arguments[index] : MPI_ARGV_NULL;
            auto command =
                SpawnCommand::wrap(commands.programs[index], arguments, commands.infos[index], variables);
            if (!command) return false;
            programs_.push_back(command->program());
            arguments_.push_back(command->arguments());
            infos_.push_back(command->info());
            wrapped_.push_back(std::move(command));
        }
        commands = {commands.count, programs_.data(), arguments_.data(), infos_.data()};
        return true;
    }

private:
    std::vector<std::unique_ptr<SpawnCommand>> wrapped_;
    std::vector<char*> programs_;
    std::vector<char**> arguments_;
    std::vector<MPI_Info> infos_;
};

template <class Hosts>
int spawn(Commands commands, int root, MPI_Comm comm, const MPI_Comm* children, Hosts hosts) {
    if (!active() || comm == MPI_COMM_NULL) return hosts(commands);
    Inheritors inheritors;
    bool all_have_it = false;
    bool listens = false;
    const int own_code = guarded(comm, [&] {
        const Group parents(comm);
        all_have_it = membership_of(parents).standing != Standing::hosts;
        if (parents.rank() != root || !all_have_it) return;
        listens = inheritors.wrap(commands, inheritance(root));
    });
    if (own_code != MPI_SUCCESS) return own_code;
    const auto start = Clock::now();
    const int code = note_newcomers(hosts(commands), children);
    if (code != MPI_SUCCESS || !all_have_it || *children == MPI_COMM_NULL) return code;
    const auto slack = std::chrono::duration_cast<Duration>(Clock::now() - start);
    return guarded(comm,
                   [&] { unite(comm, root, listens && accept_offer(*children, slack), *children, false); });
}

}  // namespace

void greet_parents(Duration slack) {
    MPI_Comm parents = MPI_COMM_NULL;
    check_host(PMPI_Comm_get_parent(&parents));
    if (parents == MPI_COMM_NULL) return;
    const char* listener = std::getenv(listener_variable);
    const bool offers = listener != nullptr && HostBootstrap(MPI_COMM_WORLD).rank() == 0;
    if (offers) make_offer(parents, static_cast<int>(parse_size(listener).value_or(0)), slack);
    unsetenv(listener_variable);
    unite(MPI_COMM_WORLD, 0, offers, parents, true);
}

SIDEWIRE_ENTRY(int, Comm_accept, const char* port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* inter) {
    return note_newcomers(host_Comm_accept(port, info, root, comm, inter), inter);
}

SIDEWIRE_ENTRY(int, Comm_connect, const char* port, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* inter) {
    return note_newcomers(host_Comm_connect(port, info, root, comm, inter), inter);
}

SIDEWIRE_ENTRY(int, Comm_join, int socket, MPI_Comm* inter) {
    return note_newcomers(host_Comm_join(socket, inter), inter);
}

SIDEWIRE_ENTRY(int, Comm_spawn, char* program, char** arguments, int most, MPI_Info info, int root,
               MPI_Comm comm, MPI_Comm* children, int* codes) {
    return spawn({1, &program, &arguments, &info}, root, comm, children, [&](const Commands& one) {
        return host_Comm_spawn(*one.programs, *one.arguments, most, *one.infos, root, comm, children, codes);
    });
}

SIDEWIRE_ENTRY(int, Comm_spawn_multiple, int count, char** programs, char*** arguments, const int* most,
               const MPI_Info* infos, int root, MPI_Comm comm, MPI_Comm* children, int* codes) {
    return spawn({count, programs, arguments, infos}, root, comm, children, [&](const Commands& all) {
        return host_Comm_spawn_multiple(count, all.programs, all.arguments, most, all.infos, root, comm,
                                        children, codes);
    });
}

}  // namespace sidewire
