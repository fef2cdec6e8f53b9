// MPI calls from exit handlers, and processes that end in other ways than by MPI_Finalize.
#include <sys/wait.h>
#include <unistd.h>

#include "jobs.h"

enum { BLOCKS = 400, FILLING = 0x5a };

static void exchange(void) {
    const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    MPI_Group origins = group_of(1, &previous), targets = group_of(1, &next);
    int* word;
    MPI_Win win;
    MPI_Win_allocate(64, sizeof *word, MPI_INFO_NULL, MPI_COMM_WORLD, &word, &win);
    check_served(win);
    MPI_Win_post(origins, 0, win);
    MPI_Win_start(targets, 0, win);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    CHECK_EQUAL(*word, previous);
    MPI_Win_free(&win);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
    check_collectives(MPI_COMM_WORLD);
}

static int bytes_of(int block) { return 16 + block / 16 * 16; }

// The blocks take the places of whatever destructors have freed.
static void finish_late(void) {
    static char* blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(allocate_zeroed(bytes_of(i), 1), FILLING, bytes_of(i));
    exchange();
    MPI_Finalize();
    for (int i = 0; i < BLOCKS; i++)
        for (int byte = 0; byte < bytes_of(i); byte++) CHECK_EQUAL(blocks[i][byte], FILLING);
}

// The handler is the first to be registered, and so runs after all destructors.
static void in_an_exit_handler(void) {
    atexit(finish_late);
    start_world();
    exchange();
}

static void after_a_child_has_exited(void) {
    int status;
    start_world();
    exchange();
    const pid_t child = fork();
    if (child == 0) exit(EXIT_SUCCESS);
    waitpid(child, &status, 0);
    CHECK_EQUAL(status, 0);
    exchange();
    MPI_Finalize();
}

// After this error, every further collective on the world would fail.
static void with_the_world_out_of_step(void) {
    int values[2] = {0};
    start_world();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_EQUAL(class_of(MPI_Allreduce(MPI_IN_PLACE, values, 1 + rank, MPI_INT, MPI_SUM, MPI_COMM_WORLD)),
                MPI_ERR_TRUNCATE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {SCENARIO(in_an_exit_handler), SCENARIO(after_a_child_has_exited),
                                  SCENARIO(with_the_world_out_of_step)};
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, LENGTH(scenarios));
}
