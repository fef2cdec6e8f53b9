// Memory that is freed and made again must not be reached through a network card's old registration, whether
// that is Sidewire's or the host's. Only on a verbs device can the old pages outlive their mapping.
#include <sys/mman.h>

#include "support.h"

// A long transfer goes by RDMA. It covers both ends of the memory, since emulation makes the rest slow.
enum { ROUNDS = 3, END_WORDS = 128 * KIB / 8 };
static const MPI_Aint sizes[] = {16 * KIB, 256 * KIB, 16 * MIB};
static int64_t outgoing[END_WORDS], incoming[END_WORDS];
static int64_t stamp;  // New for each transfer, and the same on all ranks.

static void fill(int64_t* words, int count) {
    stamp++;
    for (int i = 0; i < count; i++) words[i] = stamp;
}

static void check_words(const int64_t* words, int count, const char* what) {
    int wrong = 0;
    for (int i = 0; i < count; i++) wrong += words[i] != stamp;
    CHECK(wrong == 0, "%s: %d of %d words are wrong", what, wrong, count);
}

static void pass_on(const int64_t* from, int64_t* to, int count, const char* what) {
    MPI_Sendrecv(from, count, MPI_INT64_T, next_rank, 0, to, count, MPI_INT64_T, previous_rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    check_words(to, count, what);
}

static void send_and_receive(int64_t* words, int count) {
    fill(words, count);
    pass_on(words, incoming, count, "the host's send");
    fill(outgoing, count);
    pass_on(outgoing, words, count, "the host's receive");
}

static void put_and_get(const Window* window, MPI_Aint first, int count) {
    const MPI_Aint at = word_at(window, next_rank, first);
    fill(outgoing, count);
    MPI_Win_fence(0, window->win);
    MPI_Put(outgoing, count, MPI_INT64_T, next_rank, at, count, MPI_INT64_T, window->win);
    MPI_Win_fence(0, window->win);
    check_words(window->words + first, count, "a put");
    fill(window->words + first, count);
    MPI_Win_fence(0, window->win);
    MPI_Get(incoming, count, MPI_INT64_T, next_rank, at, count, MPI_INT64_T, window->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    check_words(incoming, count, "a get");
}

static int words_at_an_end(MPI_Aint bytes) { return bytes / 8 < END_WORDS ? (int)(bytes / 8) : END_WORDS; }

static void use_window(const Window* window, MPI_Aint bytes) {
    const int count = words_at_an_end(bytes);
    put_and_get(window, 0, count);
    send_and_receive(window->words + bytes / 8 - count, count);
}

static void with_each_size(void (*round)(MPI_Aint bytes)) {
    for (int size = 0; size < LENGTH(sizes); size++)
        for (int i = 0; i < ROUNDS; i++) round(sizes[size]);
}

static void window_round(MPI_Aint bytes) {
    Window window = open_untouched_window(MPI_COMM_WORLD, bytes, 1, MPI_INFO_NULL);
    use_window(&window, bytes);
    close_window(&window);
}

static void mapping_round(MPI_Aint bytes) {
    Window window = {.starts = allocate_zeroed(ranks, sizeof(MPI_Aint))};
    window.bytes = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(window.bytes != MAP_FAILED, "no memory for a mapping");
    MPI_Win_create(window.bytes, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
    check_served(window.win);
    use_window(&window, bytes);
    MPI_Win_free(&window.win);
    munmap(window.bytes, bytes);
    free(window.starts);
}

static void block_round(MPI_Aint bytes) {
    int64_t* words = allocate_exposable(bytes);
    send_and_receive(words, words_at_an_end(bytes));
    free_exposable(words);
}

// The owner's free must also reach the registration of the view that its neighbour has.
static void neighbour_round(MPI_Aint bytes) {
    Window window = open_untouched_window(MPI_COMM_WORLD, bytes, 1, MPI_INFO_NULL);
    int64_t* theirs;
    MPI_Aint size;
    int unit;
    MPI_Win_shared_query(window.win, next_rank, &size, &unit, &theirs);
    MPI_Win_fence(0, window.win);
    send_and_receive(theirs, words_at_an_end(bytes));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    check_words(window.words, words_at_an_end(bytes), "a neighbour's receive");
    close_window(&window);
}

static void windows_are_made_again(void) { with_each_size(window_round); }
static void mappings_are_made_again(void) { with_each_size(mapping_round); }
static void blocks_are_allocated_again(void) { with_each_size(block_round); }
static void a_neighbours_part_is_made_again(void) { with_each_size(neighbour_round); }

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(windows_are_made_again, EVERY_FLAVOUR, 2),
        CASE(mappings_are_made_again, ONCE, 2),
        CASE(blocks_are_allocated_again, CREATE_MAPPED, 2),
        CASE(a_neighbours_part_is_made_again, SHARED, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
