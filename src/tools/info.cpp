// sidewire info

#include <iomanip>
#include <iostream>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "base/version.hpp"
#include "datatype/kernels.hpp"
#include "datatype/vector_setting.hpp"
#include "tools/commands.hpp"
#include "tools/hosts.hpp"
#include "tools/machine.hpp"

namespace sidewire {
namespace {

void row(std::string_view name, const std::string& value) {
    constexpr int name_width = 26;
    std::cout << "  " << std::left << std::setw(name_width) << name << value << '\n';
}

// A probe throws if the machine lacks something.
void probed_row(std::string_view name, std::string (*probe)(), const char* advice) {
    try {
        row(name, probe());
    } catch (const Error& error) {
        row(name, text("no: ", error.what()));
        row("", advice);
    }
}

void show_hosts() {
    std::cout << "\nHosts\n";
    for (const HostEntry& host : host_table())
        row(host.name, text(host.built() ? "built: " : "not built: ", host.serves));
}

void show_machine() {
    std::string targets;
    for (const std::string_view target : vector_targets()) targets += text(' ', target);
    std::cout << "\nThis machine\n";
    row("vector target", text(vector_target(), " (of", targets, ')'));
    row("topology", describe_topology());
    probed_row("memfd sharing", probe_memfd_sharing,
               "Windows need it: allow memfd_create and Unix sockets in the seccomp profile.");
    probed_row("cross-memory attach", probe_cross_memory_attach,
               "Long transfers to ordinary memory take two copies. For one, set kernel.yama.ptrace_scope=0, "
               "or give a container CAP_SYS_PTRACE.");
    probed_row(
        "UCX transports", probe_ucx,
        "Jobs on several nodes need UCX 1.13 or later: install it, and check UCX_TLS and UCX_NET_DEVICES.");
}

void show_settings(const Settings& settings) {
    std::cout << "\nSettings\n";
    for (const Setting& setting : setting_table()) {
        row(setting.variable(), text(setting.show(settings), " (accepts ", setting.accepts(), "; default ",
                                     setting.fallback, ')'));
        row("", setting.help);
    }
    for (const std::string& name : unknown_variables())
        std::cerr << "sidewire: " << name << " is not a setting, and is ignored\n";
}

}  // namespace

int info_command(Arguments arguments) {
    if (!arguments.empty()) fail(ErrorClass::arg, "info takes no arguments");
    const Settings settings = read_settings();
    select_vector_target(settings);
    std::cout << "Sidewire " << version() << ", with its libraries in " << library_folder().string() << '\n';
    show_hosts();
    show_machine();
    show_settings(settings);
    return EXIT_SUCCESS;
}

}  // namespace sidewire
