// Jobs in which one rank starts differently from the others. The second argument is that rank.
#include <sys/resource.h>
#include <unistd.h>

#include "jobs.h"

static char** words;

static bool is_odd_one(void) {
    const char* own = getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
    CHECK(own && words[2], "no rank is known");
    return strcmp(own, words[2]) == 0;
}

// Whatever start-up sent would be taken by the wildcard, or spoil the sums.
static void run_job(bool served) {
    int got = -1;
    MPI_Request request;
    start_world();
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    check_collectives(MPI_COMM_WORLD);
    MPI_Send(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(got, (rank + ranks - 1) % ranks);
    check_window(MPI_COMM_WORLD, served);
    MPI_Finalize();
}

static void unaided(void) { run_job(false); }

static void lacking(void) {
    if (!is_odd_one()) return run_job(false);
    unsetenv("LD_PRELOAD");
    unsetenv("OMPI_MCA_osc");
    execl("/proc/self/exe", words[0], "unaided", NULL);
    fail_at(__FILE__, __LINE__, "cannot start again");
}

static void run_with(const char* setting, const char* value) {
    if (is_odd_one()) setenv(setting, value, 1);
    run_job(false);
}

static void off(void) { run_with("SIDEWIRE_DEVICE", "off"); }
static void other_settings(void) { run_with("SIDEWIRE_COLLECTIVES", "off"); }

// The test's list gives the host a transport that is not UCX.
static void without_ucx(void) { run_with("UCX_TLS", "none"); }

static void small_files(void) {
    const struct rlimit limit = {6 * MIB, 6 * MIB};
    if (is_odd_one()) setrlimit(RLIMIT_FSIZE, &limit);
    run_job(false);
}

static void late(void) {
    if (is_odd_one()) sleep_microseconds(1500000);
    run_job(true);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {
        SCENARIO(unaided),     SCENARIO(lacking),     SCENARIO(off), SCENARIO(other_settings),
        SCENARIO(without_ucx), SCENARIO(small_files), SCENARIO(late)};
    words = argv;
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, LENGTH(scenarios));
}
