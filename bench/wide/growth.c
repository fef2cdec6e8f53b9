// Each job at one size (x1) and at ten times that (x10), with the memory that the ranks gain meanwhile.
#include <malloc.h>

#include "wide.h"

static double kilobytes(const char* field) {
    char line[128];
    double value = 0;
    FILE* status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0) value = strtod(line + strlen(field), NULL);
    if (!status || fclose(status)) abort();
    return value;
}

static struct { double seconds, kilobytes; } start;

static void start_measuring(void) {
    malloc_trim(0);
    FILE* peak = fopen("/proc/self/clear_refs", "w");
    if (!peak || fputs("5", peak) < 0 || fclose(peak)) abort();
    start.kilobytes = kilobytes("VmRSS:");
    settle();
    start.seconds = now();
}

static void finish(bool right) {
    const double seconds = now() - start.seconds;
    double gained = kilobytes("VmHWM:") - start.kilobytes;
    MPI_Allreduce(MPI_IN_PLACE, &gained, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    note("kilobytes", gained > 0 ? gained : 0);
    end_case(seconds, right);
}

// The first use of a shape, in an epoch of `repeats` sums with no flush between them.
static void add_into(Shape shape, int repeats) {
    bool right = true;
    for (int i = 0; i < shape.elements; i++) local[i] = i, exposed[shape.offsets[i] / sizeof(double)] = 0;
    start_measuring();
    for (int i = 0; i < repeats && rank == 0; i++)
        MPI_Accumulate(local, shape.elements, MPI_DOUBLE, peer, base, shape.count, shape.type, MPI_SUM, win);
    MPI_Win_flush_all(win);
    settle();
    for (int i = 0; i < shape.elements && rank == 1; i++)
        right &= exposed[shape.offsets[i] / sizeof(double)] == (double)i * repeats;
    finish(right);
    free_shape(shape);
}

static void grow_bytes(int size) { add_into(dense(DOUBLE, size), 4); }
static void grow_rows(int size) { add_into(vector(size, 3, 5, one(DOUBLE)), 4); }
static void grow_blocks(int size) { add_into(picks(size, 1, 4, one(DOUBLE)), 4); }
static void grow_operations(int size) { add_into(dense(DOUBLE, 2), size); }

static bool reads(MPI_Win window, MPI_Aint at, double expected) {
    double value;
    MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, window);
    MPI_Get(&value, 1, MPI_DOUBLE, peer, at, 1, MPI_DOUBLE, window);
    MPI_Win_unlock(peer, window);
    return value == expected;
}

static MPI_Aint peer_address(const void* own) {
    MPI_Aint address = (MPI_Aint)own;
    MPI_Sendrecv_replace(&address, 1, MPI_AINT, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return address;
}

static void grow_windows(int size) {
    MPI_Win* windows = allocate_zeroed(size, sizeof(MPI_Win));
    const MPI_Aint at = peer_address(local), dynamic = flavour_is("dynamic");
    bool right = true;
    start_measuring();
    for (int i = 0; i < size; i++) {
        double* memory;
        open_window(sizeof(double), local + i, &memory, &windows[i]);
        *memory = i;
    }
    settle();
    for (int i = 0; i < size; i++)
        right &= reads(windows[i], dynamic * (at + i * (MPI_Aint)sizeof(double)), i);
    settle();
    for (int i = 0; i < size; i++) close_window(local + i, &windows[i]);
    finish(right);
    free(windows);
}

static void grow_attachments(int size) {
    MPI_Win window;
    int* places = random_places(size, NULL, 1, 2);
    const MPI_Aint at = peer_address(local);
    bool right = true;
    shuffle(size, places);
    for (int i = 0; i < size; i++) local[places[i]] = i;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    start_measuring();
    for (int i = 0; i < size; i++) MPI_Win_attach(window, local + places[i], sizeof(double));
    settle();
    for (int i = 0; i < size; i++) right &= reads(window, at + places[i] * (MPI_Aint)sizeof(double), i);
    settle();
    for (int i = 0; i < size; i++) MPI_Win_detach(window, local + places[i]);
    finish(right);
    MPI_Win_free(&window);
    free(places);
}

static void time_growth(const char* name, void (*grow)(int size), int size) {
    for (int factor = 1; factor <= 10; factor *= 10)
        if (begin_case("%s_x%d", name, factor)) grow(size * factor);
}

static void growth(void) {
    time_growth("operations", grow_operations, vary(100000));
    time_growth("bytes", grow_bytes, vary(150000));
    time_growth("rows", grow_rows, vary(30000));
    time_growth("blocks", grow_blocks, vary(30000));
    time_growth("windows", grow_windows, vary(300));
    time_growth("attachments", grow_attachments, vary(5000));
}

GROUP(growth, growth, .needs = LOCK_ALL)
