// Transfers whose MPI calls are made from Fortran. Linked only into the program for this group.
#include "wide.h"

void fortran_transfer(int verb, void* buffer, int count, MPI_Fint type, int target, MPI_Aint at,
                      MPI_Fint window);

static MPI_Fint window, type;

static void issue_from_fortran(const Transfer* transfer) {
    void* buffer = transfer->verb == GET ? result_buffer() : (char*)local;
    fortran_transfer(transfer->verb, buffer, transfer->target.count, type, peer, base, window);
}

static void time_from_fortran(const char* name, Shape shape) {
    Transfer transfer = alike(shape);
    transfer.issue = issue_from_fortran;
    type = MPI_Type_c2f(shape.type);
    time_three_verbs(name, transfer);
}

static void fortran(void) {
    window = MPI_Win_c2f(win);
    time_from_fortran("8B", one(DOUBLE));
    time_from_fortran("tile", vector(vary(8), vary(8), vary(200), one(DOUBLE)));
    time_from_fortran("section", vector(vary(64), vary(30), vary(128), one(DOUBLE)));
}

GROUP(fortran, fortran, .needs = LOCK_ALL)
