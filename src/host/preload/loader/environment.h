#pragma once

/* The variables that make a process use Sidewire. C, since the loader needs them as well as the command. */

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SIDEWIRE_OSC_VARIABLE "OMPI_MCA_osc"
#define SIDEWIRE_PATH_VARIABLE "OMPI_MCA_mca_base_component_path"

/* AddressSanitizer's shared runtime refuses to start behind a preloaded library, in case that hides a
 * function which it intercepts. Ours hides none. */
#define SIDEWIRE_ASAN_OPTION "verify_asan_link_order=0"

/* Appends to a variable that holds a list, unless the item is there. */
void sidewire_add_to_list(const char* variable, const char* separator, const char* item);

/* Makes Open MPI 4.1 load the components in `folder`, beside those that the user has chosen. */
void sidewire_select_components(const char* folder);
bool sidewire_components_selected(void);

#ifdef __cplusplus
}
#endif
