#pragma once

#include <stdbool.h>

/* One turn of Open MPI's progress loop; true if it is known to have moved a message. */
bool sidewire_drive_host(void);
int sidewire_join_progress_loop(void);
void sidewire_leave_progress_loop(void);
