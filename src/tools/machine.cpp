#include "tools/machine.hpp"

#include <hwloc.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <cstring>
#include <random>

#include "device/memory/arena.hpp"
#include "device/shm/control_socket.hpp"
#include "device/ucx/ucx_library.hpp"

namespace sidewire {
namespace {

// No call of UCP's returns a context's resources, and UCT's list ignores UCX_TLS. Nothing is decided from
// this text: it is only shown. A line reads "#  resource 0 : md 0 dev 0 flags -- tcp/eth0".
std::string resources_of(ucp_context_h context) {
    char* buffer = nullptr;
    std::size_t length = 0;
    FILE* stream = open_memstream(&buffer, &length);
    ucx().ucp_context_print_info(context, stream);
    std::fclose(stream);
    std::istringstream lines(std::unique_ptr<char, decltype(&std::free)>(buffer, std::free).get());
    std::string resources;
    for (std::string line; std::getline(lines, line);)
        if (line.find(" resource ") != std::string::npos) resources += line.substr(line.rfind(' '));
    return resources;
}

}  // namespace

std::string describe_topology() {
    hwloc_topology_t raw = nullptr;
    checked(hwloc_topology_init(&raw), "read the topology");
    const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> topology(raw,
                                                                                      hwloc_topology_destroy);
    checked(hwloc_topology_load(raw), "read the topology");
    const auto count = [&](hwloc_obj_type_t type) { return hwloc_get_nbobjs_by_type(raw, type); };
    return text("packages: ", count(HWLOC_OBJ_PACKAGE), ", NUMA nodes: ", count(HWLOC_OBJ_NUMANODE),
                ", cores: ", count(HWLOC_OBJ_CORE), ", hardware threads: ", count(HWLOC_OBJ_PU));
}

std::string probe_memfd_sharing() {
    Arena arena;
    const ProcessId self{std::random_device()()};
    ControlSocket control(self);
    control.send(self, ControlSocket::Kind::arena, nowhere, arena.view().file());
    const std::optional<ControlSocket::Message> message = control.receive();
    if (!message || !message->file)
        fail(ErrorClass::other, "a descriptor does not pass through a Unix socket");
    return "yes";
}

// A child reads its parent, since Yama allows the other way even where it refuses siblings such as ranks.
std::string probe_cross_memory_attach() {
    char byte = 0;
    const iovec place{&byte, sizeof byte};
    const pid_t child = checked(fork(), "start a process");
    if (child == 0) _exit(process_vm_readv(getppid(), &place, 1, &place, 1, 0) < 0 ? errno : 0);
    int status = 0;
    checked(waitpid(child, &status, 0), "wait for a process");
    if (WIFSIGNALED(status)) fail(ErrorClass::other, "process_vm_readv: ", strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        fail(ErrorClass::other, "process_vm_readv: ", std::strerror(WEXITSTATUS(status)));
    return "yes";
}

std::string probe_ucx() {
    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_AM;
    ucp_context_h raw = nullptr;
    const ucs_status_t status = ucx().ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, nullptr, &raw);
    if (status != UCS_OK) fail(ErrorClass::other, "UCX cannot start: ", ucx().ucs_status_string(status));
    const std::unique_ptr<ucp_context, void (*)(ucp_context_h)> context(raw, ucx().ucp_cleanup);
    return text("UCX ", ucx().ucp_get_version_string(), ':', resources_of(raw));
}

}  // namespace sidewire
