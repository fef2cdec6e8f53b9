/* How the device drives Open MPI, and Open MPI the device. */
#include "ompi_config.h"

#include "host/openmpi/host_progress.h"

#include "device/interface.h"
#include "host/openmpi/glue.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"
#include "opal/runtime/opal_progress.h"

static _Thread_local bool driving;

void sidewire_drive_host(void) {
    const bool before = driving;
    driving = true;
    opal_progress();
    driving = before;
}

/* While the device drives, it needs no turn itself, and claiming work keeps Open MPI from yielding. */
static int progress_callback(void) { return driving ? 1 : sidewire_progress(); }

/* The program's sends pass through here to be counted. Negative tags are those of the host's collectives. */
static mca_pml_base_module_t host_pml;

static int send_counted(const void* data, size_t count, MPI_Datatype type, int to, int tag,
                        mca_pml_base_send_mode_t mode, MPI_Comm comm) {
    count_host_sends(tag >= 0);
    return host_pml.pml_send(data, count, type, to, tag, mode, comm);
}

static int isend_counted(const void* data, size_t count, MPI_Datatype type, int to, int tag,
                         mca_pml_base_send_mode_t mode, MPI_Comm comm, ompi_request_t** request) {
    count_host_sends(tag >= 0);
    return host_pml.pml_isend(data, count, type, to, tag, mode, comm, request);
}

static int start_counted(size_t count, ompi_request_t** requests) {
    count_host_sends(count);
    return host_pml.pml_start(count, requests);
}

/* A persistent send is started through its request. */
static int isend_init_counted(const void* data, size_t count, MPI_Datatype type, int to, int tag,
                              mca_pml_base_send_mode_t mode, MPI_Comm comm, ompi_request_t** request) {
    const int code = host_pml.pml_isend_init(data, count, type, to, tag, mode, comm, request);
    if (code == OMPI_SUCCESS && (*request)->req_start == host_pml.pml_start)
        (*request)->req_start = start_counted;
    return code;
}

int sidewire_join_progress_loop(void) {
    host_pml = mca_pml;
    mca_pml.pml_send = send_counted;
    mca_pml.pml_isend = isend_counted;
    mca_pml.pml_isend_init = isend_init_counted;
    return opal_progress_register(progress_callback);
}

void sidewire_leave_progress_loop(void) { opal_progress_unregister(progress_callback); }
