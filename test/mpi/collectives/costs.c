// What collectives cost a job on one node, besides time.
#include <dirent.h>
#include <sched.h>

#include "support.h"

static bool has_progress_thread(void) {
    bool found = false;
    DIR* tasks = opendir("/proc/self/task");
    for (const struct dirent* task; (task = readdir(tasks));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE* file = fopen(path, "r");
        if (!file) continue;
        found |= fgets(name, sizeof name, file) && strcmp(name, "sidewire\n") == 0;
        fclose(file);
    }
    closedir(tasks);
    return found;
}

// MPICH's own wait never yields, and would take a time slice a turn if the ranks came to share a core.
static void finish(MPI_Request* request) {
    for (int done = 0; !done; sched_yield()) MPI_Test(request, &done, MPI_STATUS_IGNORE);
}

static MPI_Comm duplicate_world(void) {
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    finish(&request);
    return comm;
}

static void cycle(int count, bool nonblocking_too) {
    for (int i = 0; i < count; i++) {
        MPI_Comm comm = duplicate_world();
        MPI_Request request = MPI_REQUEST_NULL;
        int sums[100] = {1};
        if (nonblocking_too && i % 4 == 1)
            MPI_Barrier(comm);  // Until then, nonblocking calls are the host's.
        if (nonblocking_too && i % 2)
            MPI_Iallreduce(MPI_IN_PLACE, sums, LENGTH(sums), MPI_INT, MPI_SUM, comm, &request);
        else
            MPI_Allreduce(MPI_IN_PLACE, sums, LENGTH(sums), MPI_INT, MPI_SUM, comm);
        finish(&request);
        CHECK_EQUAL(sums[0], ranks);
        MPI_Comm_free(&comm);
    }
}

static void only_a_pending_call_starts_the_thread(void) {
    cycle(10, false);
    CHECK(!has_progress_thread(), "blocking calls started the progress thread");
    // Each rank in turn starts its call before the others can, so that the call stays pending.
    for (int first = 0; first < ranks; first++) {
        MPI_Request request;
        int sum = 1;
        if (rank != first) MPI_Barrier(MPI_COMM_WORLD);
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        if (rank == first) MPI_Barrier(MPI_COMM_WORLD);
        finish(&request);
    }
    while (!has_progress_thread()) sleep_microseconds(1000);
}

static void communicators_that_come_and_go_leak_nothing(void) {
    cycle(10000, true);  // Lets the pools, ours and the host's, reach their size.
    const int64_t memory = memory_held();
    const int descriptors = open_descriptors();
    cycle(10000, true);
    CHECK(memory_held() - memory < 256 * KIB, "%ld more bytes are held", memory_held() - memory);
    CHECK_EQUAL(open_descriptors(), descriptors);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(only_a_pending_call_starts_the_thread, ONCE, 2),
        CASE(communicators_that_come_and_go_leak_nothing, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
