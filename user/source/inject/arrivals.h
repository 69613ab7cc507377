/* The socket on which new processes hand over their channels, which then outlive them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct arrivals;

/* Returns NULL with errno set on failure. */
struct arrivals *arrivals_new(void);
void arrivals_free(struct arrivals *arrivals);

/* Readable when there is something to receive. */
int arrivals_fd(const struct arrivals *arrivals);

/* Opens the socket, unless it is open. Returns the token that names it, or 0. */
uint64_t arrivals_listen(struct arrivals *arrivals);

/* Whether the tracer of that token is alive, though perhaps stopped. */
bool arrivals_are_taken_by(uint64_t token);

void arrivals_receive(struct arrivals *arrivals);

/*
 * Offers each descriptor that waits, oldest first, with the sender's PID as the kernel gives it.
 * One for which `take` returns true is closed.
 */
void arrivals_offer(struct arrivals *arrivals, bool (*take)(void *context, pid_t pid, int fd),
		    void *context);

/* Once a sweep. Closes what has waited for several, as does all from untraced processes. */
void arrivals_age(struct arrivals *arrivals);
