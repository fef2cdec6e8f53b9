// MPICH over UCX spins in its waits, and has no setting against that. Preloaded, this makes it give its
// core away, so that jobs with more ranks than cores finish.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

enum { IDLE_POLLS_PER_YIELD = 16 };

unsigned ucp_worker_progress(void* worker) {
    static _Thread_local unsigned (*progress)(void*);
    static _Thread_local unsigned idle_polls;
    if (progress == NULL) progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    const unsigned events = progress(worker);
    if (events == 0 && ++idle_polls % IDLE_POLLS_PER_YIELD == 0) sched_yield();
    return events;
}
