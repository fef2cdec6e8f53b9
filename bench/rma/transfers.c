// Put, get and accumulate between two layouts, each followed by a flush.
#include "bench.h"

enum { PUT, GET, ACCUMULATE };
static const char* const verbs[] = {"put", "get", "acc"};

// Fresh types are made, committed and freed around every operation, as ARMCI-MPI does.
typedef enum { KEPT, FRESH } TypeLife;

static struct {
    int verb, count;
    TypeLife life;
    Layout origin, target;
    MPI_Datatype origin_type, target_type;
} job;

static void make_types(void) {
    job.origin_type = make_type(&job.origin);
    job.target_type = make_type(&job.target);
}

static void prepare(Layout origin, Layout target, TypeLife life) {
    const bool plain = origin.kind == RUN && target.kind == RUN;
    job.origin = origin;
    job.target = target;
    job.life = life;
    job.count = plain ? target.elements : 1;
    job.origin_type = job.target_type = MPI_DOUBLE;
    if (life == KEPT && !plain) make_types();
}

static void transfer(void) {
    const int n = job.count;
    if (job.life == FRESH) make_types();
    if (job.verb == PUT) MPI_Put(local, n, job.origin_type, peer, base, n, job.target_type, win);
    if (job.verb == GET) MPI_Get(local, n, job.origin_type, peer, base, n, job.target_type, win);
    if (job.verb == ACCUMULATE)
        MPI_Accumulate(local, n, job.origin_type, peer, base, n, job.target_type, MPI_SUM, win);
    if (job.life == FRESH) {
        MPI_Type_free(&job.origin_type);
        MPI_Type_free(&job.target_type);
    }
    MPI_Win_flush(peer, win);
}

static double local_value(int i) { return i + 1; }
static double exposed_value(int i) { return -2.0 * i; }

// One transfer between known values. Each element is checked and put back, and then the gaps are checked.
static bool transfer_is_right(void) {
    const bool gets = job.verb == GET;
    for (int i = 0; i < DOUBLES; i++) local[i] = local_value(i), exposed[i] = exposed_value(i);
    settle();
    if (rank == 0) transfer();
    settle();
    if (rank != (gets ? 0 : 1)) return true;
    double* result = gets ? local : exposed;
    bool right = true;
    for (int i = 0; i < job.target.elements; i++) {
        const int from = job.origin.offsets[i], to = job.target.offsets[i];
        const double sent = local_value(from), held = exposed_value(to);
        right &= result[gets ? from : to] == (gets ? held : job.verb == PUT ? sent : held + sent);
        result[gets ? from : to] = gets ? sent : held;
    }
    for (int i = 0; i < DOUBLES; i++) right &= result[i] == (gets ? local_value(i) : exposed_value(i));
    return right;
}

static void report_transfer(const char* shape, double seconds, bool right) {
    char name[64];
    snprintf(name, sizeof name, "%s_%s", verbs[job.verb], shape);
    report(name, seconds, right);
}

static void time_transfers(const char* shape, Layout origin, Layout target, TypeLife life) {
    prepare(origin, target, life);
    for (job.verb = PUT; job.verb <= ACCUMULATE; job.verb++) {
        const bool right = transfer_is_right();
        settle();
        report_transfer(shape, time_steps(transfer, FIRST_RANK), right);
    }
}

static Layout run_of(int elements) { return make_layout(RUN, elements, 0, 0, 0); }
static void time_same(const char* shape, Layout layout, TypeLife life) {
    time_transfers(shape, layout, layout, life);
}

static void time_from_run(const char* shape, Layout layout, TypeLife life) {
    time_transfers(shape, run_of(layout.elements), layout, life);
}

void time_word_transfers(void) { time_same("8B", run_of(1), KEPT); }

void time_busy_transfers(void) {
    const Layout patch = make_layout(ROWS, vary(24), vary(24), 0, vary(1000));
    prepare(patch, patch, KEPT);
    for (job.verb = GET; job.verb <= ACCUMULATE; job.verb++) {
        const bool right = transfer_is_right();
        report_transfer("patch", time_against_busy_target(transfer), right);
    }
}

void contiguous_group(void) {
    time_same("2KiB", run_of(vary(256)), KEPT);
    time_same("128KiB", run_of(vary(16384)), KEPT);
    time_same("8MiB", run_of(vary(1 << 20)), KEPT);
}

void strided_group(void) {
    const int side = vary(96), rows = vary(48), width = vary(48);
    time_from_run("every_other", make_layout(ROWS, vary(4096), 1, 0, 2), KEPT);
    time_same("tile", make_layout(ROWS, vary(8), vary(8), 0, vary(200)), KEPT);
    time_transfers("patch", make_layout(ROWS, rows, width, 0, width + 8),
                   make_layout(ROWS, rows, width, 0, vary(1000)), KEPT);
    time_same("big_patch", make_layout(ROWS, vary(600), vary(500), 0, vary(1500)), KEPT);
    time_same("halo_face", make_layout(BOX, side - 2, side - 2, 2, side), KEPT);
    time_from_run("gather_list", make_layout(PICKS, vary(5000), 3, 0, 12), KEPT);
    time_same("ragged", make_layout(RAGGED, vary(2000), 12, 0, 20), KEPT);
    time_same("records", make_layout(RECORDS, vary(3000), 0, 0, 0), KEPT);
    time_from_run("transpose", make_layout(COLUMNS, side, side, 0, side + 3), KEPT);
}

// Long index lists are left out: their time is the library's constructor, not its RMA.
void fresh_group(void) {
    time_same("tile", make_layout(ROWS, vary(8), vary(8), 0, vary(200)), FRESH);
    time_from_run("patch", make_layout(ROWS, vary(48), vary(48), 0, vary(1000)), FRESH);
    time_from_run("box", make_layout(BOX, vary(12), vary(12), vary(12), vary(64)), FRESH);
}
