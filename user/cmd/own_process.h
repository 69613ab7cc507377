/* Readies stepscope's own process for recording. */
#pragma once

#include <stdbool.h>

/* Or the recording would take a closed stream's place, and messages land in it. */
void own_process_fill_streams(void);

/* Signals and limits. After a command is forked, which must inherit none of this. */
void own_process_set_up(bool verbose);
