/* The environment that loads libstepscope.so into a job. */
#pragma once

#include <stdbool.h>

#include "target/login.h"

typedef void injection_note_function(void *context, const char *text);

/*
 * The library's path, to free(): `given`, or else the one beside stepscope or in its ../lib. Prints
 * the cause and returns NULL if there is none, or if the loader cannot take its path.
 */
char *injection_find_library(const char *given);

/* NAME=VALUE, up to a NULL. With `keeps_own`, what this process's environment has is kept. */
char **injection_variables(const char *library, bool keeps_own, injection_note_function *note,
			   void *context);
void injection_variables_free(char **variables);

/* Prints why not, since the loader would complain in the job's output. `user` may be NULL. */
bool injection_is_readable(const char *library, const struct login *user);

/* Notes if the loader will not preload anything into that program, which is looked up in PATH. */
void injection_check_command(const char *name, const struct login *user,
			     injection_note_function *note, void *context);
