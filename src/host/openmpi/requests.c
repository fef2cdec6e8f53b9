#include "ompi_config.h"

#include "host/openmpi/glue.h"
#include "ompi/request/request.h"

/* The program and the device each hold a reference, as either may be done with it first. */
static int free_request(ompi_request_t** handle) {
    ompi_request_t* request = *handle;
    OMPI_REQUEST_FINI(request);
    OBJ_RELEASE(request);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

MPI_Request sidewire_finished_request(void) { return &ompi_request_empty; }

void sidewire_start_request(MPI_Request request) {
    OMPI_REQUEST_INIT(request, false);
    request->req_state = OMPI_REQUEST_ACTIVE;
    request->req_status = ompi_request_empty.req_status;
    request->req_free = free_request;
    OBJ_RETAIN(request);
}

MPI_Request sidewire_new_request(MPI_Win win) {
    ompi_request_t* request = OBJ_NEW(ompi_request_t);
    sidewire_start_request(request);
    request->req_type = OMPI_REQUEST_WIN;
    request->req_mpi_object.win = win;
    return request;
}

void sidewire_finish_request(MPI_Request request, int error) {
    request->req_status.MPI_ERROR = error;
    ompi_request_complete(request, true);
    OBJ_RELEASE(request);
}
