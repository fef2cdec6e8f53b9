// The results of allreduce, scatter and barrier. The test list runs it with each algorithm forced.
#include <time.h>

#include "model.h"

typedef enum { BLOCKING, NONBLOCKING } Form;

static void allreduce(Form form, const void* from, void* to, int count, MPI_Datatype type, MPI_Op op) {
    MPI_Request request;
    if (form == BLOCKING) {
        MPI_Allreduce(from, to, count, type, op, MPI_COMM_WORLD);
        return;
    }
    MPI_Iallreduce(from, to, count, type, op, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void scatter(Form form, const void* from, int from_count, MPI_Datatype from_type, void* to,
                    int to_count, MPI_Datatype to_type, int root) {
    MPI_Request request;
    if (form == BLOCKING) {
        MPI_Scatter(from, from_count, from_type, to, to_count, to_type, root, MPI_COMM_WORLD);
        return;
    }
    MPI_Iscatter(from, from_count, from_type, to, to_count, to_type, root, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Small enough that sums and products of nine are exact in any order.
static Value operand(const Element* element, int who, int index) {
    const uint64_t key = seed + 1000 * (uint64_t)index + who;
    if (!(element->group & (FLOATING | COMPLEX))) return sample_value(element, key);
    return (Value){{(int)(scramble(key) % 5) - 2, element->group == COMPLEX ? (int)(key % 3) - 1 : 0}};
}

static void check_reduction(const Element* element, const Operation* operation, int count, Form form) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(element->type, &lower, &extent);
    char* from = allocate_zeroed(count, extent);
    char* to = allocate_zeroed(count, extent);
    for (int i = 0; i < count; i++) store_value(element, from + i * extent, operand(element, rank, i));
    allreduce(form, from, to, count, element->type, operation->op);
    for (int i = 0; i < count; i++) {
        Value expected = operand(element, 0, i);
        for (int who = 1; who < ranks; who++)
            expected = combine(element, operation->op, expected, operand(element, who, i));
        CHECK(same_value(load_value(element, to + i * extent), expected), "%s of %d %s: item %d is wrong",
              operation->name, count, element->name, i);
    }
    free(from);
    free(to);
}

static void every_operation_reduces_every_type(void) {
    int calls = 0;
    for (const Element* element = all_elements(); element->name; element++)
        for (const Operation* operation = all_operations(); operation->op != MPI_REPLACE; operation++)
            if (operation->groups & element->group) check_reduction(element, operation, 21, calls++ % 2);
}

static void long_vectors_of_padded_pairs_are_cut_between_elements(void) {
    const Operation maxloc = {"MPI_MAXLOC", MPI_MAXLOC, PAIR};
    check_reduction(element_of(MPI_DOUBLE_INT), &maxloc, 23003, BLOCKING);
    check_reduction(element_of(MPI_SHORT_INT), &maxloc, 7001, NONBLOCKING);
}

static const int lengths[] = {0, 1, 6, 7, 128, 513, 1024, 4097, 33333, 300007};

static void check_sum(int count, Form form, bool in_place) {
    int64_t* from = allocate_zeroed(count, sizeof *from);
    int64_t* to = allocate_zeroed(count + 1, sizeof *to);
    for (int i = 0; i < count; i++) (in_place ? to : from)[i] = (int64_t)(i + count) * (rank + 1);
    allreduce(form, in_place ? MPI_IN_PLACE : from, to, count, MPI_INT64_T, MPI_SUM);
    for (int i = 0; i < count; i++) CHECK_EQUAL(to[i], (int64_t)(i + count) * ranks * (ranks + 1) / 2);
    CHECK_EQUAL(to[count], 0);
    free(from);
    free(to);
}

static void vectors_of_any_length_are_summed(void) {
    // Open MPI 4 makes no request for an empty Iallreduce.
    check_sum(0, BLOCKING, false);
    for (int i = 1; i < LENGTH(lengths); i++) {
        check_sum(lengths[i], BLOCKING, i % 2);
        check_sum(lengths[i], NONBLOCKING, (i + 1) % 2);
    }
}

static int64_t digest(const double* values, int count) {
    uint64_t sum = 0, bits;
    for (int i = 0; i < count; i++) {
        memcpy(&bits, &values[i], sizeof bits);
        sum = scramble(sum ^ bits);
    }
    return (int64_t)(sum >> 8);
}

static void check_same_bits(int count, MPI_Op op) {
    double* from = allocate_zeroed(count, sizeof *from);
    double* to = allocate_zeroed(count, sizeof *to);
    for (int i = 0; i < count; i++) {
        const uint64_t bits = scramble(seed + (uint64_t)i * ranks + rank);
        from[i] = op == MPI_SUM ? (double)(int32_t)bits / 3 / (1 << (bits >> 40) % 20)
                  : bits % 2    ? 0.0
                                : -0.0;
    }
    int64_t first = 0;
    for (int round = 0; round < 3; round++) {
        if (rank == round * (ranks - 1) / 2) sleep_microseconds(1000);
        allreduce(round % 2, from, to, count, MPI_DOUBLE, op);
        if (round == 0) first = digest(to, count);
        CHECK_EQUAL(digest(to, count), first);
    }
    CHECK_EQUAL(sum_over_ranks(first), first * ranks);
    free(from);
    free(to);
}

static void all_ranks_get_the_same_bits_whoever_is_late(void) {
    for (int count = 5; count < 50000; count *= 70) {
        check_same_bits(count, MPI_SUM);
        check_same_bits(count, MPI_MAX);
    }
}

static void check_scatter(int count, int root, Form form, bool in_place) {
    int* from = rank == root ? allocate_zeroed((size_t)count * ranks, sizeof *from) : NULL;
    int* to = allocate_zeroed(count + 1, sizeof *to);
    for (int i = 0; from && i < count * ranks; i++) from[i] = i + root + 1;
    const bool stays = in_place && rank == root;
    scatter(form, from, from ? count : -1, from ? MPI_INT : MPI_DATATYPE_NULL, stays ? MPI_IN_PLACE : to,
            count, MPI_INT, root);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL((stays ? from + rank * count : to)[i], rank * count + i + root + 1);
    CHECK_EQUAL(to[count], 0);
    free(from);
    free(to);
}

static void blocks_of_any_length_come_from_any_root(void) {
    for (int root = 0; root < ranks; root++) check_scatter(3, root, root % 2, root % 3 == 1);
    for (int i = 0; i < LENGTH(lengths); i++) {
        check_scatter(lengths[i], i % ranks, BLOCKING, i % 2);
        check_scatter(lengths[i], (i + ranks / 2) % ranks, NONBLOCKING, (i + 1) % 2);
    }
}

static void no_data_may_be_a_zero_count_or_an_empty_type(void) {
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    int untouched = 7;
    scatter(NONBLOCKING, &untouched, 0, MPI_INT, &untouched + 1, rank % 2, rank % 2 ? empty : MPI_INT, 0);
    CHECK_EQUAL(untouched, 7);
    MPI_Type_free(&empty);
    check_scatter(2, 0, BLOCKING, false);
}

// Every rank builds the root's shape, and one of its own for the same number of elements.
static void check_shapes(uint64_t* random, int items, int root, Form form) {
    const Element* element = element_of(MPI_INT);
    const Recipe recipe = {random, element, sizeof(int)};
    Shape sent = random_shape(&recipe, 2);
    const int count = sent.elements * items;
    Shape kept = spaced_shape(element, count, 1 + rank % 3);
    const Side all = {&sent, items * ranks}, own = {&kept, 1};
    char* from = allocate_zeroed(side_bytes(all), 1);
    char* to = allocate_zeroed(side_bytes(own), 1);
    char* expected = allocate_zeroed(side_bytes(own), 1);
    for (int i = 1; i <= count * ranks; i++) memcpy(from + side_offset(all, i - 1), &i, sizeof i);
    for (int i = 0; i < count; i++)
        memcpy(expected + side_offset(own, i), &(int){rank * count + i + 1}, sizeof i);
    scatter(form, from + side_anchor(all), items, sent.type, to + side_anchor(own), 1, kept.type, root);
    CHECK(memcmp(to, expected, side_bytes(own)) == 0, "a block of %d elements, or a gap, is wrong", count);
    free(from);
    free(to);
    free(expected);
    free_shape(&sent);
    free_shape(&kept);
}

static void the_root_and_the_leaves_may_use_different_datatypes(void) {
    uint64_t random = seed;
    for (int round = 0; round < 16; round++)
        check_shapes(&random, round % 8 == 7 ? 700 : 1 + round % 3, round % ranks, round / 2 % 2);
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

// The tests' hosts share one clock.
static void no_rank_leaves_a_barrier_before_all_have_come(void) {
    for (int late = 0; late < ranks; late++) {
        if (rank == late) sleep_microseconds(2000);
        int64_t last_came = now();
        MPI_Barrier(MPI_COMM_WORLD);
        const int64_t left = now();
        MPI_Allreduce(MPI_IN_PLACE, &last_came, 1, MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD);
        CHECK(left >= last_came, "left before rank %d came", late);
    }
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(every_operation_reduces_every_type, ONCE, 2),
        CASE(long_vectors_of_padded_pairs_are_cut_between_elements, ONCE, 1),
        CASE(vectors_of_any_length_are_summed, ONCE, 1),
        CASE(all_ranks_get_the_same_bits_whoever_is_late, ONCE, 1),
        CASE(blocks_of_any_length_come_from_any_root, ONCE, 1),
        CASE(no_data_may_be_a_zero_count_or_an_empty_type, ONCE, 1),
        CASE(the_root_and_the_leaves_may_use_different_datatypes, ONCE, 1),
        CASE(no_rank_leaves_a_barrier_before_all_have_come, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
