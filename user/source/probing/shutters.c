/* Takes bundles of probes off a process, and puts them back. */
#include "source/probing/shutters.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"

struct shutter_part {
	struct shutter *shutter;
	struct uprobe_request request; /* owns its descriptor and its arrays */
	struct uprobes *uprobes;
	struct shutter_part *prev, *next;
};

struct job {
	bool opens, closes;
	int64_t start_ns, length_ns;
};

struct shutter {
	uint64_t identity; /* the key << 32 | the bundle */
	struct shutters *shutters;
	size_t holds;
	struct job job;

	pthread_mutex_t lock; /* guards the rest, and is held through a job */
	struct shutter_part *parts;
	bool is_closed;
	uint32_t openings;
	UT_hash_handle hh;
};

struct queued {
	struct shutter_event event;
	struct queued *prev, *next;
};

struct shutters {
	struct shutters_setup setup;
	_Atomic uint16_t stepped[MAX_RECIPES]; /* a bit for each action */
	_Atomic size_t event_count;

	pthread_mutex_t lock; /* guards the rest, and the shutters' holds */
	pthread_cond_t emptied;
	struct shutter *table;
	struct queued *events;
};

struct shutter *shutters_hold(struct shutters *shutters, uint32_t key, uint32_t bundle)
{
	uint64_t identity = (uint64_t)(shutters->setup.file_wide ? 0 : key) << 32 | bundle;
	struct shutter *shutter;

	pthread_mutex_lock(&shutters->lock);
	HASH_FIND(hh, shutters->table, &identity, sizeof(identity), shutter);
	if (!shutter) {
		shutter = alloc_zeroed(1, sizeof(*shutter));
		shutter->identity = identity;
		shutter->shutters = shutters;
		pthread_mutex_init(&shutter->lock, NULL);
		HASH_ADD(hh, shutters->table, identity, sizeof(identity), shutter);
	}
	shutter->holds++;
	pthread_mutex_unlock(&shutters->lock);
	return shutter;
}

void shutter_release(struct shutter *shutter)
{
	if (!shutter)
		return;

	struct shutters *shutters = shutter->shutters;

	pthread_mutex_lock(&shutters->lock);
	if (--shutter->holds == 0) {
		HASH_REMOVE(shutters->table, shutter);
		free(shutter);
		pthread_cond_broadcast(&shutters->emptied);
	}
	pthread_mutex_unlock(&shutters->lock);
}

/* The count rises before the clock is read, so a reader that finds none has missed nothing past. */
static int64_t tell(struct shutter *shutter, struct shutter_event event)
{
	struct shutters *shutters = shutter->shutters;
	struct queued *queued = alloc_zeroed(1, sizeof(*queued));

	event.key = (uint32_t)(shutter->identity >> 32);
	event.bundle = (uint32_t)shutter->identity;
	pthread_mutex_lock(&shutters->lock);
	shutters->event_count++;
	event.time_ns = monotonic_ns();
	queued->event = event;
	DL_APPEND(shutters->events, queued);
	pthread_mutex_unlock(&shutters->lock);
	return event.time_ns;
}

bool shutters_take_event(struct shutters *shutters, int64_t until_ns, struct shutter_event *event)
{
	if (!shutters->event_count)
		return false;
	pthread_mutex_lock(&shutters->lock);

	struct queued *oldest = shutters->events;
	bool is_due = oldest->event.time_ns <= until_ns;

	if (is_due) {
		*event = oldest->event;
		DL_DELETE(shutters->events, oldest);
		shutters->event_count--;
		free(oldest);
	}
	pthread_mutex_unlock(&shutters->lock);
	return is_due;
}

static bool attach_part(struct shutter_part *part, bool is_window)
{
	const struct shutter *shutter = part->shutter;
	const struct shutters_setup *setup = &shutter->shutters->setup;
	struct uprobe_request request = part->request;
	uint64_t *cookies = alloc_zeroed(request.count, sizeof(*cookies));

	for (size_t i = 0; i < request.count; i++) {
		union cookie cookie = { .word = request.cookies[i] };

		cookies[i] = setup->reopened(cookie, shutter->openings, is_window).word;
	}
	request.cookies = cookies;
	part->uprobes = uprobes_attach(setup->programs, &request);
	free(cookies);
	return part->uprobes;
}

/* All at once, since each waits. Returns whether they are of the kind that lingers. */
static bool detach_parts(struct shutter *shutter)
{
	struct detacher *detacher = detacher_new();
	bool linger = false;

	for (struct shutter_part *part = shutter->parts; part; part = part->next) {
		bool is_slow = uprobes_linger(part->uprobes);

		linger |= is_slow;
		if (part->next || is_slow)
			detacher_add(detacher, part->uprobes);
		else
			uprobes_detach(part->uprobes);
		part->uprobes = NULL;
	}
	detacher_free(detacher);
	shutter->is_closed = true;
	return linger;
}

/* All or none, but a part whose process has gone has nothing to count. */
static bool attach_parts(struct shutter *shutter, bool is_window)
{
	shutter->openings++;
	for (struct shutter_part *part = shutter->parts; part; part = part->next) {
		if (!attach_part(part, is_window) && errno != ESRCH) {
			detach_parts(shutter);
			return false;
		}
	}
	shutter->is_closed = false;
	return true;
}

static void sleep_until(int64_t time_ns)
{
	struct timespec time = timespec_of(time_ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
		;
}

static void *run_job(void *context)
{
	struct shutter *shutter = context;
	struct job job = shutter->job;
	struct shutter_event done = { .type = SHUTTER_DONE };

	sleep_until(job.start_ns);
	pthread_mutex_lock(&shutter->lock);
	if (job.opens && attach_parts(shutter, job.closes))
		sleep_until(tell(shutter, (struct shutter_event){ .type = SHUTTER_OPENED,
								  .is_window = job.closes }) +
			    job.length_ns);
	if (job.closes && !shutter->is_closed) {
		int64_t closed_ns = tell(shutter, (struct shutter_event){ .type = SHUTTER_CLOSED });

		/* They go one by one, so on average each stays for half of the time. */
		if (detach_parts(shutter))
			done.lingered_ns = (monotonic_ns() - closed_ns) / 2;
	}
	pthread_mutex_unlock(&shutter->lock);
	tell(shutter, done);
	shutter_release(shutter);
	return NULL;
}

static void start_job(struct shutter *shutter, struct job job)
{
	pthread_t thread;

	shutters_hold(shutter->shutters, (uint32_t)(shutter->identity >> 32),
		      (uint32_t)shutter->identity);
	shutter->job = job;
	if (pthread_create(&thread, NULL, run_job, shutter))
		run_job(shutter);
	else
		pthread_detach(thread);
}

void shutter_close(struct shutter *shutter)
{
	start_job(shutter, (struct job){ .closes = true });
}

void shutter_expose(struct shutter *shutter, int64_t start_ns, int64_t length_ns)
{
	start_job(shutter, (struct job){ true, true, start_ns, length_ns });
}

void shutter_open(struct shutter *shutter)
{
	start_job(shutter, (struct job){ .opens = true });
}

static void part_free(struct shutter_part *part)
{
	shutter_release(part->shutter);
	if (part->request.file_fd >= 0)
		close(part->request.file_fd);
	free((void *)part->request.offsets);
	free(part);
}

struct shutter_part *shutters_add(struct shutters *shutters, uint32_t key, uint32_t bundle,
				  const struct uprobe_request *request)
{
	struct shutter *shutter = shutters_hold(shutters, key, bundle);
	struct shutter_part *part = alloc_zeroed(1, sizeof(*part));
	size_t count = request->count;
	uint64_t *words = alloc_zeroed(2 * count, sizeof(*words));

	memcpy(words, request->offsets, count * sizeof(*words));
	memcpy(words + count, request->cookies, count * sizeof(*words));
	part->shutter = shutter;
	part->request = *request;
	part->request.offsets = words;
	part->request.cookies = words + count;
	pthread_mutex_lock(&shutter->lock);
	part->request.file_fd = fcntl(request->file_fd, F_DUPFD_CLOEXEC, 0);

	bool added = part->request.file_fd >= 0 && (shutter->is_closed || attach_part(part, false));
	int error = errno;

	if (added)
		DL_APPEND(shutter->parts, part);
	pthread_mutex_unlock(&shutter->lock);
	if (added)
		return part;
	part_free(part);
	errno = error;
	return NULL;
}

struct uprobes *shutters_remove(struct shutter_part *part)
{
	struct shutter *shutter = part->shutter;

	pthread_mutex_lock(&shutter->lock);
	DL_DELETE(shutter->parts, part);
	pthread_mutex_unlock(&shutter->lock);

	struct uprobes *uprobes = part->uprobes;

	part_free(part);
	return uprobes;
}

/* x86-64's kernel emulates a push of a register, direct jumps and calls, and a one-byte nop. */
static bool is_emulated(const uint8_t code[2])
{
	uint8_t opcode = code[code[0] == 0x41];

	return (opcode & 0xf8) == 0x50 || (opcode & 0xf0) == 0x70 || opcode == 0x90 ||
	       opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb ||
	       (code[0] == 0x0f && (code[1] & 0xf0) == 0x80);
}

uint32_t shutters_classify(struct shutters *shutters, int file_fd, const struct site *site)
{
	uint8_t code[2];

	if (pread(file_fd, code, sizeof(code), (off_t)site->offset) != sizeof(code) ||
	    !is_emulated(code))
		shutters->stepped[site->cookie.probe % MAX_RECIPES] |= 1U << site->cookie.action;
	return shutters->setup.bundle_of(shutters->setup.context, site->cookie);
}

bool shutters_is_stepped(const struct shutters *shutters, uint16_t probe, enum action action)
{
	return shutters->stepped[probe % MAX_RECIPES] >> action & 1;
}

struct shutters *shutters_new(struct shutters_setup setup)
{
	struct shutters *shutters = alloc_zeroed(1, sizeof(*shutters));

	shutters->setup = setup;
	pthread_mutex_init(&shutters->lock, NULL);
	pthread_cond_init(&shutters->emptied, NULL);
	return shutters;
}

void shutters_free(struct shutters *shutters)
{
	if (!shutters)
		return;
	pthread_mutex_lock(&shutters->lock);
	while (shutters->table)
		pthread_cond_wait(&shutters->emptied, &shutters->lock);
	pthread_mutex_unlock(&shutters->lock);
	while (shutters_take_event(shutters, INT64_MAX, &(struct shutter_event){ 0 }))
		;
	free(shutters);
}
