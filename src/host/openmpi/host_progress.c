/* How the device drives Open MPI, and Open MPI the device. */
#include "ompi_config.h"

#include "host/openmpi/host_progress.h"

#include "host/openmpi/glue.h"
#include "opal/runtime/opal_progress.h"

bool sidewire_drive_host(void) {
    opal_progress();
    return false;
}

int sidewire_join_progress_loop(void) { return opal_progress_register(sidewire_progress); }

void sidewire_leave_progress_loop(void) { opal_progress_unregister(sidewire_progress); }
