// Awkward shapes, and shapes like those of well-known applications.
#include "wide.h"

static Shape ragged(int count, const int lengths[], int gap, Kind kind) {
    int* places = random_places(count, lengths, 0, gap);
    const Shape shape = indexed(count, lengths, places, one(kind));
    free(places);
    return shape;
}

// The same lengths in another order, so that the two sides' blocks rarely end together.
static Transfer differently_ragged(int count, int longest, Kind kind) {
    int* lengths = random_lengths(count, longest);
    const Shape origin = ragged(count, lengths, longest, kind);
    shuffle(count, lengths);
    const Shape target = ragged(count, lengths, longest, kind);
    free(lengths);
    return between(origin, target);
}

static Shape permutation(int count, int length, Kind kind) {
    int* places = random_places(count, NULL, length, 4);
    shuffle(count, places);
    const Shape shape = indexed_block(count, length, places, one(kind));
    free(places);
    return shape;
}

static void time_bytes(void) {
    const int length = vary(65536), pixels = vary(3000);
    time_three_verbs("unaligned_run",
                     between(shifted(1, dense(INT8, length)), shifted(3, dense(INT8, length))));
    time_three_verbs("unaligned_rows",
                     alike(shifted(5, vector(vary(40), vary(1001) | 1, vary(2000) | 1, one(INT8)))));
    time_three_verbs("unaligned_doubles", from_dense(hvector(vary(1500), 1, vary(20) | 1, one(DOUBLE))));
    time_three_verbs("single_bytes", from_dense(vector(vary(4000), 1, vary(5), one(INT8))));
    time_three_verbs("pixels", between(vector(pixels, 3, 4, one(INT8)), vector(pixels, 3, 5, one(INT8))));
    time_three_verbs("odd_bytes", alike(vector(vary(1500), vary(13), vary(37), one(INT8))));
    time_three_verbs("ragged_bytes", differently_ragged(vary(1000), 40, INT8));
}

static void time_irregular(void) {
    const int count = vary(2000), groups = vary(40);
    time_three_verbs("list_to_list",
                     between(picks(count, 2, 6, one(DOUBLE)), picks(count, 2, 11, one(DOUBLE))));
    time_three_verbs("ragged_to_ragged", differently_ragged(vary(1000), 10, DOUBLE));
    time_three_verbs("rows_7_to_11", between(vector(11 * groups, 7, vary(16), one(FLOAT)),
                                             vector(7 * groups, 11, vary(24), one(FLOAT))));
    time_three_verbs("rows_to_list", between(vector(count / 4, 12, vary(20), one(INT32)),
                                             picks(count / 4 * 4, 3, 7, one(INT32))));
    time_three_verbs("permutation", from_dense(permutation(vary(3000), 1, DOUBLE)));
}

static Shape nest(int levels, Shape shape) {
    for (int level = 0; level < levels; level++) shape = vector(level % 2 ? 2 : 3, 1, 2, shape);
    return shape;
}

static Shape particle(void) {
    return structure(3, (Shape[]){vector(1, 3, 3, one(DOUBLE)), one(DOUBLE), vector(2, 1, 2, one(DOUBLE))},
                     16);
}

static void time_nested(void) {
    time_three_verbs("six_levels", from_dense(nest(6, vector(1, vary(4), 1, one(FLOAT)))));
    time_three_verbs("lists_of_lists",
                     alike(picks(vary(12), 1, 2, picks(vary(12), 2, 2, picks(vary(8), 1, 3, one(FLOAT))))));
    time_three_verbs("count_of_vectors", from_dense(times(vary(300), vector(vary(5), 2, 3, one(DOUBLE)))));
    time_three_verbs("count_of_structs", alike(times(vary(800), particle())));
    time_three_verbs("count_of_lists", from_dense(times(vary(40), picks(vary(50), 1, 5, one(INT32)))));
}

// A face of a 4-D lattice of three complex floats a site, with its even and odd sites apart.
static Shape milc_face(void) {
    const int side = vary(16) & ~1, plane = side * side / 2;
    return vector(2, 1, 2, vector(side, plane, plane * side, vector(1, 6, 6, one(FLOAT))));
}

// The halos of several 2-D and 3-D fields in one message.
static Shape wrf_halo(bool across_rows) {
    const int x = vary(60), y = vary(50), z = vary(30);
    Shape fields[6];
    for (int i = 0; i < LENGTH(fields); i++) {
        const int levels = i < 3 ? 1 : z;
        fields[i] = subarray((int[]){y, levels, x},
                             (int[]){across_rows ? y - 6 : 3, levels, across_rows ? 3 : x - 6}, one(FLOAT));
    }
    return structure(LENGTH(fields), fields, 64);
}

// The same picks from several arrays, which have `widths` values an item.
static Shape picked_from_arrays(int count, int arrays, const int widths[], Kind kind) {
    int* places = random_places(count, NULL, 0, 8);
    Shape parts[arrays];
    for (int i = 0; i < arrays; i++)
        parts[i] = indexed_block(count, 1, places, vector(1, widths[i], widths[i], one(kind)));
    free(places);
    return structure(arrays, parts, 64);
}

static Transfer fft_transpose(int side) {
    const Shape columns = times(side, resized(16, vector(side, 1, 2 * side, one(DOUBLE_COMPLEX))));
    return between(vector(side, side, 2 * side, one(DOUBLE_COMPLEX)), columns);
}

static void time_applications(void) {
    time_three_verbs("milc", from_dense(milc_face()));
    time_three_verbs("wrf_x", alike(wrf_halo(true)));
    time_three_verbs("wrf_y", alike(wrf_halo(false)));
    time_three_verbs("lammps",
                     from_dense(picked_from_arrays(vary(600), 6, (int[]){3, 1, 1, 1, 1, 3}, DOUBLE)));
    time_three_verbs("specfem_ocean", from_dense(picked_from_arrays(vary(3000), 1, (int[]){1}, FLOAT)));
    time_three_verbs("specfem_mantle", from_dense(picked_from_arrays(vary(1500), 2, (int[]){3, 3}, FLOAT)));
    time_three_verbs("fft", fft_transpose(vary(64)));
}

static struct {
    Shape* shapes;
    int count, next;
} live;

// The first step uses the transfer's own shape, and so is the one that is checked.
static void issue_next_live(const Transfer* transfer) {
    Transfer next = *transfer;
    next.target = live.shapes[live.next];
    live.next = (live.next + 1) % live.count;
    issue_plainly(&next);
}

static void time_live_lists(const char* name, int count, int blocks) {
    live.shapes = allocate_zeroed(live.count = count, sizeof(Shape));
    for (int i = 0; i < count; i++) live.shapes[i] = picks(blocks, 1, 9, one(DOUBLE));
    Transfer transfer = from_dense(live.shapes[0]);
    transfer.issue = issue_next_live;
    transfer.warm_up_steps = count;
    transfer.operation = SUM;
    for (transfer.verb = GET; transfer.verb <= ACC; transfer.verb++) {
        live.next = 0;
        time_transfer(name, transfer);
    }
    free_shape(transfer.origin);
    for (int i = 0; i < count; i++) free_shape(live.shapes[i]);
    free(live.shapes);
}

static void shapes(void) {
    time_bytes();
    time_irregular();
    time_nested();
    time_applications();
    time_live_lists("many_short_lists", vary(1000), vary(24));
    // At four bytes a block, more than the default 4 MiB of the map cache on any seed.
    time_live_lists("more_lists_than_cached", 500 + vary(100), 2200 + vary(200));
}

GROUP(shapes, shapes, .needs = LOCK_ALL)
