/* A thread that names new sites. */
#include "source/stacks/naming.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "stack/namer.h"

struct unnamed_site {
	uint32_t number;
	struct woven_stack woven;
	struct unnamed_site *prev, *next;
};

struct naming {
	struct naming_limits limits;
	pthread_t thread;
	struct namer *namer;
	_Atomic bool giving_up;
	_Atomic uint64_t skipped;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct unnamed_site *waiting;
	size_t unfinished; /* those, and the one in hand */
	struct named_site *named;
	size_t named_count, named_bytes;
	bool ending, stopping;
};

static size_t text_bytes(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static size_t bytes_of(const struct named_site *site)
{
	const struct frames *frames = &site->frames;
	size_t bytes = sizeof(*site) + frames->capacity * sizeof(*frames->items);

	for (const struct frame *each = frames->items; each < frames->items + frames->count; each++)
		bytes += text_bytes(each->function) + text_bytes(each->file) +
			 text_bytes(each->module);
	return bytes;
}

/* With the lock held. */
static bool is_full(const struct naming *naming)
{
	return naming->named_bytes >= naming->limits.named_bytes;
}

static void deliver(struct naming *naming, struct named_site *site)
{
	site->bytes = bytes_of(site);
	pthread_mutex_lock(&naming->lock);
	DL_APPEND(naming->named, site);
	naming->named_count++;
	naming->named_bytes += site->bytes;
	pthread_mutex_unlock(&naming->lock);
}

void naming_warn(struct naming *naming, char *text)
{
	struct named_site *note = alloc_zeroed(1, sizeof(*note));

	note->warning = text;
	deliver(naming, note);
}

/* Without a namer, native frames get only their modules and offsets. */
static void name(struct naming *naming, struct namer *namer, uint32_t number,
		 struct woven_stack *woven)
{
	struct named_site *site = alloc_zeroed(1, sizeof(*site));
	const struct module *checked = NULL;
	bool readable = false;
	size_t python = 0;

	site->number = number;
	site->truncated = woven->truncated;
	for (const struct strand *each = woven->strands; each < woven->strands + woven->count;
	     each++) {
		struct frame bare = { .offset = each->offset };

		if (each->module && each->module != checked)
			readable = module_is_unchanged(checked = each->module);
		if (each->module)
			bare.module = (char *)each->module->file.path;
		if (each->module && readable && namer && !naming->giving_up)
			namer_name(namer, each->module, each->offset, &site->frames);
		else
			frames_add(&site->frames,
				   each->python ? &woven->python.items[python++] : &bare);
	}
	naming->skipped += !namer || naming->giving_up;
	woven_stack_clear(woven);
	deliver(naming, site);
}

static void *run(void *context)
{
	struct naming *naming = context;

	pthread_mutex_lock(&naming->lock);
	while (naming->waiting || !naming->stopping) {
		struct unnamed_site *site = naming->waiting;

		if (!site || (is_full(naming) && !naming->stopping)) {
			pthread_cond_wait(&naming->changed, &naming->lock);
			continue;
		}
		DL_DELETE(naming->waiting, site);
		pthread_mutex_unlock(&naming->lock);
		name(naming, naming->namer, site->number, &site->woven);
		free(site);
		for (char *text; (text = namer_take_warning(naming->namer));)
			naming_warn(naming, text);
		pthread_mutex_lock(&naming->lock);
		if (naming->unfinished-- == naming->limits.waiting || !naming->unfinished)
			pthread_cond_broadcast(&naming->changed);
	}
	pthread_mutex_unlock(&naming->lock);
	return NULL;
}

void naming_add(struct naming *naming, uint32_t number, struct woven_stack *woven)
{
	pthread_mutex_lock(&naming->lock);
	while (naming->unfinished >= naming->limits.waiting && is_full(naming) && !naming->ending)
		pthread_cond_wait(&naming->changed, &naming->lock);

	bool has_room = naming->unfinished < naming->limits.waiting;

	if (has_room) {
		struct unnamed_site *site = alloc_zeroed(1, sizeof(*site));

		*site = (struct unnamed_site){ .number = number, .woven = *woven };
		DL_APPEND(naming->waiting, site);
		naming->unfinished++;
		pthread_cond_broadcast(&naming->changed);
	}
	pthread_mutex_unlock(&naming->lock);
	if (!has_room)
		name(naming, NULL, number, woven);
}

bool naming_wait(struct naming *naming, int64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	pthread_mutex_lock(&naming->lock);
	while (naming->unfinished &&
	       !pthread_cond_clockwait(&naming->changed, &naming->lock, CLOCK_MONOTONIC, &deadline))
		;

	bool done = !naming->unfinished;

	pthread_mutex_unlock(&naming->lock);
	return done;
}

void naming_expect_end(struct naming *naming)
{
	pthread_mutex_lock(&naming->lock);
	naming->ending = true;
	pthread_cond_broadcast(&naming->changed);
	pthread_mutex_unlock(&naming->lock);
}

void naming_give_up(struct naming *naming)
{
	naming->giving_up = true;
}

uint64_t naming_skipped(const struct naming *naming)
{
	return naming->skipped;
}

bool naming_is_half_full(struct naming *naming)
{
	pthread_mutex_lock(&naming->lock);

	bool is_so = naming->named_bytes >= naming->limits.named_bytes / 2;

	pthread_mutex_unlock(&naming->lock);
	return is_so;
}

/* The oldest, or NULL. */
static struct named_site *take(struct naming *naming)
{
	pthread_mutex_lock(&naming->lock);

	struct named_site *site = naming->named;

	if (is_full(naming))
		pthread_cond_broadcast(&naming->changed);
	if (site) {
		DL_DELETE(naming->named, site);
		naming->named_count--;
		naming->named_bytes -= site->bytes;
	}
	pthread_mutex_unlock(&naming->lock);
	return site;
}

void naming_hand_over(struct naming *naming, bool (*put)(void *context, const struct named_site *),
		      void *context)
{
	pthread_mutex_lock(&naming->lock);

	size_t left = naming->named_count;

	pthread_mutex_unlock(&naming->lock);
	for (bool wanted = true; wanted && left; left--) {
		struct named_site *site = take(naming);

		wanted = put(context, site);
		named_site_free(site);
	}
}

void named_site_free(struct named_site *site)
{
	frames_clear(&site->frames);
	free(site->warning);
	free(site);
}

struct naming *naming_new(struct naming_limits limits)
{
	struct naming *naming = alloc_zeroed(1, sizeof(*naming));

	naming->limits = limits;
	naming->namer = namer_new();
	pthread_mutex_init(&naming->lock, NULL);
	pthread_cond_init(&naming->changed, NULL);

	int error = pthread_create(&naming->thread, NULL, run, naming);

	if (!error)
		return naming;
	namer_free(naming->namer);
	free(naming);
	errno = error;
	return NULL;
}

void naming_free(struct naming *naming)
{
	if (!naming)
		return;
	naming_give_up(naming);
	pthread_mutex_lock(&naming->lock);
	naming->stopping = true;
	pthread_cond_broadcast(&naming->changed);
	pthread_mutex_unlock(&naming->lock);
	pthread_join(naming->thread, NULL);
	for (struct named_site *site; (site = take(naming));)
		named_site_free(site);
	namer_free(naming->namer);
	free(naming);
}
