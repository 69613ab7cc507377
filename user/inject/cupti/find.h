/* Finds the libcupti that suits the job. */
#pragma once

/* Returns its handle, or NULL after a note. */
void *cupti_find(void);
