/* The daemon's side of ctl. */
#pragma once

#include <stdbool.h>

#include "cmd/loop.h"

struct control;

/*
 * `path` is NULL for the default, and `recording` is the daemon's own -o or NULL. Returns false
 * if the daemon must not go on; `*control` stays NULL if it goes on without. Prints why.
 */
bool control_open(struct control **control, struct loop *loop, const char *path,
		  const char *recording);

/* Ends the traces in good order, and answers those who wait for them. */
void control_close(struct control *control);
