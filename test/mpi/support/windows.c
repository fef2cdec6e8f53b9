// Windows of each flavour behind one interface.
#include "support.h"

void check_served(MPI_Win win) {
    char version[64];
    int served;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "sidewire_version", sizeof version - 1, version, &served);
    MPI_Info_free(&info);
    if (getenv("TEST_UNAIDED"))
        CHECK(!served, "Sidewire serves a window that is the host's");
    else
        CHECK(served && version[0], "Sidewire does not serve this window");
}

void* allocate_exposable(MPI_Aint bytes) {
    void* memory = NULL;
    if (flavour & (CREATE | DYNAMIC)) return allocate_zeroed(bytes, 1);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpool_hints", "sidewire");
    MPI_Alloc_mem(bytes, info, &memory);
    MPI_Info_free(&info);
    return memory;
}

static void free_as(int kind, void* memory) {
    if (kind & (CREATE | DYNAMIC))
        free(memory);
    else
        MPI_Free_mem(memory);
}

void free_exposable(void* memory) { free_as(flavour, memory); }

Window open_untouched_window(MPI_Comm comm, MPI_Aint bytes, int unit, MPI_Info info) {
    Window window = {.comm = comm, .flavour = flavour};
    int size, me;
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &me);
    window.starts = allocate_zeroed(size, sizeof(MPI_Aint));
    if (flavour == ALLOCATE) {
        MPI_Win_allocate(bytes, unit, info, comm, &window.bytes, &window.win);
    } else if (flavour == SHARED) {
        MPI_Win_allocate_shared(bytes, unit, info, comm, &window.bytes, &window.win);
    } else if (flavour & ANY_FIXED) {
        window.bytes = allocate_exposable(bytes);
        MPI_Win_create(window.bytes, bytes, unit, info, comm, &window.win);
    } else {
        window.bytes = allocate_exposable(bytes);
        MPI_Win_create_dynamic(info, comm, &window.win);
        if (bytes) MPI_Win_attach(window.win, window.bytes, bytes);
        MPI_Get_address(window.bytes, &window.starts[me]);
        MPI_Allreduce(MPI_IN_PLACE, window.starts, size, MPI_INT64_T, MPI_SUM, comm);
    }
    check_served(window.win);
    return window;
}

Window open_window_on(MPI_Comm comm, MPI_Aint bytes) {
    Window window = open_untouched_window(comm, bytes, 1, MPI_INFO_NULL);
    if (bytes) memset(window.bytes, 0, bytes);
    MPI_Barrier(comm);
    return window;
}

Window open_window(MPI_Aint bytes) { return open_window_on(MPI_COMM_WORLD, bytes); }

Window open_locked_window(MPI_Aint bytes) {
    Window window = open_window(bytes);
    MPI_Win_lock_all(0, window.win);
    return window;
}

MPI_Win open_empty_dynamic_window(void) {
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_served(win);
    return win;
}

void close_window(Window* window) {
    CHECK_EQUAL(MPI_Win_free(&window->win), MPI_SUCCESS);
    CHECK(window->win == MPI_WIN_NULL, "a freed window's handle is not null");
    if (!(window->flavour & (ALLOCATE | SHARED))) free_as(window->flavour, window->bytes);
    free(window->starts);
}

void close_locked_window(Window* window) {
    CHECK_EQUAL(MPI_Win_unlock_all(window->win), MPI_SUCCESS);
    close_window(window);
}

void settle(const Window* window) {
    CHECK_EQUAL(MPI_Win_flush_all(window->win), MPI_SUCCESS);
    MPI_Win_sync(window->win);
    MPI_Barrier(window->comm);
    MPI_Win_sync(window->win);
}

MPI_Aint word_at(const Window* window, int target, MPI_Aint index) {
    return window->starts[target] + index * (MPI_Aint)sizeof(int64_t);
}

void put_word(const Window* window, int target, MPI_Aint index, const int64_t* value) {
    const MPI_Aint at = word_at(window, target, index);
    CHECK_EQUAL(MPI_Put(value, 1, MPI_INT64_T, target, at, 1, MPI_INT64_T, window->win), MPI_SUCCESS);
}

void add_word(const Window* window, int target, MPI_Aint index, const int64_t* value) {
    const MPI_Aint at = word_at(window, target, index);
    CHECK_EQUAL(MPI_Accumulate(value, 1, MPI_INT64_T, target, at, 1, MPI_INT64_T, MPI_SUM, window->win),
                MPI_SUCCESS);
}

int64_t get_word(const Window* window, int target, MPI_Aint index) {
    int64_t value = -1;
    MPI_Get(&value, 1, MPI_INT64_T, target, word_at(window, target, index), 1, MPI_INT64_T, window->win);
    CHECK_EQUAL(MPI_Win_flush(target, window->win), MPI_SUCCESS);
    return value;
}

int64_t fetch_word(const Window* window, int target, MPI_Aint index, MPI_Op op, int64_t operand) {
    int64_t old = -1;
    MPI_Fetch_and_op(&operand, &old, MPI_INT64_T, target, word_at(window, target, index), op, window->win);
    CHECK_EQUAL(MPI_Win_flush(target, window->win), MPI_SUCCESS);
    return old;
}

int64_t final_word(const Window* window, MPI_Aint index) {
    int me;
    MPI_Comm_rank(window->comm, &me);
    MPI_Barrier(window->comm);
    MPI_Win_lock(MPI_LOCK_SHARED, me, 0, window->win);
    const int64_t value = window->words[index];
    MPI_Win_unlock(me, window->win);
    MPI_Barrier(window->comm);
    return value;
}

MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

MPI_Datatype strided_type(int count, int stride, MPI_Datatype element) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, element, &type);
    return committed(type);
}

MPI_Group group_of(int count, const int* members) {
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, members, &group);
    MPI_Group_free(&world);
    return group;
}
