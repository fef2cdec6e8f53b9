#pragma once

/* Makes the process's symbols look as they would without this library, except that they lead here:
 *
 * - An exported name that no other object defines is null as a weak symbol, and unknown to dlsym.
 * - dlsym on the host's own handle finds the exported name, since the host cannot take Sidewire's windows
 *   or meet other ranks in its collectives. */

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char* name;
    bool exists;    /* in another object */
    void* original; /* the host's definition, once its symbol leads here */
} Export;

extern Export sidewire_exports[];
extern const size_t sidewire_export_count;

/* Takes account of the objects that were loaded since the last call. */
void sidewire_update_exports(void);

/* The profiling interface's name for an MPI name. */
typedef struct {
    char text[64];
} TwinName;
TwinName sidewire_twin_name(const char* name);
