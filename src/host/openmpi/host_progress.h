#pragma once

#include <stdbool.h>

/* One turn of Open MPI's progress loop. */
bool sidewire_drive_host(void);
int sidewire_join_progress_loop(void);
void sidewire_leave_progress_loop(void);
