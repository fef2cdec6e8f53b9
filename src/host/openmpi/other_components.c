/* OMPI_MCA_osc=sidewire loads no other component, yet a window that Sidewire declines needs one. */

#include "ompi_config.h"

#include "host/openmpi/glue.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/mca/osc/osc.h"
#include "opal/mca/base/base.h"
#include "opal/threads/mutex.h"

static void load(bool threads) {
    opal_list_t* in_use = &ompi_osc_base_framework.framework_components;
    mca_base_framework_t others = ompi_osc_base_framework;
    OBJ_CONSTRUCT(&others.framework_components, opal_list_t);
    OBJ_CONSTRUCT(&others.framework_failed_components, opal_list_t);
    others.framework_selection = "^sidewire,monitoring";
    mca_base_framework_components_register(&others, MCA_BASE_REGISTER_DEFAULT);
    mca_base_framework_components_open(&others, MCA_BASE_OPEN_DEFAULT);

    for (opal_list_item_t* item; (item = opal_list_remove_first(&others.framework_components));) {
        const mca_base_component_t* component = ((mca_base_component_list_item_t*)item)->cli_component;
        if (((const ompi_osc_base_component_t*)component)->osc_init(false, threads) == OMPI_SUCCESS) {
            opal_list_append(in_use, item);
        } else {
            mca_base_component_close(component, -1);
            OBJ_RELEASE(item);
        }
    }
    OBJ_DESTRUCT(&others.framework_components);
    OPAL_LIST_DESTRUCT(&others.framework_failed_components);
}

void sidewire_load_other_components(bool threads) {
    static opal_mutex_t mutex = OPAL_MUTEX_STATIC_INIT;
    opal_mutex_lock(&mutex);
    if (opal_list_get_size(&ompi_osc_base_framework.framework_components) == 1) load(threads);
    opal_mutex_unlock(&mutex);
}
