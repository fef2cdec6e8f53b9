// The settings and counters as Open MPI's control and performance variables.

#include "support.h"

static void a_counter_counts_from_when_a_tool_binds_it(void) {
    static const int64_t one = 1;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int level, index, count;
    unsigned long long before, after;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    CHECK_EQUAL(MPI_T_pvar_get_index("osc_sidewire_direct_bytes", MPI_T_PVAR_CLASS_COUNTER, &index),
                MPI_SUCCESS);
    MPI_T_pvar_session_create(&session);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);

    Window window = open_locked_window(8);
    MPI_T_pvar_read(session, handle, &before);
    for (int i = 0; i < 100; i++) add_word(&window, next_rank, 0, &one);
    MPI_T_pvar_read(session, handle, &after);
    CHECK_EQUAL((int64_t)(after - before), 800);
    close_locked_window(&window);
    MPI_T_pvar_session_free(&session);
    MPI_T_finalize();
}

static void a_setting_is_a_control_variable(void) {
    MPI_T_cvar_handle handle;
    int level, index, count;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    CHECK_EQUAL(MPI_T_cvar_get_index("osc_sidewire_stats", &index), MPI_SUCCESS);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
    char* value = allocate_zeroed(count + 1, 1);
    MPI_T_cvar_read(handle, value);
    CHECK(strcmp(value, "off") == 0, "it is \"%s\"", value);
    free(value);
    MPI_T_cvar_handle_free(&handle);
    MPI_T_finalize();
}

int main(int argc, char** argv) {
    const Case cases[] = {
        CASE(a_counter_counts_from_when_a_tool_binds_it, ALLOCATE, 1),
        CASE(a_setting_is_a_control_variable, ONCE, 1),
    };
    return run_cases(argc, argv, cases, LENGTH(cases));
}
