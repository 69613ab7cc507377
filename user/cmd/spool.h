/* Lines on their way to a pipe, a socket or a terminal, whose reader may stop reading. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct spool;

/* `fd` stays the caller's. Nothing is written before spool_start(), which returns 0 or -errno. */
struct spool *spool_new(int fd);
int spool_start(struct spool *spool);

/* Drops what the reader has not taken. */
void spool_free(struct spool *spool);

/* Never waits. `line` has no newline. */
void spool_put(struct spool *spool, const char *line);

/* Sends what was put, and waits up to `patience_ns` until at most `bytes` are left. Returns those.
 */
size_t spool_wait(struct spool *spool, size_t bytes, int64_t patience_ns);

/* The first failure as a negative errno, after which nothing is left; or 0. */
int spool_error(struct spool *spool);
