// What the tests of whole jobs share. They start and end MPI themselves, so each run is one scenario.
#pragma once

#include "support.h"

typedef struct {
    const char* name;
    void (*run)(void);
} Scenario;
#define SCENARIO(function) \
    { #function, function }

static inline int run_scenario(const char* name, const Scenario* scenarios, int count) {
    for (int i = 0; name != NULL && i < count; i++) {
        if (strcmp(name, scenarios[i].name) != 0) continue;
        scenarios[i].run();
        return EXIT_SUCCESS;
    }
    fail_at(__FILE__, __LINE__, "the first argument must name a scenario");
}

static inline void start_world(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline int rank_in(MPI_Comm comm) {
    int own;
    MPI_Comm_rank(comm, &own);
    return own;
}

static inline void check_sum(MPI_Comm comm) {
    int sum = rank_in(comm) + 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, size_of(comm) * (size_of(comm) + 1) / 2);
}

static inline void check_collectives(MPI_Comm comm) {
    int one = 1, sum = 0;
    MPI_Request request;
    check_sum(comm);  // Until then, nonblocking calls are the host's.
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(sum, size_of(comm));
    MPI_Barrier(comm);
}

static inline bool is_served(MPI_Win win) {
    char version[64];
    int served;
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, "sidewire_version", sizeof version - 1, version, &served);
    MPI_Info_free(&info);
    return served;
}

// Each rank puts into the next one's part of a new window.
static inline void check_window(MPI_Comm comm, bool served) {
    const int own = rank_in(comm), size = size_of(comm);
    int* word;
    MPI_Win win;
    MPI_Win_allocate(64, sizeof *word, MPI_INFO_NULL, comm, &word, &win);
    CHECK_EQUAL(is_served(win), served && !getenv("TEST_UNAIDED"));
    MPI_Win_fence(0, win);
    MPI_Put(&own, 1, MPI_INT, (own + 1) % size, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(*word, (own + size - 1) % size);
    MPI_Win_free(&win);
}
