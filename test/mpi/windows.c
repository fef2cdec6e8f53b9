// Making and freeing windows: sizes, communicators, attributes, hints and shared memory.
#include "support.h"

// Every rank adds to the last rank's first word.
static void check_usable(const Window* window) {
    int size, me;
    const int64_t one = 1;
    MPI_Comm_size(window->comm, &size);
    MPI_Comm_rank(window->comm, &me);
    const int64_t before = final_word(window, 0);
    MPI_Win_fence(0, window->win);
    add_word(window, size - 1, 0, &one);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
    CHECK_EQUAL(window->words[0] - before, me == size - 1 ? size : 0);
}

static void check_last_byte(MPI_Comm comm, MPI_Aint others_bytes, MPI_Aint last_bytes) {
    int size, me;
    const char value = 42;
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &me);
    const int last = size - 1;
    Window window = open_window_on(comm, me == last ? last_bytes : others_bytes);
    MPI_Win_fence(0, window.win);
    MPI_Put(&value, 0, MPI_CHAR, last, window.starts[last], 0, MPI_CHAR, window.win);
    if (me == 0 && last_bytes)
        MPI_Put(&value, 1, MPI_CHAR, last, window.starts[last] + last_bytes - 1, 1, MPI_CHAR, window.win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);
    if (me == last && last_bytes) CHECK_EQUAL(window.bytes[last_bytes - 1], value);
    close_window(&window);
}

static void empty_and_odd_sizes(void) {
    const int sizes[][2] = {{0, 0}, {0, 1}, {7, 0}, {3, 5}, {0, 4097}, {24, 64}};
    for (int i = 0; i < LENGTH(sizes); i++) check_last_byte(MPI_COMM_WORLD, sizes[i][0], sizes[i][1]);
    check_last_byte(MPI_COMM_SELF, 0, 0);
    check_last_byte(MPI_COMM_SELF, 0, 33);
}

static void* attribute(MPI_Win win, int key) {
    void* value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found, "attribute %d is missing", key);
    return value;
}

static void predefined_attributes_describe_the_window(void) {
    const bool dynamic = flavour & ANY_DYNAMIC;
    const int kind = flavour == ALLOCATE ? MPI_WIN_FLAVOR_ALLOCATE
                     : flavour == SHARED ? MPI_WIN_FLAVOR_SHARED
                     : dynamic           ? MPI_WIN_FLAVOR_DYNAMIC
                                         : MPI_WIN_FLAVOR_CREATE;
    Window window = open_untouched_window(MPI_COMM_WORLD, 100 + rank, 4, MPI_INFO_NULL);
    CHECK(attribute(window.win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : window.bytes), "the base is wrong");
    CHECK_EQUAL(*(MPI_Aint*)attribute(window.win, MPI_WIN_SIZE), dynamic ? 0 : 100 + rank);
    CHECK_EQUAL(*(int*)attribute(window.win, MPI_WIN_DISP_UNIT), dynamic ? 1 : 4);
    CHECK_EQUAL(*(int*)attribute(window.win, MPI_WIN_CREATE_FLAVOR), kind);
    CHECK_EQUAL(*(int*)attribute(window.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    close_window(&window);
}

static int count_deletion(MPI_Win win, int key, void* value, void* extra) {
    (void)win, (void)key, (void)extra;
    ++*(int*)value;
    return MPI_SUCCESS;
}

static void names_handles_and_user_attributes_work(void) {
    Window window = open_window(8);
    char name[MPI_MAX_OBJECT_NAME];
    int key, length, deletions = 0;
    MPI_Win_set_name(window.win, "ledger");
    MPI_Win_get_name(window.win, name, &length);
    CHECK(strcmp(name, "ledger") == 0, "the name is '%s'", name);
#ifdef MPI_ABI
    CHECK(MPI_Win_fromint(MPI_Win_toint(window.win)) == window.win, "the integer handle leads elsewhere");
#else
    CHECK(MPI_Win_f2c(MPI_Win_c2f(window.win)) == window.win, "the Fortran handle leads elsewhere");
#endif
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(window.win, key, &deletions);
    CHECK(attribute(window.win, key) == &deletions, "the attribute changed");
    MPI_Win_free_keyval(&key);
    close_window(&window);
    CHECK_EQUAL(deletions, 1);
}

static MPI_Info hint(const char* key, const char* value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static Window open_with_hint(MPI_Aint bytes, const char* key, const char* value) {
    MPI_Info info = hint(key, value);
    Window window = open_untouched_window(MPI_COMM_WORLD, bytes, 1, info);
    MPI_Info_free(&info);
    return window;
}

static void check_hint(MPI_Win win, const char* key, const char* expected) {
    char value[64] = "(absent)";
    int found;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, key, sizeof value - 1, value, &found);
    MPI_Info_free(&info);
    CHECK(strcmp(value, expected) == 0, "%s is %s, not %s", key, value, expected);
}

static void hints_are_reported_back(void) {
    const struct {
        const char *key, *usual, *given;
        int flavours;
    } hints[] = {
        {"no_locks", "false", "true", EVERY_FLAVOUR},
        {"accumulate_ordering", "rar,raw,war,waw", "none", EVERY_FLAVOUR},
        {"accumulate_ops", "same_op_no_op", "same_op", EVERY_FLAVOUR},
        {"same_size", "false", "true", ALLOCATE},
        {"same_disp_unit", "false", "true", ALLOCATE | CREATE},
        {"alloc_shared_noncontig", "false", "true", SHARED},
    };
    Window plain = open_with_hint(8, "an_unknown_hint", "is ignored");
    for (int i = 0; i < LENGTH(hints); i++) {
        if (!(hints[i].flavours & flavour)) continue;
        check_hint(plain.win, hints[i].key, hints[i].usual);
        Window window = open_with_hint(8, hints[i].key, hints[i].given);
        check_hint(window.win, hints[i].key, hints[i].given);
        MPI_Info info = hint(hints[i].key, hints[i].usual);
        MPI_Win_set_info(window.win, info);
        MPI_Info_free(&info);
        check_hint(window.win, hints[i].key, hints[i].usual);
        close_window(&window);
    }
    close_window(&plain);
}

static void set_info_changes_only_the_hints_it_names(void) {
    Window window = open_with_hint(8, "accumulate_ops", "same_op");
    MPI_Info info = hint("accumulate_ordering", "none");
    MPI_Win_set_info(window.win, info);
    MPI_Info_free(&info);
    check_hint(window.win, "accumulate_ordering", "none");
    check_hint(window.win, "accumulate_ops", "same_op");
    check_served(window.win);
    close_window(&window);
}

static void memory_is_aligned_to_a_cache_line(void) {
    Window window = open_with_hint(3 + 8 * rank, "alloc_shared_noncontig", "true");
    CHECK_EQUAL((uintptr_t)window.bytes % 64, 0);
    close_window(&window);
}

static void memory_is_aligned_as_the_hint_asks(void) {
    const char* const alignments[] = {"256", "4096", "2097152"};
    for (int i = 0; i < LENGTH(alignments); i++) {
        MPI_Info info = hint("mpi_minimum_memory_alignment", alignments[i]);
        MPI_Info_set(info, "alloc_shared_noncontig", "true");
        Window window = open_untouched_window(MPI_COMM_WORLD, 24, 1, info);
        MPI_Info_free(&info);
        CHECK_EQUAL((uintptr_t)window.bytes % strtoul(alignments[i], NULL, 10), 0);
        check_hint(window.win, "mpi_minimum_memory_alignment", alignments[i]);
        window.words[0] = 0;
        check_usable(&window);
        close_window(&window);
    }
}

static MPI_Aint shared_size(int owner) { return owner % 3 == 0 && ranks > 1 ? 0 : 5 + 1000 * owner; }

static void check_shared_segments(bool contiguous) {
    MPI_Info info = hint("alloc_shared_noncontig", contiguous ? "false" : "true");
    Window window = open_untouched_window(MPI_COMM_WORLD, shared_size(rank), 1 + rank, info);
    char *base, *first = NULL, *end = NULL;
    MPI_Aint size;
    int unit;
    MPI_Info_free(&info);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window.win);
    if (shared_size(rank)) memset(window.bytes, 1 + rank, shared_size(rank));
    settle(&window);
    for (int owner = 0; owner < ranks; owner++) {
        MPI_Win_shared_query(window.win, owner, &size, &unit, &base);
        CHECK_EQUAL(size, shared_size(owner));
        CHECK_EQUAL(unit, 1 + owner);
        CHECK(size > 0 || contiguous || !base, "rank %d has no memory, yet an address", owner);
        if (size == 0) continue;
        CHECK(base[0] == 1 + owner && base[size - 1] == 1 + owner, "rank %d's stores are not seen", owner);
        CHECK(owner != rank || base == window.bytes, "the query gives another address for this rank");
        CHECK(!contiguous || !end || base == end, "rank %d's memory does not follow the last", owner);
        if (!first) first = base;
        end = base + size;
    }
    MPI_Win_shared_query(window.win, MPI_PROC_NULL, &size, &unit, &base);
    CHECK(base == first, "MPI_PROC_NULL does not give the first rank that has memory");
    close_locked_window(&window);
}

static void shared_memory_is_contiguous(void) { check_shared_segments(true); }
static void shared_memory_may_be_spread(void) { check_shared_segments(false); }

// The window's ranks run backwards, and the groups given to post and start are the world's.
static void a_window_outlives_its_communicator(void) {
    MPI_Comm reversed, copy;
    MPI_Group group, expected;
    int comparison;
    const int64_t value = rank;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_dup(reversed, &copy);
    Window window = open_window_on(copy, 8);
    MPI_Comm_free(&copy);
    window.comm = reversed;
    MPI_Win_get_group(window.win, &group);
    MPI_Comm_group(reversed, &expected);
    MPI_Group_compare(group, expected, &comparison);
    CHECK_EQUAL(comparison, MPI_IDENT);

    MPI_Group origins = group_of(1, &previous_rank), targets = group_of(1, &next_rank);
    MPI_Win_post(origins, 0, window.win);
    MPI_Win_start(targets, 0, window.win);
    put_word(&window, ranks - 1 - next_rank, 0, &value);
    MPI_Win_complete(window.win);
    MPI_Win_wait(window.win);
    CHECK_EQUAL(window.words[0], previous_rank);
    check_usable(&window);
    close_window(&window);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
    MPI_Group_free(&group);
    MPI_Group_free(&expected);
    MPI_Comm_free(&reversed);
}

// The halves make different numbers of windows before they merge, so their own counts disagree.
static void split_and_merged_communicators(void) {
    MPI_Comm half, bridge, merged;
    const int side = rank % 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, rank, &half);
    if (side) check_last_byte(half, 8, 8);
    Window own = open_window_on(half, 8);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &bridge);
    MPI_Intercomm_merge(bridge, !side, &merged);
    Window joint = open_window_on(merged, 8);
    check_usable(&joint);
    check_usable(&own);
    close_window(&own);
    check_usable(&joint);
    close_window(&joint);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}

static void two_windows_may_expose_the_same_memory(void) {
    Window whole = open_window(4 * KIB), part = whole;
    MPI_Win_create(whole.words + 3, 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &part.win);
    check_served(part.win);
    part.words = whole.words + 3;
    check_usable(&part);
    MPI_Win_free(&part.win);
    MPI_Win_lock_all(0, whole.win);
    CHECK_EQUAL(get_word(&whole, ranks - 1, 3), ranks);
    close_locked_window(&whole);
}

static void stack_and_static_memory_can_be_exposed(void) {
    static int64_t in_data;
    int64_t on_stack = 0, *places[] = {&in_data, &on_stack};
    for (int i = 0; i < LENGTH(places); i++) {
        Window window = {
            .comm = MPI_COMM_WORLD, .words = places[i], .starts = allocate_zeroed(ranks, sizeof(MPI_Aint))};
        MPI_Win_create(places[i], 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window.win);
        check_served(window.win);
        check_usable(&window);
        MPI_Win_free(&window.win);
        free(window.starts);
    }
}

static void free_waits_for_every_origin(void) {
    int64_t total = 0;
    const int64_t one = 1;
    MPI_Win win;
    MPI_Win_create(&total, sizeof total, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_served(win);
    if (rank != 0) sleep_microseconds(10000);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_unlock(0, win);
    MPI_Win_free(&win);
    CHECK_EQUAL(total, rank == 0 ? ranks : 0);
}

// The job's exit status shows whether finalize copes.
static void windows_may_be_left_at_finalize(void) {
    static Window left[DYNAMIC_MAPPED + 1];
    left[flavour] = open_window(8);
    check_usable(&left[flavour]);
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(empty_and_odd_sizes, EVERY_FLAVOUR, 1),
        CASE(predefined_attributes_describe_the_window, EVERY_FLAVOUR, 1),
        CASE(names_handles_and_user_attributes_work, EVERY_FLAVOUR, 1),
        CASE(hints_are_reported_back, EVERY_FLAVOUR, 1),
        CASE(set_info_changes_only_the_hints_it_names, EVERY_FLAVOUR, 1),
        CASE(memory_is_aligned_to_a_cache_line, ALLOCATE | SHARED, 1),
        CASE(memory_is_aligned_as_the_hint_asks, ALLOCATE | SHARED, 1),
        CASE(shared_memory_is_contiguous, SHARED, 1),
        CASE(shared_memory_may_be_spread, SHARED, 1),
        CASE(a_window_outlives_its_communicator, EVERY_FLAVOUR, 1),
        CASE(split_and_merged_communicators, EVERY_FLAVOUR, 2),
        CASE(two_windows_may_expose_the_same_memory, ANY_FIXED, 1),
        CASE(stack_and_static_memory_can_be_exposed, ONCE, 1),
        CASE(free_waits_for_every_origin, ONCE, 2),
        CASE(windows_may_be_left_at_finalize, EVERY_FLAVOUR, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
