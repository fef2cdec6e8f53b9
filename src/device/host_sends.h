#pragma once

/* How many messages the program has given the host to send. It orders nothing, and a count that threads lose
 * in a race still leaves it changed. In C, since Open MPI's glue counts them too. */

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

extern uint64_t sidewire_host_sends;

static inline uint64_t host_sends(void) { return __atomic_load_n(&sidewire_host_sends, __ATOMIC_RELAXED); }
static inline void count_host_sends(uint64_t messages) {
    __atomic_store_n(&sidewire_host_sends, host_sends() + messages, __ATOMIC_RELAXED);
}

#ifdef __cplusplus
}
#endif
