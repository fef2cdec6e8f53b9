// A program without MPI, which reads past its memory if it is given an argument.
#include <stdlib.h>

#ifdef OWN_OPTIONS
const char* __asan_default_options(void) { return "detect_leaks=0"; }
#endif

int main(int argc, char** argv) {
    (void)argv;
    volatile char* bytes = calloc(1, 1);
    (void)bytes[argc - 1];
    free((void*)bytes);
    return 0;
}
