#define _GNU_SOURCE
#include "host/preload/loader/exports.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "host/preload/loader/loader.h"
#include "host/preload/loader/objects.h"
#include "host/preload/loader/stand_ins.h"

/* This library. Like all state here, it changes only under the lock that dl_iterate_phdr holds. */
static Object own;

static bool is_own(const Object* object) { return sidewire_object_holds(object, (uintptr_t)&own); }

static Export* export_named(const char* name) {
    for (size_t index = 0; index < sidewire_export_count; ++index)
        if (strcmp(sidewire_exports[index].name, name) == 0) return &sidewire_exports[index];
    return NULL;
}

TwinName sidewire_twin_name(const char* name) {
    TwinName twin;
    snprintf(twin.text, sizeof twin.text, "%c%s", isupper((unsigned char)name[0]) ? 'P' : 'p', name);
    return twin;
}

typedef struct {
    const char* name;
    const char* companion;
    bool past_own;
    void* found;
} Search;

static int search_object(struct dl_phdr_info* loaded, size_t size, void* state) {
    (void)size;
    Search* search = state;
    const Object object = sidewire_object(loaded);
    const Symbol* symbol = search->past_own ? sidewire_object_symbol(&object, search->name) : NULL;
    if (symbol != NULL && sidewire_object_symbol(&object, search->companion) != NULL)
        search->found = (void*)sidewire_object_address(&object, symbol);
    search->past_own |= is_own(&object);
    return search->found != NULL;
}

/* In the first object after this library that defines both names. */
static void* next_definition(const char* name, const char* companion) {
    Search search = {.name = name, .companion = companion};
    dl_iterate_phdr(search_object, &search);
    return search.found;
}

void* sidewire_host_function(const char* name) {
    void* found = dlsym(RTLD_NEXT, name);
    if (found == NULL) dlerror(); /* The failure is not the program's to see. */
    /* An interpreter loads MPI privately, where RTLD_NEXT does not look, and perhaps a stand-in too. */
    if (found == NULL) found = next_definition(name, "PMPI_Init");
    if (found == NULL) found = next_definition(name, name);
    return sidewire_object_holds(&own, (uintptr_t)found) ? export_named(name)->original : found;
}

/* Whoever asks the host itself for a name means to pass any profiler, and so gets the PMPI twin. */
static const Symbol* own_twin(const char* name) {
    const Symbol* twin = sidewire_object_symbol(&own, sidewire_twin_name(name).text);
    return twin != NULL ? twin : sidewire_object_symbol(&own, name);
}

/* Only the object to which the twin's calls go on is changed: a later one would get its own calls back. */
static void redirect(const Object* object, const Symbol* symbol, Export* entry) {
    const Symbol* twin = own_twin(entry->name);
    const char* name = own.names + twin->st_name;
    const Symbol* hosts = sidewire_object_symbol(object, name);
    if (hosts == NULL || (uintptr_t)next_definition(name, name) != sidewire_object_address(object, hosts))
        return;
    const ElfW(Addr) value = sidewire_object_address(&own, twin) - object->base;
    if (symbol->st_value == value || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return;
    entry->original = (void*)sidewire_object_address(object, symbol);
    sidewire_object_write(object, &symbol->st_value, &value, sizeof value);
}

static void note_definitions(const Object* object) {
    for (size_t index = 0; index < sidewire_export_count; ++index) {
        const Symbol* symbol = sidewire_object_symbol(object, sidewire_exports[index].name);
        if (symbol == NULL) continue;
        sidewire_exports[index].exists = true;
        redirect(object, symbol, &sidewire_exports[index]);
    }
}

static bool starts_as_mpi(const char* name) {
    return strncmp(name, "MPI", 3) == 0 || strncmp(name, "mpi", 3) == 0;
}

/* With or without the letter in front of a twin's name, or of Open MPI's own. */
static bool is_mpi_name(const char* name) {
    return *name != '\0' && (starts_as_mpi(name) || starts_as_mpi(name + 1));
}

/* What a reference should hold in place of `address`. */
static uintptr_t binding(const Symbol* symbol, const char* name, uintptr_t address) {
    const Export* entry = export_named(name);
    if (entry == NULL) return address;
    if (!entry->exists && ELF64_ST_BIND(symbol->st_info) == STB_WEAK && sidewire_object_holds(&own, address))
        return 0;
    /* RTLD_DEEPBIND has passed this library by, before the host's symbols were changed. */
    if (address != 0 && address == (uintptr_t)entry->original)
        return sidewire_object_address(&own, own_twin(name));
    return address;
}

static void rebind(const Object* object, Relocations relocations, bool loaded_late) {
    Object stand_in;
    bool searched = !loaded_late;
    bool has_stand_in = false;
    for (size_t index = 0; index < relocations.count; ++index) {
        const ElfW(Rela)* relocation = &relocations.entries[index];
        const Symbol* symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
        const char* name = object->names + symbol->st_name;
        if (!is_mpi_name(name) || ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT || relocation->r_addend != 0)
            continue;
        if (!searched) has_stand_in = sidewire_find_stand_in(object, &stand_in);
        searched = true;
        const Symbol* stub = has_stand_in ? sidewire_object_symbol(&stand_in, name) : NULL;
        const void* place = (const void*)(object->base + relocation->r_offset);
        uintptr_t address = 0;
        memcpy(&address, place, sizeof address);
        address = stub != NULL && ELF64_ST_TYPE(stub->st_info) == STT_FUNC
                      ? sidewire_object_address(&stand_in, stub)
                      : binding(symbol, name, address);
        sidewire_object_write(object, place, &address, sizeof address);
    }
}

static void rebind_at_start(const Object* object) { rebind(object, object->data_relocations, false); }

static void rebind_after_dlopen(const Object* object) {
    rebind(object, object->data_relocations, true);
    rebind(object, object->call_relocations, true);
}

/* A hidden symbol of the first version escapes dlsym, yet an MPI program that is loaded later binds to it. */
static void hide_missing_names(void) {
    enum { hidden_first_version = 0x8002, most_symbols = 1024 };
    uint16_t versions[most_symbols];
    size_t count = 0;
    if (own.versions == NULL) return;
    for (size_t index = 0; index < sidewire_export_count; ++index) {
        const size_t number = sidewire_object_symbol(&own, sidewire_exports[index].name) - own.symbols;
        if (number >= most_symbols) return;
        for (; count <= number; ++count) versions[count] = own.versions[count];
        versions[number] = sidewire_exports[index].exists ? VER_NDX_GLOBAL : hidden_first_version;
    }
    sidewire_object_write(&own, own.versions, versions, count * sizeof versions[0]);
}

typedef struct {
    size_t first;
    void (*visit)(const Object*);
    size_t count;
} Tour;

static int visit_object(struct dl_phdr_info* loaded, size_t size, void* state) {
    (void)size;
    Tour* tour = state;
    if (tour->count++ < tour->first) return 0;
    const Object object = sidewire_object(loaded);
    if (!is_own(&object))
        tour->visit(&object);
    else if (own.symbols == NULL)
        own = object;
    return 0;
}

/* Returns the number of all objects. */
static size_t visit_from(size_t first, void (*visit)(const Object*)) {
    Tour tour = {.first = first, .visit = visit};
    dl_iterate_phdr(visit_object, &tour);
    return tour.count;
}

static void pass_over(const Object* object) { (void)object; }

/* A callback, in order to hold the lock, which is recursive. New objects are the last in the list. */
static int update(struct dl_phdr_info* loaded, size_t size, void* state) {
    (void)size, (void)state;
    static unsigned long long seen;
    const size_t added = loaded->dlpi_adds - seen;
    const bool at_start = seen == 0;
    if (added == 0) return 1;
    const size_t count = visit_from(at_start ? 0 : SIZE_MAX, pass_over);
    const size_t first = added < count ? count - added : 0;
    seen = loaded->dlpi_adds;
    visit_from(first, note_definitions);
    visit_from(first, at_start ? rebind_at_start : rebind_after_dlopen);
    hide_missing_names();
    return 1;
}

__attribute__((constructor)) void sidewire_update_exports(void) {
    const int before = errno;
    dl_iterate_phdr(update, NULL);
    errno = before;
}

/* The start-up code of every shared object calls gprof's hook if there is one: after all that was loaded with
 * it has been relocated, and before its constructors. A program built with -pg has its own, which comes
 * first; then the constructor above and the first MPI call have to do. */
__attribute__((visibility("default"))) void __gmon_start__(void) { sidewire_update_exports(); }
