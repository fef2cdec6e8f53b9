#pragma once

/* Most of Open MPI's internal headers are not valid C++, so whatever touches its objects is C. This is
 * what the two languages need of each other. */

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#include "host/common/description.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ompi_osc_base_module_3_0_0_t;
struct opal_info_t;

/* ---- From the device (C++) ---- */

/* The rows of the device's tables. The name is null past the last. */
const char* sidewire_setting_name(size_t row, const char** fallback, const char** help);
const char* sidewire_counter_name(size_t row, const char** help);
const char* sidewire_hint_key(size_t row);
unsigned long long sidewire_counter_value(size_t row);
void sidewire_start_counting(void);

/* `values` has the MCA variables, by row. False if the device is off. */
bool sidewire_configure(bool threads, char* const* values, void (*host_progress)(void));
/* Collective, at the end of MPI_Init. */
void sidewire_start_job(void);
/* Calls `add` for each variable that a spawned process is to inherit, as NAME=VALUE. */
void sidewire_list_settings(void (*add)(const char* line, void* list), void* list);
void sidewire_stop(void);
int sidewire_progress(void);

bool sidewire_asks_for_mapped_memory(const char* hints);
void* sidewire_allocate(size_t size, size_t alignment);
void sidewire_release(void* memory);

/* Leaves *module null if the window is the host's to make. */
int sidewire_create_module(MPI_Win win, MPI_Comm comm, MPI_Info info, int flavor, void** base, size_t size,
                           int disp_unit, struct ompi_osc_base_module_3_0_0_t** module);

/* ---- From Open MPI's objects (C) ---- */

/* Whether the user selected the device, and it is on. */
bool sidewire_is_active(void);
/* Before the processes of a job exchange their addresses: tells other jobs that this process has Sidewire,
 * and makes the processes that it spawns inherit its settings. */
void sidewire_open_to_other_jobs(void);
/* Whether the processes of the communicator come from several jobs of one launcher, and all have said so. */
bool sidewire_all_jobs_have_it(MPI_Comm comm);
/* Where a window keeps the pointer to its module. */
extern const size_t sidewire_module_offset;

/* False for a predefined type. */
bool sidewire_peek_description(MPI_Datatype type, sidewire_description* description);

void sidewire_serve_alloc_mem(void);
void sidewire_stop_serving_alloc_mem(void);
/* Loads the host's own one-sided components, if the selection left them out. */
void sidewire_load_other_components(bool threads);

MPI_Request sidewire_finished_request(void);
void sidewire_start_request(MPI_Request request);
MPI_Request sidewire_new_request(MPI_Win win);
void sidewire_finish_request(MPI_Request request, int error);

/* Windows with equal hints share one info object, until one of them is changed. */
struct opal_info_t* sidewire_new_info(const char* const* values);
void sidewire_drop_info(struct opal_info_t* info);
void sidewire_give_info(MPI_Win win, struct opal_info_t* info);
/* Before the host's own part of MPI_Win_free, which runs even if ours has failed. */
void sidewire_leave_info(MPI_Win win, bool freed);

#ifdef __cplusplus
}
#endif
