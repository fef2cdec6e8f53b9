// A rank that loads a GPU runtime after MPI_Init. Its "GPU memory" is pages that fault unless the host's
// packing calls, which this program wraps, are at work on them.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "support.h"

enum { COUNT = 3000, BYTES = 256 * KIB };
static int* memory;
static int protection = PROT_READ | PROT_WRITE;

static void reveal(void) { mprotect(memory, BYTES, PROT_READ | PROT_WRITE); }
static void conceal(void) { mprotect(memory, BYTES, protection); }

int PMPI_Pack(const void* from, int count, MPI_Datatype type, void* to, int bytes, int* at, MPI_Comm comm) {
    reveal();
    const int code =
        ((__typeof__(&PMPI_Pack))dlsym(RTLD_NEXT, "PMPI_Pack"))(from, count, type, to, bytes, at, comm);
    conceal();
    return code;
}

int PMPI_Unpack(const void* from, int bytes, int* at, void* to, int count, MPI_Datatype type, MPI_Comm comm) {
    reveal();
    const int code =
        ((__typeof__(&PMPI_Unpack))dlsym(RTLD_NEXT, "PMPI_Unpack"))(from, bytes, at, to, count, type, comm);
    conceal();
    return code;
}

// Any small library will do, under the runtime's name.
static void load_runtime(void) {
    char folder[] = "/tmp/sidewire-test-XXXXXX", path[64];
    Dl_info library;
    CHECK(dladdr(dlsym(dlopen("libBrokenLocale.so.1", RTLD_NOW), "__ctype_get_mb_cur_max"), &library),
          "found no library to copy");
    CHECK(mkdtemp(folder), "cannot make a folder");
    snprintf(path, sizeof path, "%s/libcuda.so.1", folder);
    const int from = open(library.dli_fname, O_RDONLY), to = open(path, O_WRONLY | O_CREAT, 0700);
    while (sendfile(to, from, NULL, MIB) > 0) continue;
    close(from);
    close(to);
    CHECK(dlopen(path, RTLD_NOW), "cannot load %s: %s", path, dlerror());
    unlink(path);
    rmdir(folder);
}

static void fill(void) {
    reveal();
    for (int i = 0; i < COUNT * (ranks + 2); i++) memory[i] = i;
    conceal();
}

static void check_calls(int root, bool blocking) {
    int* to = memory + COUNT * ranks;
    MPI_Datatype spaced = strided_type(COUNT, 2, MPI_INT);
    MPI_Request request = MPI_REQUEST_NULL;
    fill();
    if (blocking)
        MPI_Scatter(memory, COUNT, MPI_INT, to, 1, spaced, root, MPI_COMM_WORLD);
    else
        MPI_Iscatter(memory, COUNT, MPI_INT, to, 1, spaced, root, MPI_COMM_WORLD, &request);
    MPI_Type_free(&spaced);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (blocking)
        MPI_Allreduce(MPI_IN_PLACE, memory, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
        MPI_Iallreduce(MPI_IN_PLACE, memory, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    reveal();
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQUAL(memory[i], i * ranks);
        CHECK_EQUAL(to[2 * i], rank * COUNT + i);
        CHECK_EQUAL(to[2 * i + 1], COUNT * ranks + 2 * i + 1);
    }
}

static void a_communicator_in_use_never_touches_that_ranks_buffers(void) {
    memory = mmap(NULL, BYTES, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        load_runtime();
        protection = PROT_NONE;
    }
    for (int round = 0; round < 4; round++) check_calls(round % 2, round / 2);
}

// The test list looks for the line that says so.
static void a_new_communicator_goes_to_the_host_on_all_ranks(void) {
    MPI_Comm comm;
    MPI_Request request;
    int sums[2] = {1, 2};
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Iallreduce(MPI_IN_PLACE, &sums[0], 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Allreduce(MPI_IN_PLACE, &sums[1], 1, MPI_INT, MPI_SUM, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sums[0] == ranks && sums[1] == 2 * ranks, "the sums are %d and %d", sums[0], sums[1]);
    MPI_Comm_free(&comm);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_communicator_in_use_never_touches_that_ranks_buffers, ONCE, 2),
        CASE(a_new_communicator_goes_to_the_host_on_all_ranks, ONCE, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
