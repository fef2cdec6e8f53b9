// Long index lists that are made, committed and freed around each operation.
#include "wide.h"

static struct {
    int count, *places, *lengths;
    bool changing;
    int steps;
} list;

static void issue_with_fresh_list(const Transfer* transfer) {
    Transfer fresh = *transfer;
    // The first step is the one that is checked. Later ones move the last block to a new place.
    const int last = list.count - 1, shift = list.changing ? list.steps++ % 65536 : 0;
    list.places[last] += shift;
    if (list.lengths)
        MPI_Type_indexed(list.count, list.lengths, list.places, MPI_DOUBLE, &fresh.target.type);
    else
        MPI_Type_create_indexed_block(list.count, 1, list.places, MPI_DOUBLE, &fresh.target.type);
    list.places[last] -= shift;
    MPI_Type_commit(&fresh.target.type);
    issue_plainly(&fresh);
    MPI_Type_free(&fresh.target.type);
}

static void time_list(const char* name, int count, bool ragged, bool changing) {
    list.count = count;
    list.changing = changing;
    list.lengths = ragged ? random_lengths(count, 6) : NULL;
    list.places = random_places(count, list.lengths, 1, 8);
    Transfer transfer = from_dense(ragged ? indexed(count, list.lengths, list.places, one(DOUBLE))
                                          : indexed_block(count, 1, list.places, one(DOUBLE)));
    transfer.issue = issue_with_fresh_list;
    transfer.operation = SUM;
    for (transfer.verb = PUT; transfer.verb <= ACC; transfer.verb++) {
        list.steps = 0;
        time_transfer(name, transfer);
    }
    free_shapes(transfer);
    free(list.lengths);
    free(list.places);
}

static void lists(void) {
    time_list("same_500", vary(500), false, false);
    time_list("new_50", vary(50), false, true);
    time_list("new_500", vary(500), false, true);
    time_list("new_10000", vary(10000), false, true);
    time_list("new_ragged_2000", vary(2000), true, true);
}

GROUP(lists, lists, .needs = LOCK_ALL)
