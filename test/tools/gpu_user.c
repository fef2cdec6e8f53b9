// gpu_user LIBRARY early|late: rank 1 alone loads the library, before MPI_Init or after a first window.
// Each rank prints who served its windows, and the job fails if a result is wrong.
#include <assert.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FLAVOURS = 4 };
static int rank, ranks;

typedef struct {
    MPI_Win win;
    int* word;
    MPI_Aint next_word;
} Window;

static void load_on_rank_one(const char* library) {
    const char* number = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
    assert(number != NULL);
    if (atoi(number) == 1 && dlopen(library, RTLD_NOW) == NULL) abort();
}

// Parts are a page long, since MPICH 4.0 misplaces those that it allocates in other sizes.
static Window open_window(int flavour) {
    enum { BYTES = 4096 };
    static int memory[BYTES / sizeof(int)];
    Window window = {.word = memory};
    if (flavour == 0) MPI_Win_allocate(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.word, &window.win);
    if (flavour == 1)
        MPI_Win_allocate_shared(BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.word, &window.win);
    if (flavour == 2) MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    if (flavour == 3) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        MPI_Win_attach(window.win, memory, BYTES);
        MPI_Get_address(memory, &window.next_word);
        MPI_Sendrecv_replace(&window.next_word, 1, MPI_AINT, (rank + ranks - 1) % ranks, 0,
                             (rank + 1) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return window;
}

// Returns 's' for a window of Sidewire's, and 'h' for one of the host's.
static char use_and_free(Window window) {
    char version[64];
    int served;
    MPI_Info info;
    *window.word = -1;
    MPI_Win_fence(0, window.win);
    MPI_Put(&rank, 1, MPI_INT, (rank + 1) % ranks, window.next_word, 1, MPI_INT, window.win);
    MPI_Win_fence(0, window.win);
    assert(*window.word == (rank + ranks - 1) % ranks);
    MPI_Win_get_info(window.win, &info);
    MPI_Info_get(info, "sidewire_version", sizeof version - 1, version, &served);
    MPI_Info_free(&info);
    MPI_Win_free(&window.win);
    return served ? 's' : 'h';
}

static void use_collectives_on_a_new_communicator(void) {
    MPI_Comm comm;
    int sum = rank, part = -1, parts[] = {10, 11, 12};
    assert(ranks <= 3);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Scatter(parts, 1, MPI_INT, &part, 1, MPI_INT, 0, comm);
    MPI_Barrier(comm);
    assert(sum == ranks * (ranks - 1) / 2 && part == parts[rank]);
    MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
    const int late = strcmp(argv[2], "late") == 0;
    char servers[FLAVOURS + 2] = "";
    if (!late) load_on_rank_one(argv[1]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const Window first = open_window(0);
    if (late) load_on_rank_one(argv[1]);
    servers[0] = use_and_free(first);
    for (int flavour = 0; flavour < FLAVOURS; flavour++)
        servers[flavour + 1] = use_and_free(open_window(flavour));
    use_collectives_on_a_new_communicator();
    dprintf(1, "%s\n", servers);  // in one write
    MPI_Finalize();
    return 0;
}
