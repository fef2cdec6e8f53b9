// Sessions, alone and in every order with MPI_Init and MPI_Finalize.
#include "jobs.h"

#ifdef MPI_SESSION_NULL

enum { WORDS = 8 };

// What a library would keep between its start and its end.
typedef struct {
    MPI_Session session;
    MPI_Comm comm;
    MPI_Win win;
    int* words;
    void* mapped;
} Library;

static Library open_library(void) {
    Library library;
    MPI_Group group;
    MPI_Info info;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &library.session);
    MPI_Group_from_session_pset(library.session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "library", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &library.comm);
    MPI_Group_free(&group);
    library.words = allocate_zeroed(WORDS, sizeof(int));
    MPI_Win_create(library.words, WORDS * sizeof(int), sizeof(int), MPI_INFO_NULL, library.comm,
                   &library.win);
    check_served(library.win);
    MPI_Win_set_errhandler(library.win, MPI_ERRORS_RETURN);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpool_hints", "sidewire");
    MPI_Alloc_mem(4096, info, &library.mapped);
    MPI_Info_free(&info);
    return library;
}

// Each use has another stride, for a datatype whose handle has been in use.
static void use_window(const Library* library) {
    static int uses;
    const int stride = 2 + uses++ % 3, values[] = {uses, -uses};
    const int next = (rank_in(library->comm) + 1) % size_of(library->comm);
    MPI_Datatype type = strided_type(2, stride, MPI_INT);
    MPI_Request requests[2];
    char message[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, library->win);
    MPI_Rput(values, 2, MPI_INT, next, 0, 1, type, library->win, &requests[0]);
    MPI_Rput(values, 2, MPI_INT, MPI_PROC_NULL, 0, 1, type, library->win, &requests[1]);
    for (int i = 0; i < 2; i++) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    if (!getenv("TEST_UNAIDED")) {
        const int code = MPI_Put(values, 1, MPI_INT, next, WORDS, 1, MPI_INT, library->win);
        CHECK_EQUAL(class_of(code), MPI_ERR_RMA_RANGE);
        MPI_Error_string(code, message, &length);
        CHECK(strstr(message, "sidewire"), "the message is %s", message);
    }
    MPI_Win_unlock(next, library->win);
    MPI_Type_free(&type);
    MPI_Barrier(library->comm);
    CHECK(library->words[0] == uses && library->words[stride] == -uses, "the put has not arrived");
    MPI_Barrier(library->comm);
}

static void use_library(const Library* library) {
    MPI_Comm reversed;
    check_collectives(library->comm);
    use_window(library);
    MPI_Comm_split(library->comm, 0, -rank_in(library->comm), &reversed);
    check_collectives(reversed);
    check_window(reversed, true);
    MPI_Comm_free(&reversed);
}

static void close_library(Library* library) {
    use_library(library);
    MPI_Free_mem(library->mapped);
    MPI_Win_free(&library->win);
    free(library->words);
    MPI_Comm_free(&library->comm);
    MPI_Session_finalize(&library->session);
}

static void use_world(void) {
    check_collectives(MPI_COMM_WORLD);
    check_window(MPI_COMM_WORLD, true);
}

static void alone(void) {
    Library first = open_library();
    Library second = open_library();
    close_library(&first);
    close_library(&second);
}

static void inside_the_world(void) {
    start_world();
    Library library = open_library();
    close_library(&library);
    use_world();
    MPI_Finalize();
}

static void round_the_world(void) {
    Library library = open_library();
    use_library(&library);
    start_world();
    use_world();
    use_library(&library);
    MPI_Finalize();
    close_library(&library);
}

static void past_the_world(void) {
    start_world();
    Library library = open_library();
    use_library(&library);
    MPI_Finalize();
    Library later = open_library();
    close_library(&library);
    close_library(&later);
}

static void one_after_another(void) {
    for (int round = 0; round < 2; round++) {
        Library library = open_library();
        close_library(&library);
    }
}

static void after_the_world(void) {
    start_world();
    use_world();
    MPI_Finalize();
    Library library = open_library();
    close_library(&library);
}

int main(int argc, char** argv) {
    const Scenario scenarios[] = {
        SCENARIO(alone),          SCENARIO(inside_the_world),  SCENARIO(round_the_world),
        SCENARIO(past_the_world), SCENARIO(one_after_another), SCENARIO(after_the_world)};
    return run_scenario(argc > 1 ? argv[1] : NULL, scenarios, LENGTH(scenarios));
}

#else

int main(void) {
    puts("the host has no sessions");
    return 77;
}

#endif
