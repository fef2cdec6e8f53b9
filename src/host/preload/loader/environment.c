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

void sidewire_add_to_list(const char* variable, const char* separator, const char* item) {
    const char* list = value_of(variable);
    char* longer = NULL;
    if (has_item(list, separator, item)) return;
    if (asprintf(&longer, "%s%s%s", list, *list != '\0' ? separator : "", item) < 0) abort();
    setenv(variable, longer, 1);
    free(longer);
}

static bool excludes(const char* selection) { return selection[0] == '^'; }

void sidewire_select_components(const char* folder) {
    /* Open MPI cannot mix names to use with names to leave out. */
    if (excludes(value_of(SIDEWIRE_OSC_VARIABLE))) unsetenv(SIDEWIRE_OSC_VARIABLE);
    sidewire_add_to_list(SIDEWIRE_OSC_VARIABLE, ",", "sidewire");
    /* The variable replaces Open MPI's default, which it knows by these names. */
    if (*value_of(SIDEWIRE_PATH_VARIABLE) == '\0')
        setenv(SIDEWIRE_PATH_VARIABLE, "SYSTEM_DEFAULT:USER_DEFAULT", 1);
    sidewire_add_to_list(SIDEWIRE_PATH_VARIABLE, ":", folder);
}

bool sidewire_components_selected(void) {
    const char* selection = value_of(SIDEWIRE_OSC_VARIABLE);
    return !excludes(selection) && has_item(selection, ",", "sidewire");
}
