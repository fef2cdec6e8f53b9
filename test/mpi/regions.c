// Attaching and detaching the regions of a dynamic window.
#include "support.h"

// Gives this rank's addresses to the rank that accesses it, and returns those of the next rank.
static void exchange_addresses(MPI_Aint* addresses, int count) {
    MPI_Sendrecv_replace(addresses, count, MPI_AINT, previous_rank, 0, next_rank, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
}

static MPI_Aint next_ranks_address(void* memory) {
    MPI_Aint address;
    MPI_Get_address(memory, &address);
    exchange_addresses(&address, 1);
    return address;
}

static void attach_use_and_detach(MPI_Win win, int count, size_t words, int64_t tag) {
    int64_t** regions = allocate_zeroed(count, sizeof(void*));
    int64_t* values = allocate_zeroed(count, sizeof *values);
    MPI_Aint* last_words = allocate_zeroed(count, sizeof *last_words);
    for (int i = 0; i < count; i++) regions[i] = allocate_exposable(words * 8);
    for (int step = 0; step < count; step++) {
        const int i = (int)(step * 7919L % count);
        MPI_Win_attach(win, regions[i], words * 8);
        MPI_Get_address(regions[i] + words - 1, &last_words[i]);
        values[i] = tag + i;
    }
    exchange_addresses(last_words, count);
    MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, win);
    for (int i = 0; i < count; i++)
        MPI_Put(&values[i], 1, MPI_INT64_T, next_rank, last_words[i], 1, MPI_INT64_T, win);
    MPI_Win_flush(next_rank, win);
    for (int i = 0; i < count; i++)
        MPI_Accumulate(&values[i], 1, MPI_INT64_T, next_rank, last_words[i], 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_unlock(next_rank, win);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int odd = 0; odd < 2; odd++) {
        for (int i = odd; i < count; i += 2) {
            MPI_Win_detach(win, regions[i]);
            CHECK_EQUAL(regions[i][words - 1], 2 * (tag + i));
            free_exposable(regions[i]);
        }
    }
    free(regions);
    free(values);
    free(last_words);
}

static void new_regions_take_the_addresses_of_old_ones(void) {
    MPI_Win win = open_empty_dynamic_window();
    for (int round = 1; round <= 5; round++) attach_use_and_detach(win, 1, MIB, round);
    for (int round = 1; round <= 5; round++) attach_use_and_detach(win, 16, 5, 100 * round);
    for (int round = 1; round <= 2; round++) attach_use_and_detach(win, 1000, 600, 10000 * round);
    MPI_Win_free(&win);
}

// With a linear search this takes minutes, and runs into the time-out.
static void a_hundred_thousand_regions(void) {
    MPI_Win win = open_empty_dynamic_window();
    attach_use_and_detach(win, 100000, 2, 1);
    MPI_Win_free(&win);
}

// Attaches three regions of `words` words, `pitch` apart, and accesses all of them in one operation.
static void check_access_across_regions(int words, int pitch) {
    MPI_Win win = open_empty_dynamic_window();
    int64_t *memory = allocate_exposable(3 * pitch * 8), *values = allocate_zeroed(3 * words, 8);
    MPI_Datatype type;
    MPI_Type_vector(3, words, pitch, MPI_INT64_T, &type);
    MPI_Type_commit(&type);
    memset(memory, 0, 3 * pitch * 8);
    for (int i = 2; i >= 0; i--) MPI_Win_attach(win, memory + i * pitch, words * 8);
    for (int i = 0; i < 3 * words; i++) values[i] = 1 + i;
    const MPI_Aint start = next_ranks_address(memory);
    MPI_Win_fence(0, win);
    MPI_Put(values, 3 * words, MPI_INT64_T, next_rank, start, 1, type, win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(values, 3 * words, MPI_INT64_T, next_rank, start, 1, type, MPI_SUM, win);
    MPI_Win_fence(0, win);
    MPI_Get(values, 3 * words, MPI_INT64_T, next_rank, start, 1, type, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    for (int i = 0; i < 3 * words; i++) CHECK_EQUAL(values[i], 2 * (1 + i));
    for (int i = 0; i < 3 * pitch; i++)
        CHECK_EQUAL(memory[i], i % pitch < words ? 2 * (1 + i / pitch * words + i % pitch) : 0);
    MPI_Type_free(&type);
    MPI_Win_free(&win);
    free_exposable(memory);
    free(values);
}

static void one_access_may_span_adjacent_regions(void) {
    check_access_across_regions(5, 5);
    check_access_across_regions(30000, 30000);
}

static void gaps_may_lie_outside_the_regions(void) {
    check_access_across_regions(5, 9);
    check_access_across_regions(30000, 31000);
}

static void one_type_may_join_both_kinds_of_memory(void) {
    MPI_Win win = open_empty_dynamic_window();
    int64_t *plain = allocate_zeroed(1, 8), *mapped = allocate_exposable(8);
    const int64_t values[] = {5, 6};
    MPI_Datatype both;
    MPI_Win_attach(win, plain, 8);
    MPI_Win_attach(win, mapped, 8);
    MPI_Aint addresses[2];
    MPI_Get_address(mapped, &addresses[0]);
    MPI_Get_address(plain, &addresses[1]);
    exchange_addresses(addresses, 2);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT64_T, &both);
    MPI_Type_commit(&both);
    int64_t old = 0;
    MPI_Win_fence(0, win);
    MPI_Accumulate(values, 2, MPI_INT64_T, next_rank, 0, 1, both, MPI_REPLACE, win);
    MPI_Fetch_and_op(values, &old, MPI_INT64_T, next_rank, addresses[0], MPI_SUM, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_EQUAL(old, 5);
    CHECK_EQUAL(*mapped, 10);
    CHECK_EQUAL(*plain, 6);
    MPI_Type_free(&both);
    MPI_Win_free(&win);
    free_exposable(mapped);
    free(plain);
}

static void regions_come_and_go_while_others_are_accessed(void) {
    enum { ROUNDS = 300, BATCH = 20 };
    const int64_t one = 1;
    Window window = open_locked_window(8);
    for (int round = 0; round < ROUNDS; round++) {
        void* extra[BATCH];
        for (int i = 0; i < BATCH; i++) {
            extra[i] = allocate_exposable(64);
            MPI_Win_attach(window.win, extra[i], 64);
            add_word(&window, next_rank, 0, &one);
        }
        for (int i = 0; i < BATCH; i++) {
            MPI_Win_detach(window.win, extra[i]);
            free_exposable(extra[i]);
        }
        MPI_Win_flush(next_rank, window.win);
    }
    settle(&window);
    CHECK_EQUAL(window.words[0], ROUNDS * BATCH);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(new_regions_take_the_addresses_of_old_ones, ANY_DYNAMIC, 1),
        CASE(a_hundred_thousand_regions, ANY_DYNAMIC, 1),
        CASE(one_access_may_span_adjacent_regions, ANY_DYNAMIC, 1),
        CASE(gaps_may_lie_outside_the_regions, ANY_DYNAMIC, 1),
        CASE(one_type_may_join_both_kinds_of_memory, DYNAMIC_MAPPED, 1),
        CASE(regions_come_and_go_while_others_are_accessed, ANY_DYNAMIC, 2),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
