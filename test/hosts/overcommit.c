// Under strict overcommit, Linux refuses memory when it is asked for. A shared file's pages are charged only
// when they are touched, and there the refusal is a SIGBUS.
#include "support.h"

static int64_t meminfo_bytes(const char* format) {
    char line[256];
    long kibibytes = -1;
    FILE* file = fopen("/proc/meminfo", "r");
    CHECK(file, "cannot read /proc/meminfo");
    while (fgets(line, sizeof line, file) && sscanf(line, format, &kibibytes) != 1) continue;
    fclose(file);
    CHECK(kibibytes >= 0, "/proc/meminfo has no line like '%s'", format);
    return kibibytes * KIB;
}

static void a_window_within_the_limit_works(void) {
    Window window = open_locked_window(MIB);
    CHECK_EQUAL(fetch_word(&window, next_rank, MIB / 8 - 1, MPI_SUM, 3), 0);
    CHECK_EQUAL(get_word(&window, next_rank, MIB / 8 - 1), 3);
    close_locked_window(&window);
}

static int ask_for(MPI_Aint bytes, MPI_Comm comm) {
    void* memory;
    MPI_Win win;
    if (flavour == ALLOCATE) return MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &memory, &win);
    return MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, comm, &memory, &win);
}

// The machine has this much memory free, so only the commit limit stands in the way.
static MPI_Aint just_too_much(void) { return meminfo_bytes("CommitLimit: %ld") + 64 * MIB; }

// Of one rank, since hosts hang when some ranks get their memory and others do not.
static void a_window_past_the_limit_is_refused(void) {
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (rank == 0)
        CHECK(ask_for(just_too_much(), comm) != MPI_SUCCESS, "the window was made, and cannot be filled");
    MPI_Comm_free(&comm);
    a_window_within_the_limit_works();
}

static void a_mapped_block_past_the_limit_is_refused(void) {
    void* memory = &memory;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpool_hints", "sidewire");
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    // MPICH's own MPI_Alloc_mem reports success, and gives an address just past null.
    if (rank == 0 && class_of(MPI_Alloc_mem(just_too_much(), info, &memory)) != MPI_ERR_NO_MEM)
        CHECK((uintptr_t)memory < 4 * KIB, "the block was allocated, and cannot be filled");
    MPI_Info_free(&info);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_window_within_the_limit_works, EVERY_FLAVOUR, 1),
        CASE(a_window_past_the_limit_is_refused, ALLOCATE | SHARED, 1),
        CASE(a_mapped_block_past_the_limit_is_refused, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
