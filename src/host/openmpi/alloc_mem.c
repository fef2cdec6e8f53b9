/* MPI_Alloc_mem asks Open MPI's memory pools for the best offer. This one offers the arena, if asked by name.
 */

#include "ompi_config.h"

#include "host/openmpi/glue.h"
#include "opal/mca/mpool/base/base.h"
#include "opal/mca/mpool/mpool.h"

enum { PRIORITY = 100 };

static void* allocate(mca_mpool_base_module_t* pool, size_t size, size_t alignment, uint32_t flags) {
    (void)pool, (void)flags;
    return sidewire_allocate(size, alignment);
}

static void release(mca_mpool_base_module_t* pool, void* memory) {
    (void)pool;
    sidewire_release(memory);
}

static mca_mpool_base_module_t arena_pool = {
    .mpool_alloc = allocate, .mpool_free = release, .flags = MCA_MPOOL_FLAGS_MPI_ALLOC_MEM};

static int offer(const char* hints, int* priority, mca_mpool_base_module_t** pool) {
    *priority = PRIORITY;
    *pool = &arena_pool;
    return hints != NULL && sidewire_asks_for_mapped_memory(hints) ? OPAL_SUCCESS : OPAL_ERR_NOT_AVAILABLE;
}

static mca_mpool_base_component_t component = {
    .mpool_version = {MCA_MPOOL_BASE_VERSION_3_0_0, .mca_component_name = "sidewire"}, .mpool_query = offer};
static mca_base_component_list_item_t entry;

void sidewire_serve_alloc_mem(void) {
    OBJ_CONSTRUCT(&entry, mca_base_component_list_item_t);
    entry.cli_component = &component.mpool_version;
    opal_list_append(&opal_mpool_base_framework.framework_components, &entry.super);
}

void sidewire_stop_serving_alloc_mem(void) {
    opal_list_remove_item(&opal_mpool_base_framework.framework_components, &entry.super);
    OBJ_DESTRUCT(&entry);
}
