#define _GNU_SOURCE
#include "host/preload/loader/objects.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static const ElfW(Phdr) * segment_at(const Object* object, uint32_t type, uintptr_t address) {
    for (size_t index = 0; index < object->segment_count; ++index) {
        const ElfW(Phdr)* segment = &object->segments[index];
        if (segment->p_type == type && address - object->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool sidewire_object_holds(const Object* object, uintptr_t address) {
    return segment_at(object, PT_LOAD, address) != NULL;
}

static void read_dynamic_section(Object* object, const ElfW(Dyn) * entry) {
    size_t relative = 0;
    object->dynamic = entry;
    for (; entry->d_tag != DT_NULL; ++entry) {
        /* The dynamic linker has added the base, unless the section is read-only. */
        const uintptr_t value = entry->d_un.d_val;
        const void* table = (const void*)(value < object->base ? object->base + value : value);
        switch (entry->d_tag) {
            case DT_SYMTAB: object->symbols = table; break;
            case DT_STRTAB: object->names = table; break;
            case DT_VERSYM: object->versions = table; break;
            case DT_GNU_HASH: object->gnu_hash = table; break;
            case DT_HASH: object->sysv_hash = table; break;
            case DT_RELA: object->data_relocations.entries = table; break;
            case DT_RELASZ: object->data_relocations.count = value / sizeof(ElfW(Rela)); break;
            case DT_JMPREL: object->call_relocations.entries = table; break;
            case DT_PLTRELSZ: object->call_relocations.count = value / sizeof(ElfW(Rela)); break;
            case DT_RELACOUNT: relative = value; break;
            default: break;
        }
    }
    /* These come first, name no symbol, and are most of a large library's. */
    if (relative > 0) object->data_relocations.entries += relative;
    object->data_relocations.count -= relative;
}

Object sidewire_object(const struct dl_phdr_info* loaded) {
    Object object = {
        .base = loaded->dlpi_addr, .segments = loaded->dlpi_phdr, .segment_count = loaded->dlpi_phnum};
    for (size_t index = 0; index < object.segment_count; ++index)
        if (object.segments[index].p_type == PT_DYNAMIC)
            read_dynamic_section(&object, (const void*)(object.base + object.segments[index].p_vaddr));
    return object;
}

static bool defines(const Object* object, size_t index, const char* name) {
    const Symbol* symbol = &object->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(object->names + symbol->st_name, name) == 0;
}

/* The table is four numbers, a Bloom filter, the buckets, and each symbol's hash with a bit that ends a
 * chain. */
static const Symbol* find_by_gnu_hash(const Object* object, const char* name) {
    uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + (unsigned char)*letter;
    const uint32_t bucket_count = object->gnu_hash[0];
    const uint32_t first_hashed = object->gnu_hash[1];
    const uint32_t* buckets = object->gnu_hash + 4 + object->gnu_hash[2] * (sizeof(ElfW(Addr)) / sizeof hash);
    if (bucket_count == 0) return NULL;
    for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
        const uint32_t listed = buckets[bucket_count + index - first_hashed];
        if ((listed | 1) == (hash | 1) && defines(object, index, name)) return &object->symbols[index];
        if ((listed & 1) != 0) break;
    }
    return NULL;
}

/* The table is two numbers, the buckets, and each symbol's successor in its chain. */
static const Symbol* find_by_sysv_hash(const Object* object, const char* name) {
    uint32_t hash = 0;
    for (const char* letter = name; *letter != '\0'; ++letter) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ ((hash >> 24) & 0xf0)) & 0x0fffffff;
    }
    const size_t bucket_count = object->sysv_hash[0];
    const Elf_Symndx* buckets = object->sysv_hash + 2;
    if (bucket_count == 0) return NULL;
    for (size_t index = buckets[hash % bucket_count]; index != STN_UNDEF;
         index = buckets[bucket_count + index])
        if (defines(object, index, name)) return &object->symbols[index];
    return NULL;
}

const Symbol* sidewire_object_symbol(const Object* object, const char* name) {
    if (object->gnu_hash != NULL) return find_by_gnu_hash(object, name);
    return object->sysv_hash != NULL ? find_by_sysv_hash(object, name) : NULL;
}

uintptr_t sidewire_object_address(const Object* object, const Symbol* symbol) {
    return object->base + symbol->st_value;
}

static bool mentions(const Object* object, Relocations relocations, const char* part) {
    for (size_t index = 0; index < relocations.count; ++index) {
        const Symbol* symbol = &object->symbols[ELF64_R_SYM(relocations.entries[index].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && strcasestr(object->names + symbol->st_name, part) != NULL)
            return true;
    }
    return false;
}

bool sidewire_object_mentions(const Object* object, const char* part) {
    return mentions(object, object->data_relocations, part) ||
           mentions(object, object->call_relocations, part);
}

static int protection_at(const Object* object, uintptr_t address, uintptr_t page_size) {
    /* The last page of RELRO stays writable if it has other data too. */
    if (segment_at(object, PT_GNU_RELRO, address | (page_size - 1)) != NULL) return PROT_READ;
    const uint32_t flags = segment_at(object, PT_LOAD, address)->p_flags;
    return PROT_READ | ((flags & PF_W) != 0 ? PROT_WRITE : 0) | ((flags & PF_X) != 0 ? PROT_EXEC : 0);
}

void sidewire_object_write(const Object* object, const void* place, const void* bytes, size_t size) {
    if (memcmp(place, bytes, size) == 0) return;
    const uintptr_t page_size = getauxval(AT_PAGESZ);
    const int protection = protection_at(object, (uintptr_t)place, page_size);
    const uintptr_t offset = (uintptr_t)place % page_size;
    char* pages = (char*)place - offset;
    if (mprotect(pages, offset + size, protection | PROT_WRITE) != 0) return;
    memcpy(pages + offset, bytes, size);
    mprotect(pages, offset + size, protection);
}
