/* The coll component. It lies over the host's own, and passes them the calls that the device declines. */

#include "ompi_config.h"

#include "host/openmpi/coll_glue.h"
#include "host/openmpi/glue.h"
#include "ompi/communicator/communicator.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/hook/base/base.h"
#include "ompi/runtime/mpiruntime.h"

enum { PRIORITY = 100 };

#define EACH_CALL(DO) DO(allreduce) DO(iallreduce) DO(scatter) DO(iscatter) DO(barrier)

#define FIELDS(name)                         \
    mca_coll_base_module_##name##_fn_t name; \
    mca_coll_base_module_t* name##_module;

typedef struct {
    mca_coll_base_module_t super;
    sidewire_collectives own;
    struct {
        EACH_CALL(FIELDS)
    } host;
} sidewire_module_t;

static void construct_module(sidewire_module_t* module) {
    memset(&module->own, 0, sizeof module->own);
    memset(&module->host, 0, sizeof module->host);
}

static void destruct_module(sidewire_module_t* module) {
    sidewire_drop_collectives(&module->own);
#define RELEASE(name) \
    if (module->host.name##_module != NULL) OBJ_RELEASE(module->host.name##_module);
    EACH_CALL(RELEASE)
}

static OBJ_CLASS_INSTANCE(sidewire_module_t, mca_coll_base_module_t, construct_module, destruct_module);

sidewire_collectives* sidewire_collectives_of(MPI_Comm comm) {
    mca_coll_base_avail_coll_t* entry = NULL;
    OPAL_LIST_FOREACH(entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        sidewire_module_t* module = (sidewire_module_t*)entry->ac_module;
        if (module->super.super.obj_class == OBJ_CLASS(sidewire_module_t)) return &module->own;
    }
    return NULL;
}

/* Open MPI keeps a collective's datatypes in its request, which must therefore be of this class. */
typedef ompi_coll_base_nbc_request_t sidewire_request_t;

static void destruct_request(sidewire_request_t* request) { OBJ_RELEASE(request->super.req_mpi_object.comm); }

static OBJ_CLASS_INSTANCE(sidewire_request_t, ompi_coll_base_nbc_request_t, NULL, destruct_request);

MPI_Request sidewire_new_collective_request(MPI_Comm comm) {
    ompi_request_t* request = &OBJ_NEW(sidewire_request_t)->super;
    sidewire_start_request(request);
    request->req_type = OMPI_REQUEST_COLL;
    request->req_mpi_object.comm = comm;
    OBJ_RETAIN(comm);
    return request;
}

/* Open MPI runs collectives of its own while it starts and stops, when its public calls do not work. */
static bool running;

static void after_init(int argc, char** argv, int requested, int* provided) {
    (void)argc, (void)argv, (void)requested, (void)provided;
    running = sidewire_is_active();
}

/* Open MPI agrees on a new communicator's context id by nonblocking allreduces of this shape. It starts them
 * from its progress loop, in no order with the program's calls, so they must stay with the host. The
 * program's own calls of that shape stay there too, and on all ranks alike, since all give the same
 * arguments. */
static bool may_agree_on_context_id(int count, MPI_Datatype type, MPI_Op op) {
    return count == 1 && type == MPI_INT && (op == MPI_MAX || op == MPI_MIN);
}

static bool serving(void) {
    return running && ompi_mpi_state < OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
}

static int barrier(ompi_communicator_t* comm, mca_coll_base_module_t* base) {
    sidewire_module_t* module = (sidewire_module_t*)base;
    const int code = serving() ? sidewire_barrier(&module->own) : SIDEWIRE_FOR_THE_HOST;
    return code != SIDEWIRE_FOR_THE_HOST ? code : module->host.barrier(comm, module->host.barrier_module);
}

static int allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                     ompi_communicator_t* comm, mca_coll_base_module_t* base) {
    sidewire_module_t* module = (sidewire_module_t*)base;
    int code = SIDEWIRE_FOR_THE_HOST;
    if (serving()) code = sidewire_allreduce(&module->own, from, to, count, type, op, NULL);
    if (code != SIDEWIRE_FOR_THE_HOST) return code;
    return module->host.allreduce(from, to, count, type, op, comm, module->host.allreduce_module);
}

static int iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                      ompi_communicator_t* comm, MPI_Request* request, mca_coll_base_module_t* base) {
    sidewire_module_t* module = (sidewire_module_t*)base;
    int code = SIDEWIRE_FOR_THE_HOST;
    if (serving() && !may_agree_on_context_id(count, type, op))
        code = sidewire_allreduce(&module->own, from, to, count, type, op, request);
    if (code != SIDEWIRE_FOR_THE_HOST) return code;
    return module->host.iallreduce(from, to, count, type, op, comm, request, module->host.iallreduce_module);
}

static int scatter(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                   MPI_Datatype to_type, int root, ompi_communicator_t* comm, mca_coll_base_module_t* base) {
    sidewire_module_t* module = (sidewire_module_t*)base;
    int code = SIDEWIRE_FOR_THE_HOST;
    if (serving())
        code = sidewire_scatter(&module->own, from, from_count, from_type, to, to_count, to_type, root, NULL);
    if (code != SIDEWIRE_FOR_THE_HOST) return code;
    return module->host.scatter(from, from_count, from_type, to, to_count, to_type, root, comm,
                                module->host.scatter_module);
}

static int iscatter(const void* from, int from_count, MPI_Datatype from_type, void* to, int to_count,
                    MPI_Datatype to_type, int root, ompi_communicator_t* comm, MPI_Request* request,
                    mca_coll_base_module_t* base) {
    sidewire_module_t* module = (sidewire_module_t*)base;
    int code = SIDEWIRE_FOR_THE_HOST;
    if (serving())
        code =
            sidewire_scatter(&module->own, from, from_count, from_type, to, to_count, to_type, root, request);
    if (code != SIDEWIRE_FOR_THE_HOST) return code;
    return module->host.iscatter(from, from_count, from_type, to, to_count, to_type, root, comm, request,
                                 module->host.iscatter_module);
}

/* Modules are enabled from the lowest priority up, so the communicator has the host's best by now. */
static int enable(mca_coll_base_module_t* base, ompi_communicator_t* comm) {
    sidewire_module_t* module = (sidewire_module_t*)base;
#define TAKE_OVER(name)                                               \
    if (comm->c_coll->coll_##name == NULL) return OMPI_ERR_NOT_FOUND; \
    module->host.name = comm->c_coll->coll_##name;                    \
    module->host.name##_module = comm->c_coll->coll_##name##_module;  \
    OBJ_RETAIN(module->host.name##_module);                           \
    base->coll_##name = name;
    EACH_CALL(TAKE_OVER)
    module->own.comm = comm;
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t* query(ompi_communicator_t* comm, int* priority) {
    if (!sidewire_is_active() || OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) == 1) return NULL;
    sidewire_module_t* module = OBJ_NEW(sidewire_module_t);
    module->super.coll_module_enable = enable;
    *priority = PRIORITY;
    return &module->super;
}

static int init(bool progress_threads, bool mpi_threads) {
    static ompi_hook_base_component_t hooks = {.hookm_mpi_init_bottom = after_init};
    (void)progress_threads, (void)mpi_threads;
    return ompi_hook_base_register_callbacks(&hooks);
}

OMPI_MODULE_DECLSPEC const mca_coll_base_component_2_0_0_t mca_coll_sidewire_component = {
    .collm_version = {MCA_COLL_BASE_VERSION_2_0_0, .mca_component_name = "sidewire",
                      MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                            OMPI_RELEASE_VERSION)},
    .collm_init_query = init,
    .collm_comm_query = query,
};
