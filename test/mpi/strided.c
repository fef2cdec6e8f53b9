// The calls of <sidewire.h> against loops over every element, with Sidewire and without.

#include <complex.h>
#undef I
#include <sidewire.h>

#include "support/support.h"

enum { BYTES = 4 * MIB, MOST_LEVELS = 9 };

typedef struct {
    MPI_Datatype type;
    int size;
} Kind;

typedef struct {
    int levels;
    int counts[MOST_LEVELS + 1];
    int strides[2][MOST_LEVELS];  // Local, then target.
    int starts[2];
} Patch;

static Kind kind_of(int index) {
    const Kind kinds[] = {{MPI_INT, 4},
                          {MPI_LONG, 8},
                          {MPI_FLOAT, 4},
                          {MPI_DOUBLE, 8},
                          {MPI_C_FLOAT_COMPLEX, 8},
                          {MPI_C_DOUBLE_COMPLEX, 16}};
    return kinds[index % LENGTH(kinds)];
}

// Every value is a small whole number, so that each type holds sums and products exactly.
static double complex load(Kind kind, const void* at) {
    if (kind.type == MPI_INT) return *(const int*)at;
    if (kind.type == MPI_LONG) return (double)*(const long*)at;
    if (kind.type == MPI_FLOAT) return *(const float*)at;
    if (kind.type == MPI_DOUBLE) return *(const double*)at;
    return kind.size == 8 ? *(const float complex*)at : *(const double complex*)at;
}

static void store(Kind kind, void* at, double complex value) {
    if (kind.type == MPI_INT) *(int*)at = (int)creal(value);
    if (kind.type == MPI_LONG) *(long*)at = (long)creal(value);
    if (kind.type == MPI_FLOAT) *(float*)at = (float)creal(value);
    if (kind.type == MPI_DOUBLE) *(double*)at = creal(value);
    if (kind.type == MPI_C_FLOAT_COMPLEX) *(float complex*)at = (float complex)value;
    if (kind.type == MPI_C_DOUBLE_COMPLEX) *(double complex*)at = value;
}

static void fill(Kind kind, char* data, int bytes, int salt) {
    for (int at = 0; at < bytes; at += kind.size)
        store(kind, data + at, 1 + (at / 4 + salt) % 97 + (1 + at % 13) * _Complex_I);
}

static Patch random_patch(uint64_t* state, int size, int* bytes) {
    Patch patch = {random_below(state, MOST_LEVELS + 1), {0}, {{0}}, {0}};
    const int most = patch.levels <= 2 ? 40 : patch.levels <= 4 ? 6 : 2;
    patch.counts[0] = size * (1 + random_below(state, most));
    for (int level = 1; level <= patch.levels; level++) patch.counts[level] = 1 + random_below(state, most);
    *bytes = 0;
    for (int side = 0; side < 2; side++) {
        int span = patch.counts[0];
        for (int level = 0; level < patch.levels; level++) {
            const int stride = span + size * random_below(state, 3);
            const bool backwards = random_below(state, 5) == 0;
            patch.strides[side][level] = backwards ? -stride : stride;
            patch.starts[side] += backwards ? stride * (patch.counts[level + 1] - 1) : 0;
            span = stride * patch.counts[level + 1];
        }
        if (span > *bytes) *bytes = span;
    }
    return patch;
}

// A null scale copies; `to_side` says which strides belong to `to`.
static void model(Kind kind, const void* scale, const Patch* patch, int level, int to_side, char* to,
                  const char* from) {
    for (int at = 0; level == 0 && at < patch->counts[0]; at += kind.size)
        store(
            kind, to + at,
            scale ? load(kind, to + at) + load(kind, scale) * load(kind, from + at) : load(kind, from + at));
    for (long row = 0; level > 0 && row < patch->counts[level]; row++)
        model(kind, scale, patch, level - 1, to_side, to + row * patch->strides[to_side][level - 1],
              from + row * patch->strides[1 - to_side][level - 1]);
}

static void open_epoch(const Window* window, bool fenced) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (fenced)
        MPI_Win_fence(0, window->win);
    else
        MPI_Win_lock(MPI_LOCK_SHARED, next_rank, 0, window->win);
}

static void close_epoch(const Window* window, bool fenced) {
    if (fenced)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    else
        MPI_Win_unlock(next_rank, window->win);
    MPI_Barrier(MPI_COMM_WORLD);
}

// All ranks draw the same patches and hold the same values, so each can check its own memory.
static void random_patches_of_every_type(void) {
    Window window = open_window(BYTES);
    char* local = allocate_zeroed(BYTES, 1);
    char* expected = allocate_zeroed(BYTES, 1);
    uint64_t state = seed;
    for (int round = 0; round < 144; round++) {
        const Kind kind = kind_of(round);
        const int verb = round / 6 % 4;  // Put, get, accumulate, scaled accumulate.
        const bool fenced = round / 24 % 2;
        int bytes = 0;
        const Patch patch = random_patch(&state, kind.size, &bytes);
        double complex scale = 0;
        store(kind, &scale, verb == 3 ? 3 - 2 * _Complex_I : 1);
        fill(kind, local, bytes, round);
        fill(kind, window.bytes, bytes, 5 * round);
        memcpy(expected, verb == 1 ? local : window.bytes, bytes);
        if (verb == 1)
            model(kind, NULL, &patch, patch.levels, 0, expected + patch.starts[0],
                  window.bytes + patch.starts[1]);
        else
            model(kind, verb == 0 ? NULL : &scale, &patch, patch.levels, 1, expected + patch.starts[1],
                  local + patch.starts[0]);

        char* here = local + patch.starts[0];
        const MPI_Aint there = window.starts[next_rank] + patch.starts[1];
        open_epoch(&window, fenced);
        if (verb == 0)
            sidewire_put_strided(here, patch.strides[0], there, patch.strides[1], patch.counts, patch.levels,
                                 next_rank, window.win);
        else if (verb == 1)
            sidewire_get_strided(here, patch.strides[0], there, patch.strides[1], patch.counts, patch.levels,
                                 next_rank, window.win);
        else
            sidewire_accumulate_strided(kind.type, verb == 3 ? &scale : NULL, here, patch.strides[0], there,
                                        patch.strides[1], patch.counts, patch.levels, next_rank, window.win);
        scale = 0;  // The call has taken its value.
        close_epoch(&window, fenced);
        CHECK(memcmp(expected, verb == 1 ? local : window.bytes, bytes) == 0, "round %d, with %d levels",
              round, patch.levels);
    }
    free(local);
    free(expected);
    close_window(&window);
}

static void vectors_with_overlapping_accumulates_and_a_source_in_the_window(void) {
    enum { PIECES = 500, SLOTS = 50, SOURCES = 1000 };
    Window window = open_locked_window(2 * SOURCES * sizeof(long));
    const long scale = 3;
    long back[SLOTS][2];
    void* locals[PIECES];
    MPI_Aint disps[PIECES];
    for (int i = 0; i < PIECES; i++) {
        locals[i] = &window.words[SOURCES + 2 * i];
        window.words[SOURCES + 2 * i] = 1;
        window.words[SOURCES + 2 * i + 1] = i;
        disps[i] = word_at(&window, 0, 3 * (i % SLOTS));
    }
    settle(&window);
    if (rank == 0) sidewire_put_vector(locals, disps, 16, SLOTS, 0, window.win);
    settle(&window);
    sidewire_accumulate_vector(MPI_LONG, &scale, locals, disps, 16, PIECES, 0, window.win);
    settle(&window);
    for (int i = 0; i < SLOTS; i++) locals[i] = back[i];
    sidewire_get_vector(locals, disps, 16, SLOTS, 0, window.win);
    MPI_Win_flush(0, window.win);
    for (int i = 0; i < SLOTS; i++) {
        CHECK_EQUAL(back[i][0], 1 + scale * ranks * 10);
        CHECK_EQUAL(back[i][1], i + scale * ranks * (10 * i + 45 * SLOTS));
        if (rank == 0) CHECK_EQUAL(window.words[3 * i + 2], 0);
    }
    close_locked_window(&window);
}

static void bad_descriptions_change_nothing(void) {
    Window window = open_locked_window(64);
    MPI_Win_set_errhandler(window.win, MPI_ERRORS_RETURN);
    long ones[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    const int stride = 8, negative[] = {8, -1}, ragged[] = {12, 2}, fine[] = {8, 2};
    CHECK_EQUAL(class_of(sidewire_put_strided(ones, &stride, 0, &stride, negative, 1, next_rank, window.win)),
                MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(sidewire_put_strided(ones, &stride, 0, &stride, fine, -1, next_rank, window.win)),
                MPI_ERR_ARG);
    CHECK_EQUAL(class_of(sidewire_accumulate_strided(MPI_LONG, ones, ones, &stride, 0, &stride, ragged, 1,
                                                     next_rank, window.win)),
                MPI_ERR_COUNT);
    CHECK_EQUAL(class_of(sidewire_accumulate_strided(MPI_SHORT, ones, ones, &stride, 0, &stride, fine, 1,
                                                     next_rank, window.win)),
                MPI_ERR_TYPE);
    if (getenv("TEST_UNAIDED") == NULL) {
        void* const locals[] = {ones, ones};
        const MPI_Aint disps[] = {0, 60};
        CHECK_EQUAL(class_of(sidewire_put_vector(locals, disps, 8, 2, next_rank, window.win)),
                    MPI_ERR_RMA_RANGE);
    }
    settle(&window);
    for (int i = 0; i < 8; i++) CHECK_EQUAL(window.words[i], 0);
    close_locked_window(&window);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(random_patches_of_every_type, EACH_PATH | DYNAMIC, 1),
        CASE(vectors_with_overlapping_accumulates_and_a_source_in_the_window, EACH_PATH | DYNAMIC, 1),
        CASE(bad_descriptions_change_nothing, EACH_PATH, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
