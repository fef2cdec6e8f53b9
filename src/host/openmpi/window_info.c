/* Open MPI reports a window's hints from an info object, and takes changes through a table of
 * subscribers. Filling both costs more than all the rest of making a window, so windows share them. */

#include "ompi_config.h"

#include <pthread.h>
#include <string.h>

#include "host/openmpi/glue.h"
#include "ompi/win/win.h"

static opal_infosubscriber_t* subscribed;

static char* change_hint(opal_infosubscriber_t* owner, char* key, char* value) {
    (void)key;
    if (owner == subscribed) return value;
    opal_info_t* own = OBJ_NEW(opal_info_t);
    opal_info_dup(owner->s_info, &own);
    OBJ_RELEASE(owner->s_info);
    owner->s_info = own;
    return value;
}

/* Subscribing refuses keys as long as MPI-4's, so one subscription is entered under every key. */
static void subscribe(void) {
    char first[] = "no_locks";
    void* subscription = NULL;
    subscribed = OBJ_NEW(opal_infosubscriber_t);
    subscribed->s_info = NULL;
    opal_hash_table_t* table = &subscribed->s_subscriber_table;
    opal_infosubscribe_subscribe(subscribed, first, "false", change_hint);
    opal_hash_table_get_value_ptr(table, first, strlen(first), &subscription);
    for (size_t row = 0; sidewire_hint_key(row) != NULL; row++)
        opal_hash_table_set_value_ptr(table, sidewire_hint_key(row), strlen(sidewire_hint_key(row)),
                                      subscription);
}

opal_info_t* sidewire_new_info(const char* const* values) {
    opal_info_t* info = OBJ_NEW(opal_info_t);
    for (size_t row = 0; sidewire_hint_key(row) != NULL; row++)
        if (values[row][0] != '\0') opal_info_set(info, sidewire_hint_key(row), values[row]);
    return info;
}

void sidewire_drop_info(opal_info_t* info) { OBJ_RELEASE(info); }

void sidewire_give_info(MPI_Win win, opal_info_t* info) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, subscribe);
    OBJ_DESTRUCT(&win->super.s_subscriber_table);
    win->super.s_subscriber_table = subscribed->s_subscriber_table;
    OBJ_RELEASE(win->super.s_info);
    OBJ_RETAIN(info);
    win->super.s_info = info;
}

void sidewire_leave_info(MPI_Win win, bool freed) {
    if (!freed) {
        OBJ_RETAIN(win->super.s_info);
        return;
    }
    OBJ_CONSTRUCT(&win->super.s_subscriber_table, opal_hash_table_t);
    OBJ_RELEASE(win->super.s_info);
    win->super.s_info = NULL;
}
