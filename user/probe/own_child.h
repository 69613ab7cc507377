/* Runs stepscope again as a child, with nothing of the parent's state. */
#pragma once

#include <sys/types.h>

/* Returns a socket of that type, whose other end is the child's standard input, or a negative
 * errno. */
int own_child_start(pid_t *pid, char *const arguments[], int socket_type);
