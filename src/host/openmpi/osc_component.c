/* The osc component: selection, MCA variables and MPI_T counters. */

#include "ompi_config.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/openmpi/glue.h"
#include "host/openmpi/host_progress.h"
#include "ompi/communicator/communicator.h"
#include "ompi/mca/hook/base/base.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/win/win.h"
#include "opal/mca/base/mca_base_pvar.h"
#include "opal/util/argv.h"

enum { MOST_SETTINGS = 64, PRIORITY = 1000 };

OMPI_MODULE_DECLSPEC extern ompi_osc_base_component_t mca_osc_sidewire_component;

const size_t sidewire_module_offset = offsetof(ompi_win_t, w_osc_module);

static char* setting_values[MOST_SETTINGS];
static bool active;
static bool with_threads;
/* From a window's query to its select, on one thread. */
static _Thread_local int creation_error;

bool sidewire_is_active(void) { return active; }

/* Open MPI loads a component of another series unchecked, and its objects differ. */
static void require_own_series(void) {
    char running[MPI_MAX_LIBRARY_VERSION_STRING];
    char series[32];
    int length = 0;
    PMPI_Get_library_version(running, &length);
    snprintf(series, sizeof series, "Open MPI v%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);
    if (strncmp(running, series, strlen(series)) == 0) return;
    fprintf(stderr, "sidewire: this component is for %sx, not %.*s: use `sidewire run --host openmpi`\n",
            series, (int)strcspn(running, ","), running);
    _Exit(EXIT_FAILURE);
}

static int read_counter(const mca_base_pvar_t* variable, void* value, void* object) {
    (void)object;
    *(unsigned long long*)value = sidewire_counter_value((size_t)variable->ctx);
    return OMPI_SUCCESS;
}

/* Counting costs a little, so it starts when a tool first asks for a counter. */
static int notice_tool(mca_base_pvar_t* variable, mca_base_pvar_event_t event, void* object, int* count) {
    (void)variable, (void)object;
    if (event != MCA_BASE_PVAR_HANDLE_BIND) return OMPI_SUCCESS;
    *count = 1;
    sidewire_start_counting();
    return OMPI_SUCCESS;
}

static int register_variables(void) {
    const mca_base_component_t* self = &mca_osc_sidewire_component.osc_version;
    const char* name = NULL;
    const char* fallback = NULL;
    const char* help = NULL;
    require_own_series();
    for (size_t row = 0; row < MOST_SETTINGS && (name = sidewire_setting_name(row, &fallback, &help));
         row++) {
        setting_values[row] = (char*)fallback;
        mca_base_component_var_register(self, name, help, MCA_BASE_VAR_TYPE_STRING, NULL, 0, 0,
                                        OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &setting_values[row]);
    }
    for (size_t row = 0; (name = sidewire_counter_name(row, &help)); row++)
        mca_base_component_pvar_register(self, name, help, OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_COUNTER,
                                         MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
                                         MCA_BASE_VAR_BIND_NO_OBJECT,
                                         MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
                                         read_counter, NULL, notice_tool, (void*)row);
    return OMPI_SUCCESS;
}

/* Being installed where Open MPI looks must change nothing. */
static bool selected_by_name(void) {
    const char* selection = ompi_osc_base_framework.framework_selection;
    if (selection == NULL || selection[0] == '^') return false;
    bool named = false;
    char** names = opal_argv_split(selection, ',');
    for (char** name = names; name != NULL && *name != NULL; name++) named |= strcmp(*name, "sidewire") == 0;
    opal_argv_free(names);
    return named;
}

static int open_component(void) {
    if (!selected_by_name()) return OMPI_SUCCESS;
    active = sidewire_configure(ompi_mpi_thread_multiple, setting_values, sidewire_drive_host);
    if (active) sidewire_open_to_other_jobs();
    return OMPI_SUCCESS;
}

static void after_init(int argc, char** argv, int requested, int* provided) {
    (void)argc, (void)argv, (void)requested, (void)provided;
    sidewire_start_job();
}

static int init(bool progress_threads, bool mpi_threads) {
    static ompi_hook_base_component_t hooks = {.hookm_mpi_init_bottom = after_init};
    (void)progress_threads;
    with_threads = mpi_threads;
    if (!selected_by_name()) return OMPI_ERR_NOT_AVAILABLE;
    if (!active) return OMPI_SUCCESS;
    ompi_hook_base_register_callbacks(&hooks);
    sidewire_serve_alloc_mem();
    return sidewire_join_progress_loop();
}

static int finalize(void) {
    if (!active) return OMPI_SUCCESS;
    active = false;
    sidewire_leave_progress_loop();
    sidewire_stop_serving_alloc_mem();
    sidewire_stop();
    return OMPI_SUCCESS;
}

/* A failed select has no fallback, so the window is made here, where all ranks can still decline it. */
static int query(ompi_win_t* win, void** base, size_t size, int disp_unit, ompi_communicator_t* comm,
                 opal_info_t* info, int flavor) {
    if (active) {
        creation_error = sidewire_create_module(win, comm, (MPI_Info)info, flavor, base, size, disp_unit,
                                                &win->w_osc_module);
        if (creation_error != MPI_SUCCESS || win->w_osc_module != NULL) return PRIORITY;
    }
    sidewire_load_other_components(with_threads);
    return -1;
}

static int select_module(ompi_win_t* win, void** base, size_t size, int disp_unit, ompi_communicator_t* comm,
                         opal_info_t* info, int flavor, int* model) {
    (void)win, (void)base, (void)size, (void)disp_unit, (void)comm, (void)info, (void)flavor;
    *model = MPI_WIN_UNIFIED;
    return creation_error;
}

ompi_osc_base_component_t mca_osc_sidewire_component = {
    .osc_version = {OMPI_OSC_BASE_VERSION_3_0_0, .mca_component_name = "sidewire",
                    MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                          OMPI_RELEASE_VERSION),
                    .mca_open_component = open_component,
                    .mca_register_component_params = register_variables},
    .osc_init = init,
    .osc_query = query,
    .osc_select = select_module,
    .osc_finalize = finalize,
};
