// A two-rank benchmark in plain MPI-3.1, so that one source times every library.
//
//   rma GROUP FLAVOUR [SEED]
//
// FLAVOUR is the kind of window: allocate, create or dynamic. Seed 0 gives round sizes, and any other
// perturbs every size and stride. The last line says whether Sidewire served the run.
#include "bench.h"

int rank, peer;
unsigned seed;
const char* flavour;
MPI_Win win;
MPI_Aint base;
double *exposed, *local;

typedef struct {
    const char* name;
    void (*run)(void);
    enum { NO_WINDOW, OWN_EPOCHS, LOCK_ALL } needs;
} Group;

static const Group groups[] = {
    {"small", small_group, LOCK_ALL},
    {"contiguous", contiguous_group, LOCK_ALL},
    {"strided", strided_group, LOCK_ALL},
    {"fresh", fresh_group, LOCK_ALL},
    {"busy", busy_group, LOCK_ALL},
    {"sync", sync_group, OWN_EPOCHS},
    {"collective", collective_group, NO_WINDOW},
};

void* allocate_zeroed(size_t count, size_t size) {
    void* memory = calloc(count, size);
    if (!memory) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }
    return memory;
}

int vary(int size) { return seed ? size - size / 4 + rand() % (size / 2 + 1) : size; }

static bool flavour_is(const char* name) { return strcmp(flavour, name) == 0; }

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
}

static void report_server(void) {
    MPI_Info info;
    int length, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_valuelen(info, "sidewire_version", &length, &found);
    MPI_Info_free(&info);
    if (rank == 0) printf("served by %s\n", found ? "Sidewire" : "the host");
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
    report_server();
    close_window(own, &win);
    free(own);
    free(local);
}

int main(int argc, char** argv) {
    const Group* group = NULL;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; i < LENGTH(groups) && argc > 2; i++)
        if (strcmp(argv[1], groups[i].name) == 0) group = &groups[i];
    flavour = argc > 2 ? argv[2] : "";
    if (ranks != 2 || !group || !(flavour_is("allocate") || flavour_is("create") || flavour_is("dynamic"))) {
        if (rank == 0)
            fprintf(stderr, "usage, on two ranks: %s GROUP allocate|create|dynamic [SEED]\n", argv[0]);
        MPI_Finalize();
        return 2;
    }
    peer = 1 - rank;
    seed = argc > 3 ? (unsigned)strtoul(argv[3], NULL, 10) : 0;
    srand(seed + 1);
    run(group);
    MPI_Finalize();
    return 0;
}
