// Lists which of the NAMES the process has, as weak symbols and for dlsym. Also built as a library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#ifndef NAMES
#define NAMES N(MPI_Init)
#endif

#define N(name) __attribute__((weak)) void name(void);
NAMES
#undef N

static void report(const char* name, void (*weak)(void)) {
    if (weak != NULL) printf("weak %s\n", name);
    if (dlsym(RTLD_DEFAULT, name) != NULL) printf("dlsym %s\n", name);
}

int main(void) {
#define N(name) report(#name, name);
    NAMES
    return fflush(stdout);
}
