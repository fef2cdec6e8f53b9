#pragma once

#include "host/preload/loader/process_calls.h"

/* The calls that are intercepted, each with its number of arguments. */

/* clang-format off */
#define SIDEWIRE_C_CALLS(ROW) \
    SIDEWIRE_PROCESS_CALLS(ROW) ROW(Alloc_mem, 3) ROW(Free_mem, 1) \
    \
    ROW(Win_create, 6) ROW(Win_allocate, 6) ROW(Win_allocate_shared, 6) ROW(Win_shared_query, 5) \
    ROW(Win_create_c, 6) ROW(Win_allocate_c, 6) ROW(Win_allocate_shared_c, 6) ROW(Win_shared_query_c, 5) \
    ROW(Win_create_dynamic, 3) ROW(Win_attach, 3) ROW(Win_detach, 2) ROW(Win_free, 1) \
    \
    ROW(Put, 8) ROW(Get, 8) ROW(Accumulate, 9) ROW(Get_accumulate, 12) \
    ROW(Put_c, 8) ROW(Get_c, 8) ROW(Accumulate_c, 9) ROW(Get_accumulate_c, 12) \
    ROW(Rput, 9) ROW(Rget, 9) ROW(Raccumulate, 10) ROW(Rget_accumulate, 13) \
    ROW(Rput_c, 9) ROW(Rget_c, 9) ROW(Raccumulate_c, 10) ROW(Rget_accumulate_c, 13) \
    ROW(Fetch_and_op, 7) ROW(Compare_and_swap, 7) ROW(Type_free, 1) \
    \
    ROW(Win_fence, 2) ROW(Win_post, 3) ROW(Win_start, 3) ROW(Win_complete, 1) ROW(Win_wait, 1) \
    ROW(Win_test, 2) ROW(Win_lock, 4) ROW(Win_unlock, 2) ROW(Win_lock_all, 2) ROW(Win_unlock_all, 1) \
    ROW(Win_flush, 2) ROW(Win_flush_all, 1) ROW(Win_flush_local, 2) ROW(Win_flush_local_all, 1) \
    ROW(Win_sync, 1) \
    \
    ROW(Win_get_group, 2) ROW(Win_get_name, 3) ROW(Win_set_name, 2) ROW(Win_get_info, 2) \
    ROW(Win_set_info, 2) ROW(Win_c2f, 1) ROW(Win_f2c, 1) ROW(Win_toint, 1) ROW(Win_fromint, 1) \
    ROW(Win_create_keyval, 4) ROW(Win_free_keyval, 1) ROW(Win_get_attr, 4) ROW(Win_set_attr, 3) \
    ROW(Win_delete_attr, 2) \
    ROW(Win_create_errhandler, 2) ROW(Win_get_errhandler, 2) ROW(Win_set_errhandler, 2) \
    ROW(Win_call_errhandler, 2) ROW(Errhandler_free, 1) ROW(Error_string, 3) \
    \
    ROW(Barrier, 1) ROW(Allreduce, 6) ROW(Iallreduce, 7) ROW(Scatter, 8) ROW(Iscatter, 9) \
    ROW(Allreduce_c, 6) ROW(Iallreduce_c, 7) ROW(Scatter_c, 8) ROW(Iscatter_c, 9) \
    \
    ROW(Send, 6) ROW(Bsend, 6) ROW(Rsend, 6) ROW(Isend, 7) ROW(Ibsend, 7) ROW(Irsend, 7) ROW(Issend, 7) \
    ROW(Send_c, 6) ROW(Bsend_c, 6) ROW(Rsend_c, 6) ROW(Isend_c, 7) ROW(Ibsend_c, 7) ROW(Irsend_c, 7) \
    ROW(Issend_c, 7) ROW(Sendrecv, 12) ROW(Isendrecv, 12) ROW(Sendrecv_c, 12) ROW(Isendrecv_c, 12) \
    ROW(Sendrecv_replace, 9) ROW(Isendrecv_replace, 9) ROW(Sendrecv_replace_c, 9) \
    ROW(Isendrecv_replace_c, 9) ROW(Start, 1) ROW(Startall, 2) \
    \
    ROW(Wait, 2) ROW(Waitany, 4) ROW(Waitall, 3) ROW(Waitsome, 5) \
    ROW(Test, 3) ROW(Testany, 5) ROW(Testall, 4) ROW(Testsome, 5) \
    ROW(Request_get_status, 3) ROW(Request_get_status_any, 5) ROW(Request_get_status_all, 4) \
    ROW(Request_get_status_some, 5)

/* MPIX_ names. Like any other name, one is hidden on a host that lacks it. */
#define SIDEWIRE_EXTENSIONS(ROW) SIDEWIRE_PROCESS_EXTENSIONS(ROW) \
    ROW(Request_is_complete, 1) ROW(Stream_progress, 1) ROW(Win_create_errhandler_x, 4)

/* How the hosts' C++ bindings tell of their callbacks. */
#define SIDEWIRE_INTERNAL_CALLS(ROW) \
    ROW(MPII_Errhandler_set_cxx, 2) ROW(MPII_Keyval_set_proxy, 3) \
    ROW(ompi_cxx_errhandler_create_win, 1) ROW(ompi_cxx_attr_create_keyval_win, 6)

/* Every other Fortran call ends in one of those above. These have a meaning of their own in Fortran. */
#define SIDEWIRE_FORTRAN_CALLS(ROW) \
    ROW(win_create_keyval, WIN_CREATE_KEYVAL, 5) ROW(win_get_attr, WIN_GET_ATTR, 5) \
    ROW(win_set_attr, WIN_SET_ATTR, 4) ROW(win_create_errhandler, WIN_CREATE_ERRHANDLER, 3)
/* clang-format on */
