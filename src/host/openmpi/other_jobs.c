/* Spawned jobs. Open MPI passes them its own variables, and with those the choice of components. */

#include "ompi_config.h"

#include "host/openmpi/glue.h"
#include "ompi/communicator/communicator.h"
#include "ompi/proc/proc.h"
#include "opal/mca/pmix/pmix.h"
#include "opal/util/argv.h"

static char key[] = "sidewire.active";
static opal_pmix_base_module_spawn_fn_t host_spawn;

static void add_variable(const char* line, void* app) {
    opal_argv_prepend_nosize(&((opal_pmix_app_t*)app)->env, line); /* so that the program's own values win */
}

static int spawn(opal_list_t* job_info, opal_list_t* apps, opal_jobid_t* job) {
    opal_pmix_app_t* app = NULL;
    OPAL_LIST_FOREACH(app, apps, opal_pmix_app_t) sidewire_list_settings(add_variable, app);
    return host_spawn(job_info, apps, job);
}

void sidewire_open_to_other_jobs(void) {
    int code = OPAL_SUCCESS;
    char yes = 1;
    if (opal_pmix.put != NULL) OPAL_MODEX_SEND_STRING(code, OPAL_PMIX_GLOBAL, key, &yes, sizeof yes)
    host_spawn = opal_pmix.spawn;
    if (host_spawn != NULL) opal_pmix.spawn = spawn;
}

static opal_process_name_t name_of(MPI_Comm comm, int rank) {
    return ompi_group_get_proc_name(comm->c_local_group, rank);
}

static bool has_sidewire(opal_process_name_t name) {
    int code = OPAL_SUCCESS;
    uint8_t* value = NULL;
    size_t bytes = 0;
    OPAL_MODEX_RECV_STRING(code, key, &name, &value, &bytes)
    free(value);
    return code == OPAL_SUCCESS && bytes > 0;
}

/* The upper half of a job's id is its launcher's. */
bool sidewire_all_jobs_have_it(MPI_Comm comm) {
    const opal_jobid_t own = OPAL_PROC_MY_NAME.jobid;
    bool several = false;
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        if (name_of(comm, rank).jobid >> 16 != own >> 16) return false;
        several |= name_of(comm, rank).jobid != own;
    }
    for (int rank = 0; several && rank < ompi_comm_size(comm); rank++)
        if (!has_sidewire(name_of(comm, rank))) return false;
    return several;
}
