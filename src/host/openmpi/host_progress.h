#pragma once

/* One turn of Open MPI's progress loop. */
void sidewire_drive_host(void);
int sidewire_join_progress_loop(void);
void sidewire_leave_progress_loop(void);
