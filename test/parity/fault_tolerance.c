// Open MPI's fault tolerance: a collective ends when a rank revokes its communicator, or dies.
#include <mpi.h>
// It needs the above.
#include <mpi-ext.h>
#include <signal.h>

#include "jobs.h"

#ifdef MPIX_ERR_REVOKED

static MPI_Comm lose_last_rank(MPI_Comm comm, void (*leave)(MPI_Comm), int expected) {
    MPI_Comm rest;
    int value = 1;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    check_collectives(comm);
    if (rank == ranks - 1) {
        sleep_microseconds(100000);
        leave(comm);
    } else {
        CHECK_EQUAL(class_of(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm)), expected);
    }
    MPIX_Comm_shrink(comm, &rest);
    check_collectives(rest);
    return rest;
}

static void revoke_it(MPI_Comm comm) { MPIX_Comm_revoke(comm); }

static void die(MPI_Comm comm) {
    (void)comm;
    raise(SIGKILL);
}

// With an argument, fault tolerance is off, and each rank revokes for itself.
int main(int argc, char** argv) {
    (void)argv;
    MPI_Comm comm;
    start_world();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (argc > 1) {
        check_collectives(comm);
        revoke_it(comm);
        CHECK_EQUAL(class_of(MPI_Barrier(comm)), MPIX_ERR_REVOKED);
        return MPI_Finalize();
    }
    comm = lose_last_rank(comm, revoke_it, MPIX_ERR_REVOKED);
    comm = lose_last_rank(comm, die, MPIX_ERR_PROC_FAILED);
    CHECK_EQUAL(size_of(comm), ranks - 1);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    puts("finalized");
    return EXIT_SUCCESS;
}

#else

int main(void) {
    puts("the host has no fault tolerance");
    return 77;
}

#endif
