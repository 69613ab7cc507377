/* The command of `record -- COMMAND`: started, held while its libraries are probed, and awaited. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "target/login.h"

struct command;

/*
 * Forks a child that will run `argv` once it is released. Call this before changing anything that
 * a child inherits. `streams` is NULL, or its three standard descriptors, negative to inherit one.
 * With a `user` it runs as that one, and inherits no other descriptor. Prints the cause and returns
 * NULL on failure.
 */
struct command *command_fork(char **argv, const int *streams, const struct login *user);
void command_free(struct command *command);

pid_t command_pid(const struct command *command);

/* Before its release, adds NAME=VALUE to its environment. Prints why not on failure. */
bool command_set_variable(struct command *command, const char *assignment);

/*
 * Lets the child exec. With `on_code`, it is then stopped each time its loader has mapped code, for
 * that call, and is left stopped at the end of its start-up, before it has had any effect.
 * Returns 0, or the status that a shell gives a command that it cannot run, with the cause printed.
 */
int command_release(struct command *command, void (*on_code)(void *context), void *context);

/* After command_release(), one of these two. */
void command_continue(struct command *command);
void command_cancel(struct command *command);

/* Whether it has ended, and then its status as a shell reports it. */
bool command_ended(struct command *command, bool wait, int *status);
