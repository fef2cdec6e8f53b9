#pragma once

/* Open MPI's internal headers are not valid C++, so the component is C, and calls the device through
 * these. They take the public handles and return MPI error codes. */

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sidewire_window sidewire_window;

/* The tables of settings, counters and hints. A name is null past the last row. */
const char* sidewire_setting_name(size_t index, const char** fallback, const char** help);
const char* sidewire_counter_name(size_t index, const char** help);
uint64_t sidewire_counter_value(size_t index);
void sidewire_start_counting(void);
const char* sidewire_hint_key(size_t index);

/* `settings` has the MCA variables' values, by row. False if the device is off. */
bool sidewire_configure(bool threads, char* const* settings, void (*progress)(void));
void sidewire_stop(void);
int sidewire_progress(void);
void* sidewire_allocate(size_t size, size_t alignment);
void sidewire_release(void* memory);

/* Leaves *window null if it is the host's to make. */
int sidewire_create(MPI_Win handle, MPI_Comm comm, MPI_Info info, int flavor, void** base, size_t size,
                    int disp_unit, sidewire_window** window);
/* Calls `take` for each hint in use. */
void sidewire_hints(sidewire_window* window, MPI_Info info,
                    void (*take)(void* to, const char* key, const char* value), void* to);
int sidewire_free(sidewire_window* window);
void sidewire_discard(sidewire_window* window);

/* The same arguments as the module's functions, in the same order, so that each call is a jump. */
int sidewire_put(const void* origin, int origin_count, MPI_Datatype origin_type, int rank, ptrdiff_t disp,
                 int target_count, MPI_Datatype target_type, sidewire_window* window);
int sidewire_get(void* result, int result_count, MPI_Datatype result_type, int rank, ptrdiff_t disp,
                 int target_count, MPI_Datatype target_type, sidewire_window* window);
int sidewire_accumulate(const void* origin, int origin_count, MPI_Datatype origin_type, int rank,
                        ptrdiff_t disp, int target_count, MPI_Datatype target_type, MPI_Op op,
                        sidewire_window* window);
