#pragma once

/* The library that is preloaded. It needs only the C library and knows no ABI, so it is harmless in any
 * process. At the first MPI call it looks at which host is there, and loads the adapter for that. */

#ifdef __cplusplus
extern "C" {
#endif

/* Where calls of `name` go from now on. `entry` is the adapter's name for it. */
void* sidewire_route(const char* name, const char* entry);

/* What stands in for a large-count call, or null for any other. */
void* sidewire_narrowed(const char* entry);

/* The definition that ours hides, or null. */
__attribute__((visibility("default"))) void* sidewire_host_function(const char* name);

#ifdef __cplusplus
}
#endif
