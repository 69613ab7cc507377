/* Runs a reading that may hang on a thread of its own, so that the caller need not wait for it. */
#include "source/node/worker.h"

#include <pthread.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"

struct worker {
	void (*read)(void *data);
	void (*release)(void *data);
	void *data;
	int64_t started_ns;

	pthread_mutex_t lock;
	pthread_cond_t returned;
	bool busy, abandoned;
};

struct worker *worker_new(void (*read)(void *data), void (*release)(void *data), void *data)
{
	struct worker *worker = alloc_zeroed(1, sizeof(*worker));

	worker->read = read;
	worker->release = release;
	worker->data = data;
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->returned, NULL);
	return worker;
}

static void destroy(struct worker *worker)
{
	if (worker->release)
		worker->release(worker->data);
	pthread_cond_destroy(&worker->returned);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	pthread_mutex_lock(&worker->lock);

	bool busy = worker->busy;

	worker->abandoned = true;
	pthread_mutex_unlock(&worker->lock);
	if (!busy)
		destroy(worker);
}

static void *run(void *context)
{
	struct worker *worker = context;

	worker->read(worker->data);
	pthread_mutex_lock(&worker->lock);

	bool abandoned = worker->abandoned;

	worker->busy = false;
	pthread_cond_signal(&worker->returned);
	pthread_mutex_unlock(&worker->lock);
	if (abandoned)
		destroy(worker);
	return NULL;
}

bool worker_start(struct worker *worker)
{
	pthread_t thread;

	pthread_mutex_lock(&worker->lock);

	bool started = !worker->busy && !pthread_create(&thread, NULL, run, worker);

	if (started) {
		pthread_detach(thread);
		worker->busy = true;
		worker->started_ns = monotonic_ns();
	}
	pthread_mutex_unlock(&worker->lock);
	return started;
}

bool worker_wait(struct worker *worker, int64_t patience_ns)
{
	struct timespec deadline = timespec_of(worker->started_ns + patience_ns);
	int error = 0;

	pthread_mutex_lock(&worker->lock);
	while (worker->busy && !error)
		error = pthread_cond_clockwait(&worker->returned, &worker->lock, CLOCK_MONOTONIC,
					       &deadline);

	bool idle = !worker->busy;

	pthread_mutex_unlock(&worker->lock);
	return idle;
}

int64_t worker_started_ns(const struct worker *worker)
{
	return worker->started_ns;
}
