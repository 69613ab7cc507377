/* Lines on their way to a reader that may stop reading. A thread does the waiting. */
#include "cmd/spool.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"

/* Whole lines. A pipe takes PIPE_BUF bytes or none, so a killed stepscope cuts no usual line. */
struct chunk {
	struct chunk *prev, *next;
	size_t used, size;
	char text[];
};

struct spool {
	int fd;
	struct chunk *filling; /* not the thread's yet */
	pthread_t thread;
	bool is_started;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *queue;
	size_t bytes;
	int error;
	bool is_closed;
};

static int write_chunk(int fd, const struct chunk *chunk)
{
	for (size_t written = 0; written < chunk->used;) {
		ssize_t count = write(fd, chunk->text + written, chunk->used - written);

		if (count > 0)
			written += (size_t)count;
		else if (count < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (count == 0 || errno != EINTR)
			return count ? -errno : -EIO;
	}
	return 0;
}

static void *send_chunks(void *context)
{
	struct spool *spool = context;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(&spool->lock);
	while (!spool->is_closed && !spool->error) {
		struct chunk *chunk = spool->queue;

		if (!chunk) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}
		pthread_mutex_unlock(&spool->lock);
		pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);

		int error = write_chunk(spool->fd, chunk);

		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
		pthread_mutex_lock(&spool->lock);
		DL_DELETE(spool->queue, chunk);
		spool->bytes = error ? 0 : spool->bytes - chunk->size;
		spool->error = error;
		free(chunk);
		pthread_cond_broadcast(&spool->changed);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

struct spool *spool_new(int fd)
{
	struct spool *spool = alloc_zeroed(1, sizeof(*spool));

	spool->fd = fd;
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	return spool;
}

int spool_start(struct spool *spool)
{
	int error = pthread_create(&spool->thread, NULL, send_chunks, spool);

	spool->is_started = !error;
	return -error;
}

void spool_free(struct spool *spool)
{
	struct chunk *chunk, *next;

	if (!spool)
		return;
	if (spool->is_started) {
		pthread_mutex_lock(&spool->lock);
		spool->is_closed = true;
		if (spool->bytes)
			pthread_cancel(spool->thread);
		pthread_cond_broadcast(&spool->changed);
		pthread_mutex_unlock(&spool->lock);
		pthread_join(spool->thread, NULL);
	}
	DL_FOREACH_SAFE(spool->queue, chunk, next)
		free(chunk);
	free(spool->filling);
	pthread_cond_destroy(&spool->changed);
	pthread_mutex_destroy(&spool->lock);
	free(spool);
}

static void hand_over(struct spool *spool)
{
	struct chunk *chunk = spool->filling;

	if (!chunk)
		return;
	spool->filling = NULL;
	pthread_mutex_lock(&spool->lock);
	if (spool->error) {
		free(chunk);
	} else {
		DL_APPEND(spool->queue, chunk);
		spool->bytes += chunk->size;
	}
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
}

void spool_put(struct spool *spool, const char *line)
{
	size_t length = strlen(line) + 1;

	if (spool->filling && length > spool->filling->size - spool->filling->used)
		hand_over(spool);
	if (!spool->filling) {
		spool->filling = alloc_zeroed(1, sizeof(struct chunk) + MAX(length, PIPE_BUF));
		spool->filling->size = MAX(length, PIPE_BUF);
	}

	struct chunk *chunk = spool->filling;

	memcpy(chunk->text + chunk->used, line, length);
	chunk->used += length;
	chunk->text[chunk->used - 1] = '\n';
}

size_t spool_wait(struct spool *spool, size_t bytes, int64_t patience_ns)
{
	struct timespec deadline = timespec_of(monotonic_ns() + patience_ns);

	hand_over(spool);
	pthread_mutex_lock(&spool->lock);
	while (spool->bytes > bytes &&
	       !pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &deadline))
		;
	bytes = spool->bytes;
	pthread_mutex_unlock(&spool->lock);
	return bytes;
}

int spool_error(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);

	int error = spool->error;

	pthread_mutex_unlock(&spool->lock);
	return error;
}
