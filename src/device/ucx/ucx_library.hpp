#pragma once

#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

namespace sidewire {

#define SIDEWIRE_UCX_FUNCTIONS(ROW)     \
    ROW(ucp_am_recv_data_nbx)           \
    ROW(ucp_am_send_nbx)                \
    ROW(ucp_cleanup)                    \
    ROW(ucp_config_modify)              \
    ROW(ucp_config_read)                \
    ROW(ucp_config_release)             \
    ROW(ucp_context_print_info)         \
    ROW(ucp_ep_close_nbx)               \
    ROW(ucp_ep_create)                  \
    ROW(ucp_ep_flush_nbx)               \
    ROW(ucp_ep_print_info)              \
    ROW(ucp_ep_query)                   \
    ROW(ucp_ep_rkey_unpack)             \
    ROW(ucp_get_nbx)                    \
    ROW(ucp_get_version_string)         \
    ROW(ucp_init_version)               \
    ROW(ucp_mem_map)                    \
    ROW(ucp_mem_unmap)                  \
    ROW(ucp_put_nbx)                    \
    ROW(ucp_request_check_status)       \
    ROW(ucp_request_free)               \
    ROW(ucp_rkey_buffer_release)        \
    ROW(ucp_rkey_destroy)               \
    ROW(ucp_rkey_pack)                  \
    ROW(ucp_worker_arm)                 \
    ROW(ucp_worker_create)              \
    ROW(ucp_worker_destroy)             \
    ROW(ucp_worker_get_address)         \
    ROW(ucp_worker_get_efd)             \
    ROW(ucp_worker_progress)            \
    ROW(ucp_worker_release_address)     \
    ROW(ucp_worker_set_am_recv_handler) \
    ROW(ucs_log_pop_handler)            \
    ROW(ucs_log_push_handler)           \
    ROW(ucs_status_string)

// UCX is loaded on first need, never linked: loading it hooks munmap and takes signals, and a host that
// brings its own UCX crashes if the loader mixes that with another.
struct UcxLibrary {
#define SIDEWIRE_POINTER(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses): a declaration
    SIDEWIRE_UCX_FUNCTIONS(SIDEWIRE_POINTER)
#undef SIDEWIRE_POINTER
};

// The host's UCX if it has one, or else the one that configure found. Throws if neither loads.
const UcxLibrary& ucx();

}  // namespace sidewire
