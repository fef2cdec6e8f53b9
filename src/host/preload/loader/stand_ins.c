#define _GNU_SOURCE
#include "host/preload/loader/stand_ins.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* Ordered by the dynamic linker's lock, which the publishing takes. */
static atomic_bool global_for_adapter;

static bool has_global_mpi(void) {
    if (dlsym(RTLD_NEXT, "MPI_Init") != NULL) return true;
    dlerror(); /* The failure is not the program's to see. */
    return false;
}

void sidewire_publish_host(const char* file) {
    atomic_store_explicit(&global_for_adapter, !has_global_mpi(), memory_order_relaxed);
    dlopen(file, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
}

static bool needs(const Object* user, const char* file) {
    for (const ElfW(Dyn)* entry = user->dynamic; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(user->names + entry->d_un.d_val), basename(file)) == 0)
            return true;
    return false;
}

typedef struct {
    const Object* user;
    Object* found;
} Search;

/* A profiler passes for one, and should get the calls just as well. */
static int search_object(struct dl_phdr_info* loaded, size_t size, void* state) {
    (void)size;
    const Search* search = state;
    *search->found = sidewire_object(loaded);
    return sidewire_object_symbol(search->found, "MPI_Init") != NULL &&
           sidewire_object_symbol(search->found, "PMPI_Init") == NULL &&
           (search->found->dynamic == search->user->dynamic || needs(search->user, loaded->dlpi_name));
}

bool sidewire_find_stand_in(const Object* user, Object* stand_in) {
    Search search = {user, stand_in};
    return dl_iterate_phdr(search_object, &search) != 0 &&
           (atomic_load_explicit(&global_for_adapter, memory_order_relaxed) || !has_global_mpi());
}
