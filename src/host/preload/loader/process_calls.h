#pragma once

/* The intercepted calls that start, join and end processes, each with its number of arguments. */

/* clang-format off */
#define SIDEWIRE_PROCESS_CALLS(ROW) \
    ROW(Init, 2) ROW(Init_thread, 4) ROW(Finalize, 0)
/* clang-format on */
