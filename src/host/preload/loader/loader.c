#define _GNU_SOURCE
#include "host/preload/loader/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/preload/loader/environment.h"
#include "host/preload/loader/exports.h"
#include "host/preload/loader/objects.h"
#include "host/preload/loader/stand_ins.h"

static void* adapter;

static bool starts_with(const char* text, const char* start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static Dl_info library_of(const void* address) {
    Dl_info info = {0};
    dladdr(address, &info);
    return info;
}

static bool is_open_mpi(void) { return sidewire_host_function("ompi_mpi_comm_world") != NULL; }

static const char* abi_of(const char* host) {
    if (starts_with(basename(host), "libmpi_abi")) return "abi";
    if (is_open_mpi()) return "openmpi";
    return sidewire_host_function("MPIR_Dup_fn") != NULL ? "mpich" : NULL;
}

/* This library's own file: all its names, one for each ABI and one for any, are links to one. */
static const char* own_file(void) { return library_of(&adapter).dli_fname; }

static bool preloaded_as(const char* host) {
    char name[NAME_MAX];
    snprintf(name, sizeof name, "libsidewire-%s.so", host);
    return strcmp(basename(own_file()), name) == 0;
}

static void installed(char path[PATH_MAX], const char* folder, const char* name, const char* suffix) {
    const char* own = own_file();
    snprintf(path, PATH_MAX, "%.*s%s%s%s", (int)(basename(own) - own), own, folder, name, suffix);
}

/* Open MPI 4.1 is served from inside, where the components were built. */
static bool leave_to_components(void) {
    char path[PATH_MAX];
    char version[256] = ""; /* Open MPI's MPI_MAX_LIBRARY_VERSION_STRING */
    int length = 0;
    int (*get_version)(char*, int*) = sidewire_host_function("PMPI_Get_library_version");
    get_version(version, &length);
    if (!starts_with(version, "Open MPI v4.1.")) return false;
    if (sidewire_components_selected()) return true;
    installed(path, "openmpi/", "mca_osc_sidewire", ".so");
    if (!preloaded_as("auto") || access(path, R_OK) != 0) return false;
    installed(path, "openmpi", "", "");
    sidewire_select_components(path);
    return true;
}

/* Intel MPI's notifications need windows of its own, and a program asks for them only once it has a window.
 */
static const char notify_call[] = "MPIX_Win_create_notify";

static int uses_notifications(struct dl_phdr_info* loaded, size_t size, void* state) {
    (void)size, (void)state;
    const Object object = sidewire_object(loaded);
    return !starts_with(basename(loaded->dlpi_name), "libmpi") &&
           sidewire_object_mentions(&object, notify_call);
}

static void load_adapter(void) {
    sidewire_update_exports();
    void* init = sidewire_host_function("PMPI_Init");
    if (init == NULL) return; /* A serial stand-in for MPI. */
    const char* host = library_of(init).dli_fname;
    dlopen(host, RTLD_LAZY | RTLD_NOLOAD); /* It must stay, since the jumps keep its addresses. */
    const char* abi = abi_of(host);
    if (abi == NULL) {
        fprintf(stderr, "sidewire: all is left to the host, since %s has an unknown ABI\n", host);
        return;
    }
    if (!preloaded_as("auto") && !preloaded_as(abi)) {
        fprintf(stderr,
                "sidewire: %s does not fit %s: use libsidewire-%s.so, or `sidewire run` with no --host\n",
                basename(own_file()), host, abi);
        _Exit(EXIT_FAILURE);
    }
    if (is_open_mpi() && leave_to_components()) return;
    if (sidewire_host_function(notify_call) != NULL && dl_iterate_phdr(uses_notifications, NULL) != 0) {
        fprintf(stderr, "sidewire: all is left to the host, since the program uses %s\n", notify_call);
        return;
    }

    /* The adapter is linked with no MPI library, and finds this one's symbols once they are global. */
    char path[PATH_MAX];
    installed(path, "sidewire/", abi, ".so");
    sidewire_publish_host(host);
    adapter = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* <sidewire.h> looks for its entry point */
    if (adapter == NULL)
        fprintf(stderr, "sidewire: all is left to the host (configure Sidewire --with-mpi=ITS_PREFIX): %s\n",
                dlerror());
}

/* A profiler defines an MPI name and not its PMPI twin, through which its calls then come back here. */
static bool is_profilers(const char* name, const void* function) {
    const void* twin = sidewire_host_function(sidewire_twin_name(name).text);
    return twin != NULL && library_of(twin).dli_fbase != library_of(function).dli_fbase;
}

void* sidewire_route(const char* name, const char* entry) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_adapter);
    void* next = sidewire_host_function(name);
    if (next != NULL && (adapter == NULL || is_profilers(name, next))) return next;
    void* own = next == NULL ? sidewire_narrowed(entry) : NULL;
    if (own == NULL && adapter != NULL) own = dlsym(adapter, entry);
    if (own != NULL) return own;
    if (next != NULL) return next; /* It has no meaning for this adapter. */
    fprintf(stderr, "sidewire: the program calls %s, which none of its libraries has\n", name);
    _Exit(EXIT_FAILURE);
}
