#include "host/preload/loader/environment.h"

/* AddressSanitizer asks for this before it is ready to check anything. ASAN_OPTIONS adds to it. */
__attribute__((visibility("default"), no_sanitize_address)) const char* __asan_default_options(void) {
    return SIDEWIRE_ASAN_OPTION;
}
