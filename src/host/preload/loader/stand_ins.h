#pragma once

/* A solver may bring a serial stand-in for MPI. Loaded privately, it gets the solver's calls even in a
 * process that has a real MPI library too, unless that one is global. */

#include "host/preload/loader/objects.h"

/* The stand-in for an object that dlopen has loaded: itself, or one that it needs. */
bool sidewire_find_stand_in(const Object* user, Object* stand_in);

/* Makes the host's symbols global, for the adapter alone. */
void sidewire_publish_host(const char* file);
