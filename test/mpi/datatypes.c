// Derived datatypes on every side of every operation.
#include <stddef.h>

#include "model.h"

static Recipe draw_recipe(uint64_t* random) {
    MPI_Datatype types[] = {MPI_UINT8_T, MPI_INT16_T,         MPI_INT, MPI_FLOAT, MPI_DOUBLE,
                            MPI_INT64_T, MPI_C_DOUBLE_COMPLEX};
    const Element* element = element_of(types[random_below(random, LENGTH(types))]);
    return (Recipe){random, element, random_below(random, 4) ? element->fields[0].size : 1};
}

static int common_multiple(int a, int b) {
    int multiple = a;
    while (multiple % b) multiple += a;
    return multiple;
}

// Moves at least `least_bytes` between the target shape and a random one; false if that needs too much room.
static bool try_transfer(const Window* window, MPI_Aint room, const Recipe* recipe, const Shape* target,
                         Verb verb, int least_bytes) {
    Shape local = random_shape(recipe, random_below(recipe->random, 4)), plain = plain_shape(recipe->element);
    const Shape* origin = random_below(recipe->random, 4) ? &local : target;
    const int period = common_multiple(origin->elements, target->elements);
    const int elements = period * (int)(1 + least_bytes / plain.extent / period);
    Transfer transfer = {verb,
                         MPI_SUM,
                         random_below(recipe->random, 2),
                         recipe->element,
                         {origin, elements / origin->elements},
                         {target, elements / target->elements},
                         {&plain, elements}};
    if (verb == GET || random_below(recipe->random, 2)) transfer.result = transfer.origin;
    const bool fits =
        side_bytes(transfer.origin) < room && side_bytes(transfer.target) + MARGIN + MARGIN < room;
    if (fits) check_transfer(window, &transfer);
    free_shape(&local);
    free_shape(&plain);
    return fits;
}

static void check_random_transfers(int count, int deepest, int least_bytes, MPI_Aint room) {
    uint64_t random = scramble(seed * 64 + flavour) + count;
    Window window = open_locked_window(room);
    for (int done = 0; done < count;) {
        const Recipe recipe = draw_recipe(&random);
        const Constructor outermost =
            count < CONSTRUCTORS ? random_below(&random, CONSTRUCTORS) : done % CONSTRUCTORS;
        Shape target = constructed_shape(&recipe, outermost, 1 + random_below(&random, deepest));
        done += try_transfer(&window, room, &recipe, &target, done % VERBS, least_bytes);
        free_shape(&target);
    }
    close_locked_window(&window);
}

static void every_constructor_with_every_verb(void) {
    check_random_transfers(CONSTRUCTORS * VERBS, 1, 0, 64 * KIB);
}
static void random_nested_types(void) { check_random_transfers(150, 4, 200, 128 * KIB); }
static void random_types_of_several_mebibytes(void) { check_random_transfers(VERBS, 3, 2 * MIB, 12 * MIB); }

static void a_negative_extent_runs_backwards(void) {
    Window window = open_locked_window(4 * KIB);
    const Element* element = element_of(MPI_INT);
    Shape plain = plain_shape(element), backwards = plain_shape(element);
    backwards.extent = -12;
    MPI_Type_create_resized(MPI_INT, 0, backwards.extent, &backwards.type);
    MPI_Type_commit(&backwards.type);
    const Side forward = {&plain, 50}, backward = {&backwards, 50};
    for (Verb verb = PUT; verb < VERBS; verb++) {
        check_transfer(&window, &(Transfer){verb, MPI_SUM, false, element, forward, backward, forward});
        check_transfer(&window, &(Transfer){verb, MPI_SUM, false, element, backward, forward, backward});
    }
    free_shape(&plain);
    free_shape(&backwards);
    close_locked_window(&window);
}

static void a_source_may_repeat_its_elements(void) {
    Window window = open_locked_window(100 * 8);
    const int64_t value = 3 + rank;
    MPI_Datatype repeated = strided_type(100, 0, MPI_INT64_T);
    MPI_Put(&value, 1, repeated, next_rank, window.starts[next_rank], 100, MPI_INT64_T, window.win);
    settle(&window);
    for (int i = 0; i < 100; i++) CHECK_EQUAL(window.words[i], 3 + previous_rank);
    MPI_Type_free(&repeated);
    close_locked_window(&window);
}

static MPI_Datatype record_type(const MPI_Aint offsets[3], MPI_Aint extent) {
    MPI_Datatype fields[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT}, record, spaced;
    MPI_Type_create_struct(3, (int[]){3, 1, 1}, offsets, fields, &record);
    MPI_Type_create_resized(record, 0, extent, &spaced);
    MPI_Type_free(&record);
    return committed(spaced);
}

static void fill_records(char* records, int count, MPI_Aint extent, const MPI_Aint offsets[3], int owner) {
    const int sizes[] = {3, sizeof(double), sizeof(short)};
    for (int i = 0; i < count; i++) {
        for (int field = 0; field < 3; field++) {
            const uint64_t bits = scramble((i * 3 + field) * ranks + owner);
            memcpy(records + i * extent + offsets[field], &bits, sizes[field]);
        }
    }
}

static void records_of_mixed_types_change_their_layout(void) {
    enum { N = 20000, LOCAL = 24, REMOTE = 17 };
    static const MPI_Aint local_offsets[] = {0, 8, 16}, remote_offsets[] = {13, 3, 0};
    static char local[N * LOCAL], expected[N * LOCAL];
    Window window = open_locked_window(N * REMOTE);
    MPI_Datatype local_type = record_type(local_offsets, LOCAL),
                 remote_type = record_type(remote_offsets, REMOTE);
    memset(local, 0x11, sizeof local);
    fill_records(local, N, LOCAL, local_offsets, rank);
    MPI_Put(local, N, local_type, next_rank, window.starts[next_rank], N, remote_type, window.win);
    settle(&window);
    memset(expected, 0, sizeof expected);
    fill_records(expected, N, REMOTE, remote_offsets, previous_rank);
    CHECK(memcmp(window.bytes, expected, N * REMOTE) == 0, "the records that were put differ");

    memset(local, 0x22, sizeof local);
    MPI_Get(local, N, local_type, next_rank, window.starts[next_rank], N, remote_type, window.win);
    MPI_Win_flush(next_rank, window.win);
    memset(expected, 0x22, sizeof expected);
    fill_records(expected, N, LOCAL, local_offsets, rank);
    CHECK(memcmp(local, expected, sizeof local) == 0, "the records that came back differ");
    MPI_Type_free(&local_type);
    MPI_Type_free(&remote_type);
    close_locked_window(&window);
}

static MPI_Datatype two_words_at(MPI_Aint first, MPI_Aint second) {
    MPI_Datatype type;
    MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){first, second}, MPI_INT64_T, &type);
    return committed(type);
}

static void absolute_addresses_from_bottom(void) {
    static int64_t in_data;
    int64_t on_stack = 10 + rank;
    Window window = open_locked_window(4 * 8);
    MPI_Aint first, second;
    in_data = 20 + rank;
    MPI_Get_address(&on_stack, &first);
    MPI_Get_address(&in_data, &second);
    MPI_Datatype local = two_words_at(first, second);
    MPI_Datatype remote = two_words_at(word_at(&window, next_rank, 3), word_at(&window, next_rank, 1));
    MPI_Put(MPI_BOTTOM, 1, local, next_rank, 0, 1, remote, window.win);
    MPI_Win_flush(next_rank, window.win);
    MPI_Accumulate(MPI_BOTTOM, 1, local, next_rank, 0, 1, remote, MPI_SUM, window.win);
    MPI_Win_flush(next_rank, window.win);
    MPI_Get(MPI_BOTTOM, 1, local, next_rank, 0, 1, remote, window.win);
    settle(&window);
    CHECK_EQUAL(on_stack, 2 * (10 + rank));
    CHECK_EQUAL(in_data, 2 * (20 + rank));
    CHECK_EQUAL(window.words[3], 2 * (10 + previous_rank));
    CHECK_EQUAL(window.words[1], 2 * (20 + previous_rank));
    MPI_Type_free(&local);
    MPI_Type_free(&remote);
    close_locked_window(&window);
}

static void empty_types_move_nothing(void) {
    Window window = open_locked_window(8);
    const MPI_Aint at = window.starts[next_rank];
    MPI_Datatype empty[4], padded;
    int64_t value = 9;
    MPI_Type_contiguous(0, MPI_INT64_T, &empty[0]);
    MPI_Type_vector(5, 0, 100, MPI_INT64_T, &empty[1]);
    MPI_Type_indexed(2, (int[]){0, 0}, (int[]){-1000, 1000}, MPI_INT64_T, &empty[2]);
    MPI_Type_create_resized(empty[0], 0, MIB, &empty[3]);
    MPI_Type_create_struct(2, (int[]){4, 1}, (MPI_Aint[]){MIB, 0}, (MPI_Datatype[]){empty[1], MPI_INT64_T},
                           &padded);
    for (int i = 0; i < LENGTH(empty); i++) {
        MPI_Type_commit(&empty[i]);
        MPI_Put(&value, 3, empty[i], next_rank, at, 3, empty[i], window.win);
        MPI_Get(&value, 3, empty[i], next_rank, at, 0, MPI_INT64_T, window.win);
        MPI_Accumulate(&value, 1, empty[i], next_rank, at, 1, empty[i], MPI_REPLACE, window.win);
        MPI_Type_free(&empty[i]);
    }
    settle(&window);
    CHECK_EQUAL(value, 9);
    CHECK_EQUAL(window.words[0], 0);
    settle(&window);
    MPI_Type_commit(&padded);
    MPI_Put(&value, 1, MPI_INT64_T, next_rank, at, 1, padded, window.win);
    settle(&window);
    CHECK_EQUAL(window.words[0], 9);
    MPI_Type_free(&padded);
    close_locked_window(&window);
}

static void a_type_may_be_freed_while_its_get_is_pending(void) {
    enum { N = 50000 };
    Window window = open_locked_window(N * 8);
    int64_t* spread = allocate_zeroed(3 * N, 8);
    for (int i = 0; i < N; i++) window.words[i] = i + 1;
    settle(&window);
    MPI_Datatype type = strided_type(N, 3, MPI_INT64_T);
    MPI_Get(spread, 1, type, next_rank, window.starts[next_rank], N, MPI_INT64_T, window.win);
    MPI_Type_free(&type);
    type = strided_type(N, 2, MPI_INT64_T);
    MPI_Win_flush(next_rank, window.win);
    for (int i = 0; i < 3 * N; i++) CHECK_EQUAL(spread[i], i % 3 ? 0 : i / 3 + 1);
    MPI_Type_free(&type);
    free(spread);
    close_locked_window(&window);
}

static MPI_Datatype picked_words(int count, int shift, int places[]) {
    MPI_Datatype type;
    for (int i = 0; i < count; i++) places[i] = 3 * i + (int)(scramble(i + shift) % 3);
    MPI_Type_create_indexed_block(count, 1, places, MPI_INT64_T, &type);
    return committed(type);
}

// A handle is known by its description or by an attribute, depending on its length and on its past.
static void lists_of_every_length_may_be_kept_or_made_anew(void) {
    enum { LONGEST = 2500, KEPT = 5 };
    static const int counts[KEPT] = {7, 30, 60, 700, LONGEST};
    static int places[KEPT][LONGEST];
    static int64_t got[LONGEST];
    Window window = open_locked_window(3 * LONGEST * 8);
    MPI_Datatype types[KEPT];
    for (int i = 0; i < 3 * LONGEST; i++) window.words[i] = i;
    for (int k = 0; k < KEPT; k++) types[k] = picked_words(counts[k], 0, places[k]);
    settle(&window);
    for (int round = 0; round < 600; round++) {
        const int k = round % KEPT;
        if (round < 300 || round % 41 == 0) {
            MPI_Type_free(&types[k]);
            types[k] = picked_words(counts[k], round / 10, places[k]);
        }
        MPI_Get(got, counts[k], MPI_INT64_T, next_rank, window.starts[next_rank], 1, types[k], window.win);
        MPI_Win_flush(next_rank, window.win);
        for (int i = 0; i < counts[k]; i++) CHECK_EQUAL(got[i], places[k][i]);
    }
    for (int k = 0; k < KEPT; k++) MPI_Type_free(&types[k]);
    close_locked_window(&window);
}

// Only the last rank has the memory, and only a few of its pages are touched.
static void displacements_past_four_gibibytes(void) {
    const MPI_Aint far = ((MPI_Aint)1 << 29) + 512, stride = far / 2 * 8;
    const int last = ranks - 1;
    Window window = open_untouched_window(MPI_COMM_WORLD, rank == last ? (far + 2) * 8 : 8, 1, MPI_INFO_NULL);
    const int64_t values[] = {1, 2, 3};
    MPI_Datatype spread;
    MPI_Type_create_hvector(3, 1, stride, MPI_INT64_T, &spread);
    MPI_Type_commit(&spread);
    MPI_Win_lock_all(0, window.win);
    if (rank == last) window.words[far + 1] = 0;
    if (rank == 0) MPI_Put(values, 3, MPI_INT64_T, last, window.starts[last], 1, spread, window.win);
    settle(&window);
    MPI_Accumulate(values, 3, MPI_INT64_T, last, window.starts[last], 1, spread, MPI_SUM, window.win);
    fetch_word(&window, last, far + 1, MPI_SUM, 5);
    settle(&window);
    for (int i = 0; i < 3 && rank == last; i++)
        CHECK_EQUAL(window.words[far / 2 * i], values[i] * (ranks + 1));
    CHECK_EQUAL(get_word(&window, last, far + 1), 5 * ranks);
    MPI_Type_free(&spread);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(every_constructor_with_every_verb, EVERY_FLAVOUR, 1),
        CASE(random_nested_types, EVERY_FLAVOUR, 1),
        CASE(random_types_of_several_mebibytes, EACH_PATH, 1),
        CASE(a_negative_extent_runs_backwards, EVERY_FLAVOUR, 1),
        CASE(a_source_may_repeat_its_elements, EACH_PATH, 1),
        CASE(records_of_mixed_types_change_their_layout, EVERY_FLAVOUR, 1),
        CASE(absolute_addresses_from_bottom, EVERY_FLAVOUR, 1),
        CASE(empty_types_move_nothing, EVERY_FLAVOUR, 1),
        CASE(a_type_may_be_freed_while_its_get_is_pending, EACH_PATH, 1),
        CASE(lists_of_every_length_may_be_kept_or_made_anew, EACH_PATH, 1),
        CASE(displacements_past_four_gibibytes, EACH_PATH | DYNAMIC, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
