#include "tools/hosts.hpp"

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/settings.hpp"
#include "host/preload/loader/environment.h"

namespace sidewire {
namespace {

namespace fs = std::filesystem;

constexpr std::array table{
    HostEntry{"auto", "", "whichever of those below the program loads", "libsidewire-auto.so"},
    HostEntry{"openmpi4", " ompi4 ", "Open MPI 4.1, as MCA components", "openmpi/mca_osc_sidewire.so"},
    HostEntry{"openmpi", " openmpi5 ompi5 ompi ", "Open MPI 4 and 5", "libsidewire-openmpi.so"},
    HostEntry{"mpich", " mpich4 mpich5 mvapich impi intel intelmpi ", "MPICH 4 and 5, MVAPICH, Intel MPI",
              "libsidewire-mpich.so"},
    HostEntry{"abi", " mpi_abi ", "libmpi_abi, the standard ABI of MPI-5", "libsidewire-abi.so"},
};
const HostEntry& automatic = table[0];
const HostEntry& components = table[1];

fs::path relocated(const fs::path& configured) {
    const fs::path from_command =
        configured.lexically_normal().lexically_relative(fs::path(SIDEWIRE_BINDIR).lexically_normal());
    return (own_path().parent_path() / from_command).lexically_normal();
}

}  // namespace

fs::path own_path() { return fs::read_symlink("/proc/self/exe"); }

fs::path library_folder() { return relocated(SIDEWIRE_LIBDIR); }
fs::path data_folder() { return relocated(SIDEWIRE_DATADIR); }

bool HostEntry::built() const { return exists(library_folder() / file); }

std::span<const HostEntry> host_table() { return table; }

const HostEntry& host_named(std::string_view typed) {
    const std::string name = normalised(typed);
    std::string names;
    for (const HostEntry& host : table) {
        if (host.name == name || host.other_names.find(" " + name + " ") != std::string_view::npos)
            return host;
        names += text(names.empty() ? "" : "|", host.name);
    }
    fail(ErrorClass::arg, "the host is \"", typed, "\", but must be one of ", names);
}

// The loader would choose the components too, but would then stand in the way of every call.
const HostEntry& host_of_launcher() {
    const bool open_mpi_4 = std::getenv("OMPI_MCA_orte_launch") != nullptr;
    return open_mpi_4 && components.built() ? components : automatic;
}

std::vector<const char*> enable(const HostEntry& host) {
    if (read_settings().mode() == DeviceMode::off) return {};
    const fs::path file = library_folder() / host.file;
    if (!host.built())
        fail(ErrorClass::other, "there is no ", file.string(), ": install Sidewire, configured with ",
             "--with-mpi=PREFIX for this MPI library");
    // Neither list has a way to quote its separators.
    if (file.string().find_first_of(&host == &components ? ":" : ": ") != std::string::npos)
        fail(ErrorClass::other, "cannot load ", file, ", since its path has a colon or a space");
    if (&host == &components) {
        sidewire_select_components(file.parent_path().c_str());
        return {SIDEWIRE_OSC_VARIABLE, SIDEWIRE_PATH_VARIABLE};
    }
    sidewire_add_to_list("LD_PRELOAD", ":", file.c_str());
    // The library has this as a default, but a program's own __asan_default_options would hide it.
    sidewire_add_to_list("ASAN_OPTIONS", ":", SIDEWIRE_ASAN_OPTION);
    return {"LD_PRELOAD", "ASAN_OPTIONS"};
}

}  // namespace sidewire
