#pragma once

/* The dynamic symbol tables of loaded ELF objects, read and changed in memory. Unlike dlsym, this works on an
 * object that was loaded privately or has not been initialised, and leaves dlerror alone. */

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef ElfW(Sym) Symbol;

typedef struct {
    const ElfW(Rela) * entries;
    size_t count;
} Relocations;

typedef struct {
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Dyn) * dynamic;
    const Symbol* symbols;
    const char* names;
    const uint16_t* versions;
    const uint32_t* gnu_hash;
    const Elf_Symndx* sysv_hash;
    Relocations data_relocations;
    Relocations call_relocations;
} Object;

Object sidewire_object(const struct dl_phdr_info* loaded);
bool sidewire_object_holds(const Object* object, uintptr_t address);

/* Null unless the object defines the name. */
const Symbol* sidewire_object_symbol(const Object* object, const char* name);
uintptr_t sidewire_object_address(const Object* object, const Symbol* symbol);
/* Whether the object refers to a name that has this part, in any case of letters. */
bool sidewire_object_mentions(const Object* object, const char* part);

/* Writes to a read-only part too. Changes nothing where the system forbids that. */
void sidewire_object_write(const Object* object, const void* place, const void* bytes, size_t size);
