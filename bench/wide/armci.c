// The calls of sidewire.h where Sidewire serves the window. Elsewhere, what a runtime does without them:
// fresh datatypes, and for a scaled sum an allocation and a pass over the source.
#include <sidewire.h>

#include "wide.h"

static const double two = 2;

static struct {
    int rows, length, local_pitch, target_pitch;  // In doubles.
    void **sources, **results;                    // The I/O vector has a piece for each row.
    MPI_Aint *target_disps, *local_places, *target_places;
} job;

static void strided_call(const Transfer* transfer) {
    const int here = job.local_pitch * 8, there = job.target_pitch * 8, counts[] = {job.length * 8, job.rows};
    if (transfer->verb == PUT) sidewire_put_strided(local, &here, base, &there, counts, 1, peer, win);
    if (transfer->verb == GET)
        sidewire_get_strided(result_buffer(), &here, base, &there, counts, 1, peer, win);
    if (transfer->verb == ACC)
        sidewire_accumulate_strided(MPI_DOUBLE, transfer->doubled ? &two : NULL, local, &here, base, &there,
                                    counts, 1, peer, win);
    MPI_Win_flush(peer, win);
}

static void vector_call(const Transfer* transfer) {
    const int bytes = job.length * 8;
    if (transfer->verb == PUT) sidewire_put_vector(job.sources, job.target_disps, bytes, job.rows, peer, win);
    if (transfer->verb == GET) sidewire_get_vector(job.results, job.target_disps, bytes, job.rows, peer, win);
    if (transfer->verb == ACC)
        sidewire_accumulate_vector(MPI_DOUBLE, transfer->doubled ? &two : NULL, job.sources, job.target_disps,
                                   bytes, job.rows, peer, win);
    MPI_Win_flush(peer, win);
}

static MPI_Datatype fresh_type(const MPI_Aint* places, int pitch) {
    MPI_Datatype type;
    if (places)
        MPI_Type_create_hindexed_block(job.rows, job.length, places, MPI_DOUBLE, &type);
    else
        MPI_Type_vector(job.rows, job.length, pitch, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void add_scaled_copy(MPI_Datatype target) {
    double* scaled = malloc(sizeof(double) * job.rows * job.length);
    if (!scaled) abort();
    for (int row = 0; row < job.rows; row++)
        scale_doubles(scaled + row * job.length,
                      job.sources ? job.sources[row] : local + row * job.local_pitch, job.length, two);
    MPI_Accumulate(scaled, job.rows * job.length, MPI_DOUBLE, peer, base, 1, target, MPI_SUM, win);
    MPI_Win_flush(peer, win);
    free(scaled);
}

static void with_fresh_types(const Transfer* transfer) {
    Transfer fresh = *transfer;
    fresh.target.type = fresh_type(job.target_places, job.target_pitch);
    if (transfer->doubled) {
        add_scaled_copy(fresh.target.type);
    } else {
        fresh.origin.type = fresh_type(job.local_places, job.local_pitch);
        issue_plainly(&fresh);
        MPI_Type_free(&fresh.origin.type);
    }
    MPI_Type_free(&fresh.target.type);
}

static void time_calls(const char* name, Transfer transfer, void (*call)(const Transfer*)) {
    char scaled_name[64];
    snprintf(scaled_name, sizeof scaled_name, "scaled_%s", name);
    transfer.issue = served_by_sidewire() ? call : with_fresh_types;
    Transfer scaled = transfer;
    scaled.verb = ACC;
    scaled.operation = SUM;
    scaled.doubled = true;
    time_transfer(scaled_name, scaled);
    time_three_verbs(name, transfer);
}

static void time_patch(const char* name, int side) {
    job.rows = vary(side);
    job.length = vary(side);
    job.local_pitch = job.length + 8;
    job.target_pitch = vary(1000);
    time_calls(name,
               between(vector(job.rows, job.length, job.local_pitch, one(DOUBLE)),
                       vector(job.rows, job.length, job.target_pitch, one(DOUBLE))),
               strided_call);
}

static void time_io_vector(const char* name, int count, int length) {
    void *sources[count], *results[count];
    MPI_Aint target_disps[count], local_places[count], target_places[count];
    const Transfer transfer =
        between(picks(count, length, 4, one(DOUBLE)), picks(count, length, 40, one(DOUBLE)));
    for (int i = 0; i < count; i++) {
        local_places[i] = transfer.origin.offsets[i * length];
        target_places[i] = transfer.target.offsets[i * length];
        sources[i] = (char*)local + local_places[i];
        results[i] = result_buffer() + local_places[i];
        target_disps[i] = base + target_places[i];
    }
    job = (typeof(job)){count, length, 0, 0, sources, results, target_disps, local_places, target_places};
    time_calls(name, transfer, vector_call);
    memset(&job, 0, sizeof job);
}

static void armci(void) {
    time_patch("8x8", 8);
    time_patch("48x48", 48);
    time_patch("300x300", 300);
    time_io_vector("vector_1000x8B", vary(1000), 1);
    time_io_vector("vector_100x256B", vary(100), vary(32));
}

GROUP(armci, armci, .needs = LOCK_ALL)
