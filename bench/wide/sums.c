// Workers add to windows for a fixed time. The figure is the mean of their times for a sum and its flush.
// They are all the ranks, or threads of the first rank.
#include <pthread.h>
#include <sched.h>

#include "wide.h"

enum { MOST_THREADS = 4, NEAR_BYTES = 1 << 16, WINDOW_BYTES = DOUBLES * sizeof(double) };

typedef enum { NEXT_RANK, FAR_APART, CLOSE_TOGETHER, ONE_COUNTER } Pattern;

typedef struct {
    int target;
    MPI_Aint at;
    double steps, seconds;
} Worker;

static struct {
    Pattern pattern;
    Shape shape;
    double seconds;
} job;

static void add(const Worker* worker) {
    const Shape* shape = &job.shape;
    double old;
    if (job.pattern == ONE_COUNTER)
        MPI_Fetch_and_op(local, &old, MPI_DOUBLE, worker->target, worker->at, MPI_SUM, win);
    else
        MPI_Accumulate(local, shape->elements, MPI_DOUBLE, worker->target, worker->at, shape->count,
                       shape->type, MPI_SUM, win);
    MPI_Win_flush(worker->target, win);
}

static void* work(void* argument) {
    Worker* worker = argument;
    const double start = now();
    long steps = 0;
    while (now() - start < job.seconds)
        for (long batch = steps / 16 + 1; batch > 0; batch--, steps++) add(worker);
    worker->steps = (double)steps;
    worker->seconds = (now() - start) / worker->steps;
    return NULL;
}

// The threads may use every core, although their rank is bound to one.
static void work_in_threads(int count, Worker workers[]) {
    pthread_t threads[MOST_THREADS];
    pthread_attr_t attributes;
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof all, &all);
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], &attributes, work, &workers[i])) abort();
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    pthread_attr_destroy(&attributes);
}

static int place_of(int worker, int workers) {
    return worker * (job.pattern == ONE_COUNTER      ? 0
                     : job.pattern == CLOSE_TOGETHER ? NEAR_BYTES
                                                     : WINDOW_BYTES / workers);
}

static bool holds(const Worker* worker, double expected) {
    const Shape* shape = &job.shape;
    double* sums = (double*)result_buffer();
    bool right = true;
    MPI_Get(sums, shape->elements, MPI_DOUBLE, worker->target, worker->at, shape->count, shape->type, win);
    MPI_Win_flush(worker->target, win);
    for (int i = 0; i < shape->elements; i++) right &= sums[i] == expected;
    return right;
}

static void clear_sums(int workers) {
    for (int i = 0; i < job.shape.elements; i++) {
        local[i] = 1;
        for (int worker = 0; worker < workers; worker++)
            exposed[(place_of(worker, workers) + job.shape.offsets[i]) / sizeof(double)] = 0;
    }
}

static void run_workers(int threads) {
    const int all = threads ? threads : ranks, own = threads ? threads * (rank == 0) : 1;
    const int target = job.pattern == NEXT_RANK ? (rank + 1) % ranks : ranks - 1;
    const MPI_Aint start = base_of(target);
    Worker workers[MOST_THREADS];
    struct {
        double steps, seconds;
    } total = {0, 0};
    bool right = true;
    for (int i = 0; i < own; i++)
        workers[i] = (Worker){.target = target, .at = start + place_of(rank + i, all)};
    clear_sums(all);
    // Workers that share cores need several time slices.
    job.seconds = threads || ranks > 2 ? 0.04 : 0.008;
    settle();
    if (threads)
        work_in_threads(own, workers);
    else
        work(workers);
    for (int i = 0; i < own; i++) total.steps += workers[i].steps, total.seconds += workers[i].seconds;
    MPI_Allreduce(MPI_IN_PLACE, &total, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < own; i++)
        right &= holds(&workers[i], job.pattern == ONE_COUNTER ? total.steps : workers[i].steps);
    end_case(total.seconds / all, right);
}

static void time_sums(const char* name, int threads, Pattern pattern, Shape shape) {
    job.pattern = pattern;
    job.shape = shape;
    if (threads ? begin_case("%s_%d_threads", name, threads) : begin_case("%s", name)) run_workers(threads);
    free_shape(shape);
}

void time_crowded_sums(int threads) {
    time_sums("one_counter", threads, ONE_COUNTER, one(DOUBLE));
    time_sums("apart_8B", threads, FAR_APART, one(DOUBLE));
    time_sums("apart_patch", threads, FAR_APART, vector(vary(24), vary(24), vary(200), one(DOUBLE)));
    if (threads) return;
    time_sums("close_4KiB", threads, CLOSE_TOGETHER, dense(DOUBLE, vary(512)));
    time_sums("to_next_patch", threads, NEXT_RANK, vector(vary(24), vary(24), vary(200), one(DOUBLE)));
}
