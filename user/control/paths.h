/* Where on-demand recordings go. Each function returns an absolute path to free(). */
#pragma once

#include <stdint.h>

/* Beside the daemon's own recording, which may be NULL; otherwise its state folder. */
char *paths_default_folder(const char *recording);

/* For the trace of that number, if it names none. */
char *paths_choose(const char *folder, uint64_t number);

/*
 * What -o means to this process, without symbolic links, and a descriptor of its folder. Prints
 * the cause and returns NULL on failure.
 */
char *paths_resolve(const char *pattern, int *folder);
