#pragma once

/* The intercepted calls that start, join and end processes, each with its number of arguments. */

/* clang-format off */
#define SIDEWIRE_PROCESS_CALLS(ROW) \
    ROW(Init, 2) ROW(Init_thread, 4) ROW(Finalize, 0) \
    ROW(Session_init, 3) ROW(Session_finalize, 1) ROW(Comm_create_from_group, 5) \
    ROW(Comm_spawn, 8) ROW(Comm_spawn_multiple, 9) ROW(Comm_free, 1) ROW(Comm_disconnect, 1) \
    ROW(Comm_accept, 5) ROW(Comm_connect, 5) ROW(Comm_join, 2)

#define SIDEWIRE_PROCESS_EXTENSIONS(ROW) \
    ROW(Comm_revoke, 1) ROW(Stream_comm_create, 3) ROW(Stream_comm_create_multiplex, 4)
/* clang-format on */
