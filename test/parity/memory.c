// Memory behaves as the host's does, and address space follows what is used.
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

static int64_t address_space(void) {
    long pages = 0;
    FILE* file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld", &pages) == 1, "cannot read /proc/self/statm");
    fclose(file);
    return pages * getpagesize();
}

static void allocated_memory_is_private_after_a_fork(void) {
    const MPI_Aint sizes[] = {8, 16 * MIB};
    for (int i = 0; i < LENGTH(sizes); i++) {
        volatile char* memory;
        MPI_Alloc_mem(sizes[i], MPI_INFO_NULL, (void*)&memory);
        memory[0] = 1;
        const pid_t child = fork();
        if (child == 0) memory[0] = 2, _exit(0);
        CHECK_EQUAL(waitpid(child, NULL, 0), child);
        CHECK_EQUAL(memory[0], 1);
        MPI_Free_mem((void*)memory);
    }
}

// A host maps every rank's part.
static void windows_take_the_address_space_that_they_hold(void) {
    enum { MOST = 400, SLACK = 4 * MIB };
    static Window windows[MOST];
    const struct {
        int count;
        int64_t bytes;
    } shapes[] = {{6, 128 * MIB}, {MOST, 200 * KIB}, {MOST, 40 * KIB}};
    for (int shape = 0; shape < LENGTH(shapes); shape++) {
        const int64_t before = address_space(), held = shapes[shape].count * shapes[shape].bytes * ranks;
        for (int i = 0; i < shapes[shape].count; i++)
            windows[i] = open_untouched_window(MPI_COMM_WORLD, shapes[shape].bytes, 1, MPI_INFO_NULL);
        CHECK(address_space() - before < held + held / 6 + SLACK, "%ld bytes are mapped for %ld",
              address_space() - before, held);
        for (int i = 0; i < shapes[shape].count; i++) close_window(&windows[i]);
        CHECK(address_space() - before < held / 8 + SLACK, "%ld bytes stay mapped", address_space() - before);
    }
}

// The host's own share is taken out, by making the communicators first.
static void communicators_share_their_buffers(void) {
    enum { COMMUNICATORS = 300, COUNT = MIB / 8 };
    static MPI_Comm comms[COMMUNICATORS];
    int64_t* values = allocate_zeroed(COUNT, sizeof *values);
    for (int i = 0; i < COMMUNICATORS; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    const int64_t memory = memory_held(), space = address_space();
    for (int i = 0; i < COMMUNICATORS; i++) {
        for (int count = COUNT; count > 0; count /= 20) {
            values[count - 1] = i;
            MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, comms[i]);
            CHECK_EQUAL(values[count - 1], i * ranks);
        }
    }
    CHECK(memory_held() - memory < 6 * MIB, "%ld more bytes are held", memory_held() - memory);
    CHECK(address_space() - space < 8 * MIB, "%ld more bytes are mapped", address_space() - space);
    for (int i = 0; i < COMMUNICATORS; i++) MPI_Comm_free(&comms[i]);
    free(values);
}

static void a_window_may_start_at_the_bottom_of_memory(void) {
    static int64_t word;
    const int64_t amount = 1 + rank;
    MPI_Aint own, next;
    MPI_Win win;
    MPI_Get_address(&word, &own);
    MPI_Sendrecv(&own, 1, MPI_AINT, previous_rank, 0, &next, 1, MPI_AINT, next_rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_create(MPI_BOTTOM, INT64_MAX, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_served(win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(&amount, 1, MPI_INT64_T, next_rank, next, 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Accumulate(&amount, 1, MPI_INT64_T, rank, own, 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_EQUAL(word, amount + 1 + previous_rank);
    MPI_Win_free(&win);
}

static void a_window_of_whole_pages_starts_on_one(void) {
    Window small = open_window(8), window = open_window(8 * KIB);
    CHECK_EQUAL((uintptr_t)window.bytes % (4 * KIB), 0);
    close_window(&window);
    close_window(&small);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(allocated_memory_is_private_after_a_fork, ONCE, 1),
        CASE(windows_take_the_address_space_that_they_hold, ALLOCATE | SHARED, 2),
        CASE(a_window_of_whole_pages_starts_on_one, ALLOCATE | SHARED, 1),
        CASE(communicators_share_their_buffers, ONCE, 2),
        CASE(a_window_may_start_at_the_bottom_of_memory, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
