// A two-rank benchmark in plain MPI-3.1, so that one source times every library.
//
//   rma GROUP FLAVOUR [SEED]
//
// FLAVOUR is the kind of window: allocate, create or dynamic. Seed 0 gives round sizes, and any other
// perturbs every size and stride. The last line says whether Sidewire served the run.
#include "bench.h"

int rank, ranks, peer;
unsigned seed;
const char* flavour;
MPI_Win win;
MPI_Aint base;
double *exposed, *local;

static const Group groups[] = {
    {.name = "small", .run = small_group, .needs = LOCK_ALL},
    {.name = "contiguous", .run = contiguous_group, .needs = LOCK_ALL},
    {.name = "strided", .run = strided_group, .needs = LOCK_ALL},
    {.name = "fresh", .run = fresh_group, .needs = LOCK_ALL},
    {.name = "busy", .run = busy_group, .needs = LOCK_ALL},
    {.name = "sync", .run = sync_group, .needs = OWN_EPOCHS},
    {.name = "collective", .run = collective_group, .needs = NO_WINDOW},
};

enum { MOST_ADDED_GROUPS = 32 };
static const Group* added_groups[MOST_ADDED_GROUPS];
static int added;

void add_group(const Group* group) {
    if (added == MOST_ADDED_GROUPS) abort();
    added_groups[added++] = group;
}

static const Group* group_named(const char* name) {
    for (int i = 0; i < LENGTH(groups) + added; i++) {
        const Group* group = i < added ? added_groups[i] : &groups[i - added];
        if (strcmp(name, group->name) == 0) return group;
    }
    return NULL;
}

void* allocate_zeroed(size_t count, size_t size) {
    void* memory = calloc(count, size);
    if (!memory) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    return memory;
}

int vary(int size) { return seed ? size - size / 4 + rand() % (size / 2 + 1) : size; }

bool flavour_is(const char* name) { return strcmp(flavour, name) == 0; }

void open_window(MPI_Aint bytes, double* own, double** memory, MPI_Win* window) {
    *memory = own;
    if (flavour_is("allocate")) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, memory, window);
    } else if (flavour_is("create")) {
        MPI_Win_create(own, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, window);
    } else {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, window);
        MPI_Win_attach(*window, own, bytes);
    }
}

void close_window(double* own, MPI_Win* window) {
    if (flavour_is("dynamic")) MPI_Win_detach(*window, own);
    MPI_Win_free(window);
}

void settle(void) {
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
}

static void expose(double* own) {
    MPI_Aint start = 0;
    open_window(DOUBLES * sizeof(double), own, &exposed, &win);
    if (flavour_is("dynamic")) MPI_Get_address(own, &start);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    memset(exposed, 0, DOUBLES * sizeof(double));
    MPI_Win_unlock(rank, win);
    MPI_Sendrecv(&start, 1, MPI_AINT, peer, 0, &base, 1, MPI_AINT, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    // A case has a time limit, which must not start while some rank is still touching its pages.
    MPI_Barrier(MPI_COMM_WORLD);
}

bool served_by_sidewire(void) {
    MPI_Info info;
    int length, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_valuelen(info, "sidewire_version", &length, &found);
    MPI_Info_free(&info);
    return found;
}

static void run(const Group* group) {
    double* own = exposed = allocate_zeroed(DOUBLES, sizeof(double));
    local = allocate_zeroed(DOUBLES, sizeof(double));
    if (group->needs != NO_WINDOW) expose(own);
    if (group->needs == LOCK_ALL) MPI_Win_lock_all(0, win);
    group->run();
    if (group->needs == LOCK_ALL) MPI_Win_unlock_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (group->needs == NO_WINDOW) expose(own);
    if (rank == 0) printf("served by %s\n", served_by_sidewire() ? "Sidewire" : "the host");
    fflush(stdout);
    close_window(own, &win);
    free(own);
    free(local);
}

int main(int argc, char** argv) {
    const Group* group = argc > 2 ? group_named(argv[1]) : NULL;
    int level;
    if (group && group->threaded)
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    flavour = argc > 2 ? argv[2] : "";
    if (!group || (group->crowded ? ranks % 2 : ranks != 2) ||
        !(flavour_is("allocate") || flavour_is("create") || flavour_is("dynamic"))) {
        if (rank == 0)
            fprintf(stderr, "usage, on two ranks: %s GROUP allocate|create|dynamic [SEED]\n", argv[0]);
        MPI_Finalize();
        return 2;
    }
    peer = rank ^ 1;
    seed = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    srand(seed + 1);
    run(group);
    MPI_Finalize();
    return 0;
}
