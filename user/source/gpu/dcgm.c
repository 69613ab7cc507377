/*
 * Pipe activity from DCGM, for GPUs without GPM. Watching these fields takes counters that a
 * profiler needs, so unless the user has named them, only what a host engine already has is read.
 * One thread talks to DCGM, so that a stuck engine does not make a GPU look hung.
 */
#include "source/gpu/dcgm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/dcgm_abi.h"

#define ENGINE_ADDRESS "127.0.0.1"
#define WAIT_NS (200 * NS_PER_MS)
#define FIRST_WAIT_NS (2 * NS_PER_S)
#define RETRY_NS (300 * NS_PER_S)
#define MAX_AGE_NS (60 * NS_PER_S) /* of what another client watches */
#define PIPES 4

static const struct {
	unsigned short field;
	enum gpu_value value;
} pipes[PIPES] = {
	{ 1004, GPU_TENSOR_ACTIVE },
	{ 1006, GPU_FP64_ACTIVE },
	{ 1007, GPU_FP32_ACTIVE },
	{ 1008, GPU_FP16_ACTIVE },
};

struct snapshot {
	int count;
	struct {
		unsigned int id;
		char uuid[96];
		uint64_t known;
		double shares[PIPES];
	} gpus[DCGM_MAX_DEVICES];
	char why[GPU_WHY_SIZE]; /* there is no session */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define POINTER(name, symbol, parameters) int(*name) parameters;

struct dcgm {
	const struct gpu_request *request;

	/* The thread's own. */
	DCGM_FUNCTIONS(POINTER)
	bool loaded, connected, embedded;
	uintptr_t handle;
	unsigned short fields[PIPES];
	unsigned int field_count;
	int64_t period_ns, retry_ns;
	struct snapshot draft;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool started, asked;
	int64_t asked_ns;
	uint64_t answers;
	struct snapshot snapshot;
};

struct dcgm *dcgm_new(const struct gpu_request *request)
{
	struct dcgm *dcgm = alloc_zeroed(1, sizeof(*dcgm));

	dcgm->request = request;
	dcgm->period_ns = MAX(MIN(request->interval_ns / 2, NS_PER_S), 100 * NS_PER_MS);
	for (size_t i = 0; i < PIPES; i++)
		if (request->wanted & GPU_BIT(pipes[i].value))
			dcgm->fields[dcgm->field_count++] = pipes[i].field;
	pthread_mutex_init(&dcgm->lock, NULL);
	pthread_cond_init(&dcgm->changed, NULL);
	return dcgm;
}

static bool load(struct dcgm *dcgm)
{
	void *library = dlopen("libdcgm.so.4", RTLD_NOW);

	if (!library)
		library = dlopen("libdcgm.so.3", RTLD_NOW);
	if (!library)
		return false;
#define LOAD(name, symbol, parameters)        \
	dcgm->name = dlsym(library, #symbol); \
	if (!dcgm->name)                      \
		return false;
	DCGM_FUNCTIONS(LOAD)
	return dcgm->init() == 0;
}

static bool give_up(struct dcgm *dcgm, const char *why, int status)
{
	struct snapshot *draft = &dcgm->draft;
	int used = snprintf(draft->why, sizeof(draft->why), "no pipe activity: %s", why);

	if (status)
		snprintf(draft->why + used, sizeof(draft->why) - used, " (DCGM error %d)", status);
	if (dcgm->connected && !dcgm->embedded)
		dcgm->disconnect(dcgm->handle);
	dcgm->connected = false;
	draft->count = 0;
	/* An embedded engine cannot be left, and so is not started twice. */
	dcgm->retry_ns = dcgm->embedded ? INT64_MAX : monotonic_ns() + RETRY_NS;
	return false;
}

static int ask(struct dcgm *dcgm, unsigned int id, unsigned short *fields, unsigned int count,
	       unsigned int flags, struct dcgm_value *values)
{
	for (unsigned int i = 0; i < count; i++)
		values[i] = (struct dcgm_value){ .version = DCGM_VERSION(struct dcgm_value, 2) };
	return dcgm->latest(dcgm->handle, &(struct dcgm_entity){ DCGM_ENTITY_GPU, id }, 1, fields,
			    count, flags, values);
}

/* DCGM numbers the GPUs in its own way. */
static int list_gpus(struct dcgm *dcgm)
{
	struct snapshot *draft = &dcgm->draft;
	unsigned int ids[DCGM_MAX_DEVICES];
	unsigned short field = DCGM_FIELD_UUID;
	struct dcgm_value value;
	int count = 0, status = dcgm->devices(dcgm->handle, ids, &count);

	*draft = (struct snapshot){ 0 };
	for (int i = 0; !status && i < count && i < DCGM_MAX_DEVICES; i++) {
		if (ask(dcgm, ids[i], &field, 1, DCGM_LIVE_DATA, &value) || value.status)
			continue;
		draft->gpus[draft->count].id = ids[i];
		snprintf(draft->gpus[draft->count++].uuid, sizeof(draft->gpus[0].uuid), "%.95s",
			 value.text);
	}
	return status;
}

/* The engine drops the group and the watch when the connection ends. */
static int watch(struct dcgm *dcgm)
{
	uintptr_t group;
	char name[32];

	snprintf(name, sizeof(name), "stepscope-%d", getpid());

	int status = dcgm->group(dcgm->handle, (int)dcgm->field_count, dcgm->fields, name, &group);

	return status ? status
		      : dcgm->watch(dcgm->handle, DCGM_ALL_GPUS, group, dcgm->period_ns / 1000,
				    (double)MAX_AGE_NS / NS_PER_S, 2);
}

static bool open_session(struct dcgm *dcgm)
{
	struct dcgm_connection options = { .version = DCGM_VERSION(struct dcgm_connection, 2),
					   .timeout_ms = 1000 };
	bool by_name = dcgm->request->by_name;

	if (!dcgm->loaded && !(dcgm->loaded = load(dcgm)))
		return give_up(dcgm, "a GPU before Hopper needs DCGM 3 or 4 for it; install that",
			       0);

	int status = dcgm->connect(ENGINE_ADDRESS, &options, &dcgm->handle);

	if (status && by_name) {
		status = dcgm->embed(DCGM_MODE_AUTO, &dcgm->handle);
		dcgm->embedded = !status;
	}
	if (status)
		return give_up(
			dcgm,
			"no DCGM host engine answers; start nvidia-dcgm, and give --gpu-fields all",
			status);
	dcgm->connected = true;
	status = list_gpus(dcgm);
	if (!status && by_name)
		status = watch(dcgm);
	return !status ||
	       give_up(dcgm,
		       "DCGM refuses it; it needs a data centre GPU, its profiling module, "
		       "an engine that runs as root, and no profiler at work",
		       status);
}

static void refresh(struct dcgm *dcgm)
{
	int64_t age_ns = dcgm->request->by_name ? 2 * dcgm->period_ns + NS_PER_S : MAX_AGE_NS;
	struct dcgm_value values[PIPES];

	if (!dcgm->connected && (monotonic_ns() < dcgm->retry_ns || !open_session(dcgm)))
		return;
	for (int g = 0; g < dcgm->draft.count; g++) {
		int64_t oldest_us = (clock_ns(CLOCK_REALTIME) - age_ns) / 1000;
		int status = ask(dcgm, dcgm->draft.gpus[g].id, dcgm->fields, dcgm->field_count, 0,
				 values);

		if (status) {
			give_up(dcgm, "DCGM has stopped answering; restart nvidia-dcgm", status);
			return;
		}
		dcgm->draft.gpus[g].known = 0;
		for (struct dcgm_value *each = values; each < values + dcgm->field_count; each++) {
			if (each->status || each->type != 'd' || each->time_us < oldest_us ||
			    !(each->real >= 0 && each->real <= 1))
				continue;
			for (size_t p = 0; p < PIPES; p++) {
				if (each->field != pipes[p].field)
					continue;
				dcgm->draft.gpus[g].known |= GPU_BIT(pipes[p].value);
				dcgm->draft.gpus[g].shares[p] = each->real;
			}
		}
	}
}

static void *serve(void *argument)
{
	struct dcgm *dcgm = argument;

	pthread_mutex_lock(&dcgm->lock);
	for (;;) {
		while (!dcgm->asked)
			pthread_cond_wait(&dcgm->changed, &dcgm->lock);
		pthread_mutex_unlock(&dcgm->lock);
		refresh(dcgm);
		pthread_mutex_lock(&dcgm->lock);
		dcgm->snapshot = dcgm->draft;
		dcgm->asked = false;
		dcgm->answers++;
		pthread_cond_broadcast(&dcgm->changed);
	}
	return NULL;
}

/* With the lock held. A caller that comes while the thread is at work shares its answer. */
static bool await_snapshot(struct dcgm *dcgm)
{
	uint64_t answers = dcgm->answers;
	pthread_t thread;

	if (!dcgm->started && pthread_create(&thread, NULL, serve, dcgm) != 0)
		return false;
	dcgm->started = true;
	if (!dcgm->asked)
		dcgm->asked_ns = monotonic_ns();
	dcgm->asked = true;
	pthread_cond_broadcast(&dcgm->changed);

	struct timespec deadline =
		timespec_of(dcgm->asked_ns + (answers ? WAIT_NS : FIRST_WAIT_NS));

	while (dcgm->answers == answers &&
	       !pthread_cond_clockwait(&dcgm->changed, &dcgm->lock, CLOCK_MONOTONIC, &deadline))
		;
	return dcgm->answers != answers;
}

static void copy_out(const struct dcgm *dcgm, const char *uuid, struct gpu_reading *reading)
{
	const struct snapshot *snapshot = &dcgm->snapshot;
	uint64_t known = 0;

	for (int g = 0; g < snapshot->count; g++) {
		if (strcmp(snapshot->gpus[g].uuid, uuid) != 0)
			continue;
		known = snapshot->gpus[g].known;
		for (size_t p = 0; p < PIPES; p++)
			if (known & GPU_BIT(pipes[p].value))
				gpu_set_mean(reading, pipes[p].value, snapshot->gpus[g].shares[p]);
	}
	reading->sampled |= known;
	if (snapshot->why[0])
		memcpy(reading->remark, snapshot->why, sizeof(reading->remark));
	else if (!known && !dcgm->request->by_name)
		snprintf(reading->remark, sizeof(reading->remark),
			 "no pipe activity: DCGM is not watching it, which would lock out "
			 "profilers; "
			 "give --gpu-fields all to have it watched");
}

void dcgm_read(struct dcgm *dcgm, const char *uuid, struct gpu_reading *reading)
{
	pthread_mutex_lock(&dcgm->lock);
	if (await_snapshot(dcgm))
		copy_out(dcgm, uuid, reading);
	else if (monotonic_ns() - dcgm->asked_ns > 10 * NS_PER_S)
		snprintf(reading->remark, sizeof(reading->remark),
			 "no pipe activity: DCGM hangs; restart nvidia-dcgm");
	pthread_mutex_unlock(&dcgm->lock);
}
