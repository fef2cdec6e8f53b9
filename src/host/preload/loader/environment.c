#define _GNU_SOURCE
#include "host/preload/loader/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char* value_of(const char* variable) {
    const char* value = getenv(variable);
    return value != NULL ? value : "";
}

static bool has_item(const char* list, const char* separator, const char* item) {
    while (*list != '\0') {
        const size_t length = strcspn(list, separator);
        if (length == strlen(item) && strncmp(list, item, length) == 0) return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

static void set_joined(const char* variable, const char* first, const char* separator, const char* last) {
    char* joined = NULL;
    if (asprintf(&joined, "%s%s%s", first, *first != '\0' ? separator : "", last) < 0) abort();
    setenv(variable, joined, 1);
    free(joined);
}

void sidewire_add_to_list(const char* variable, const char* separator, const char* item) {
    const char* list = value_of(variable);
    if (!has_item(list, separator, item)) set_joined(variable, list, separator, item);
}

static bool excludes(const char* selection) { return selection[0] == '^'; }

void sidewire_select_components(const char* folder) {
    /* Open MPI cannot mix names to use with names to leave out. */
    if (excludes(value_of(SIDEWIRE_OSC_VARIABLE))) unsetenv(SIDEWIRE_OSC_VARIABLE);
    sidewire_add_to_list(SIDEWIRE_OSC_VARIABLE, ",", "sidewire");
    /* The path replaces Open MPI's default, which it knows by these names. Ours goes first, since the
     * search ends at a folder that does not exist. */
    const char* path = value_of(SIDEWIRE_PATH_VARIABLE);
    if (!has_item(path, ":", folder))
        set_joined(SIDEWIRE_PATH_VARIABLE, folder, ":", *path != '\0' ? path : "SYSTEM_DEFAULT:USER_DEFAULT");
}

bool sidewire_components_selected(void) {
    const char* selection = value_of(SIDEWIRE_OSC_VARIABLE);
    return !excludes(selection) && has_item(selection, ",", "sidewire");
}
