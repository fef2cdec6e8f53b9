#include "host/common/startup.hpp"

#include <cstdio>

#include "device/loaded_libraries.hpp"
#include "host/common/collectives.hpp"
#include "host/common/errors.hpp"
#include "host/common/runtime.hpp"

namespace sidewire {
namespace {

constexpr const char* subject = "collectives are";

}  // namespace

void start_job() noexcept {
    try {
        const bool wanted = Runtime::settings().collectives;
        const int rank = HostBootstrap(MPI_COMM_WORLD).rank();
        int most[] = {wanted ? 1 : 0, wanted ? 0 : 1, gpu_runtime_loaded() ? rank : -1};
        check_host(PMPI_Allreduce(MPI_IN_PLACE, most, std::size(most), MPI_INT, MPI_MAX, MPI_COMM_WORLD));
        const auto [some_on, some_off, gpu_rank] = most;
        if (some_on == 0) return;
        Runtime& runtime = Runtime::get();
        if (some_off != 0 || gpu_rank >= 0) {
            const std::string why =
                some_off != 0
                    ? "ranks differ in SIDEWIRE_COLLECTIVES"
                    : text("rank ", gpu_rank, " has a GPU runtime loaded, so its buffers may be GPU memory");
            return runtime.note_hand_over(subject, why, rank == 0);
        }
        auto scheduler = std::make_unique<Scheduler>(runtime.device());
        try {
            runtime.meet_world();
            HostCollectives::start(*scheduler.release());  // like the device, it lasts until the process ends
        } catch (const Error& error) {
            runtime.note_hand_over(subject, error.what(), rank == 0);
        }
    } catch (const std::exception& error) {
        // The other ranks cannot be told, and would wait for this one.
        std::fprintf(stderr, "sidewire: cannot start: %s\n", error.what());
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

}  // namespace sidewire
