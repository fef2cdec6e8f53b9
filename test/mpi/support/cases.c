// Selects and runs a program's cases, and reports the first failed check.
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <time.h>

#include "support.h"

int rank, ranks, next_rank, previous_rank;
int flavour = ALLOCATE, thread_level = MPI_THREAD_SINGLE;
uint64_t seed = 1;

static const char* const flavour_names[] = {"allocate",      "shared",  "create",
                                            "create_mapped", "dynamic", "dynamic_mapped"};
static char current[128] = "start";

void fail_at(const char* file, int line, const char* format, ...) {
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "FAIL %s, rank %d of %d, seed %" PRIu64 ", %s:%d: %s\n", current, rank, ranks, seed, file,
            line, message);
    exit(EXIT_FAILURE);
}

void check_equal_at(const char* file, int line, const char* what, int64_t actual, int64_t expected) {
    if (actual != expected) fail_at(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

void* allocate_zeroed(size_t count, size_t size) {
    void* memory = calloc(count ? count : 1, size);
    CHECK(memory, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}

int class_of(int code) {
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

int64_t sum_over_ranks(int64_t value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

typedef struct {
    pthread_t id;
    void (*work)(int thread);
    int number;
} Thread;

static void* start_thread(void* argument) {
    const Thread* thread = argument;
    thread->work(thread->number);
    return NULL;
}

void run_threads(int count, void (*work)(int thread)) {
    Thread* threads = allocate_zeroed(count, sizeof *threads);
    for (int i = 1; i < count; i++) {
        threads[i] = (Thread){.work = work, .number = i};
        CHECK_EQUAL(pthread_create(&threads[i].id, NULL, start_thread, &threads[i]), 0);
    }
    work(0);
    for (int i = 1; i < count; i++) pthread_join(threads[i].id, NULL);
    free(threads);
}

void sleep_microseconds(long microseconds) {
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (nanosleep(&left, &left) != 0) continue;
}

uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 2; round++) {
        value = (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
        value ^= value >> 29;
    }
    return value;
}

int random_below(uint64_t* state, int limit) {
    *state = scramble(*state);
    return (int)((*state >> 16) % (uint64_t)limit);
}

typedef struct {
    uint64_t cases;
    int flavours;
} Selection;

static int flavour_named(const char* name) {
    for (int i = 0; i < LENGTH(flavour_names); i++)
        if (strcmp(name, flavour_names[i]) == 0) return 1 << i;
    fail_at(__FILE__, __LINE__, "no flavour is called %s", name);
}

static uint64_t case_named(const char* name, const Case* cases, int count) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, cases[i].name) == 0) return UINT64_C(1) << i;
    fail_at(__FILE__, __LINE__, "no case or option is called %s", name);
}

static const char* value_of(const char* argument, const char* option) {
    return strncmp(argument, option, strlen(option)) == 0 ? argument + strlen(option) : NULL;
}

static Selection apply_arguments(char** arguments, const Case* cases, int count) {
    Selection selection = {0, 0};
    for (; *arguments; arguments++) {
        const char* flavour_name = value_of(*arguments, "--flavour=");
        const char* seed_text = value_of(*arguments, "--seed=");
        if (flavour_name)
            selection.flavours |= flavour_named(flavour_name);
        else if (seed_text)
            seed = strtoull(seed_text, NULL, 0);
        else if (strcmp(*arguments, "--threads") == 0)
            thread_level = MPI_THREAD_MULTIPLE;
        else if (strcmp(*arguments, "--undumpable") == 0)
            become_undumpable();
        else if (strcmp(*arguments, "--seccomp") == 0)
            refuse_cross_memory_attach();
        else
            selection.cases |= case_named(*arguments, cases, count);
    }
    if (!selection.cases) selection.cases = UINT64_MAX;
    if (!selection.flavours) selection.flavours = EVERY_FLAVOUR;
    return selection;
}

static bool all_ranks_share_a_node(void) {
    MPI_Comm node;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &neighbours);
    MPI_Comm_free(&node);
    return neighbours == ranks;
}

static bool drop_case(const Case* test, const char* why) {
    if (rank == 0) printf("SKIP %s: %s\n", test->name, why);
    return false;
}

// False if the case cannot run in this job.
static bool run_case(const Case* test, int allowed) {
    const int flavours = test->flavours == ONCE ? ALLOCATE : test->flavours & allowed;
    if (ranks < test->least_ranks) return drop_case(test, "too few ranks");
    if (!flavours) return drop_case(test, "no flavour of window is left");
    for (int i = 0; i < LENGTH(flavour_names); i++) {
        if (!(flavours & 1 << i)) continue;
        flavour = 1 << i;
        snprintf(current, sizeof current, "%s (%s)", test->name, flavour_names[i]);
        test->run();
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("PASS %s\n", test->name);
    fflush(stdout);
    return true;
}

// Over TCP, MPICH 4's MPI_Finalize waits for acknowledgements from ranks that may have stopped giving
// them. That is safe only if every pair has talked, and no rank gives one before it starts to finalize.
static int talk_and_rest(MPI_Comm comm, int key, void* value, void* state) {
    (void)key, (void)value, (void)state;
    for (int step = 1; step < ranks; step++)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + step) % ranks, 0, NULL, 0, MPI_INT,
                     (rank + ranks - step) % ranks, 0, comm, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
    sleep_microseconds(200000);
    return MPI_SUCCESS;
}

// The world's attributes are deleted last of all.
static void prepare_to_finalize(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, key;
    MPI_Get_library_version(version, &length);
    const char* transports = getenv("UCX_TLS");
    const bool only_tcp = transports != NULL && strncmp(transports, "tcp", 3) == 0;
    if (strstr(version, "MPICH Version:\t4.") == NULL || (!only_tcp && all_ranks_share_a_node())) return;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, talk_and_rest, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
}

int run_cases(int argc, char** argv, const Case* cases, int count) {
    Selection selection = apply_arguments(argv + 1, cases, count);
    int provided;
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    CHECK(provided >= thread_level, "the host gives only thread level %d", provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    next_rank = (rank + 1) % ranks;
    previous_rank = (rank + ranks - 1) % ranks;
    if (!all_ranks_share_a_node()) selection.flavours &= ~SHARED;
    bool any_ran = false;
    for (int i = 0; i < count; i++)
        if (selection.cases >> i & 1) any_ran |= run_case(&cases[i], selection.flavours);
    CHECK(any_ran, "no case ran");
    prepare_to_finalize();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
