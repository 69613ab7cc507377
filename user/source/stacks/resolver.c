/* A thread that unwinds each copy of a stack as it arrives, and gives it its site's number. */
#include "source/stacks/resolver.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "stack/known.h"

/* Beyond so many, the oldest is forgotten, and gets a new number if it comes again. */
#define MAX_SITES 65536
#define PRUNE_MS 5000

struct site {
	uint64_t hash;
	uint32_t number;
	UT_hash_handle hh;
};

struct request {
	struct code_owner owner;
	uint64_t clock;
	bool forget;
	struct request *prev, *next;
};

struct resolver {
	pthread_t thread;
	bool running;
	int wake_fd;
	struct ring_buffer *ring;
	/* A round takes a whole ring's worth, so that no copy comes after its process is forgotten.
	 */
	unsigned int copies_a_round, copies_left;
	struct tracker *tracker;
	struct known_set *known;
	struct python_frames *python;
	struct layouts *layouts;
	struct unwinder *unwinder;
	struct naming *naming;
	struct site *sites;
	uint32_t last_site;
	_Atomic uint64_t *copies; /* by its number: that << 32 | its site */

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t progress;
	struct request *requests;
	uint64_t asked, answered;
	bool stopping;
};

/* Takes over `woven`. */
static uint32_t site_of(struct resolver *resolver, struct woven_stack *woven)
{
	struct site *site;

	HASH_FIND(hh, resolver->sites, &woven->hash, sizeof(woven->hash), site);
	if (site) {
		woven_stack_clear(woven);
		return site->number;
	}
	if (resolver->sites && HASH_COUNT(resolver->sites) >= MAX_SITES) {
		site = resolver->sites;
		HASH_REMOVE(resolver->sites, site);
	} else {
		site = alloc_zeroed(1, sizeof(*site));
	}
	site->hash = woven->hash;
	site->number = resolver->last_site = resolver->last_site % STACK_NUMBER(~0U) + 1;
	HASH_ADD(hh, resolver->sites, hash, sizeof(site->hash), site);
	naming_add(resolver->naming, site->number, woven);
	return site->number;
}

static int on_copy(void *context, void *data, size_t size)
{
	struct resolver *resolver = context;
	const struct stack_record *record = data;
	const void *chunks = (const char *)data + size - (size_t)record->chunks * STACK_CHUNK_BYTES;
	struct code_owner owner = { record->record.key, record->record.slot, (pid_t)record->pid,
				    record->forked_from };
	const struct module_layout *layout =
		layouts_get(resolver->layouts, owner, record->code_clock);
	struct native_stack native;
	struct woven_stack woven;

	unwinder_walk(resolver->unwinder, layout, record, chunks, &native);
	if (native.end == UNWIND_NO_MODULE && layouts_retry(resolver->layouts, owner)) {
		layout = layouts_get(resolver->layouts, owner, record->code_clock);
		unwinder_walk(resolver->unwinder, layout, record, chunks, &native);
	}
	weave(&woven, record, &native, layout, resolver->python);

	uint32_t site = site_of(resolver, &woven);

	known_learn(resolver->known, record, &native, chunks, site);
	resolver->copies[record->number % RESOLVER_COPIES] = (uint64_t)record->number << 32 | site;
	pthread_mutex_lock(&resolver->lock);
	pthread_cond_broadcast(&resolver->progress);
	pthread_mutex_unlock(&resolver->lock);
	return --resolver->copies_left ? 0 : -EAGAIN;
}

static void serve(struct resolver *resolver, struct request *requests)
{
	struct request *each, *next;

	DL_FOREACH_SAFE(requests, each, next) {
		if (each->forget)
			layouts_forget(resolver->layouts, each->owner.key);
		else
			layouts_get(resolver->layouts, each->owner, each->clock);
		free(each);
	}
	for (char *text; (text = unwinder_take_warning(resolver->unwinder));)
		naming_warn(resolver->naming, text);
	for (char *text; (text = python_frames_take_warning(resolver->python));)
		naming_warn(resolver->naming, text);
}

static void *run(void *context)
{
	struct resolver *resolver = context;
	struct pollfd waits[] = {
		{ .fd = resolver->wake_fd, .events = POLLIN },
		{ .fd = ring_buffer__epoll_fd(resolver->ring), .events = POLLIN },
	};
	int64_t prune_ns = 0;

	for (bool stopping = false; !stopping;) {
		poll(waits, ARRAY_SIZE(waits), PRUNE_MS);
		if (waits[0].revents)
			eventfd_read(resolver->wake_fd, &(eventfd_t){ 0 });
		pthread_mutex_lock(&resolver->lock);

		struct request *requests = resolver->requests;
		uint64_t asked = resolver->asked;

		resolver->requests = NULL;
		stopping = resolver->stopping;
		pthread_mutex_unlock(&resolver->lock);

		resolver->copies_left = resolver->copies_a_round;
		python_frames_retry(resolver->python);
		ring_buffer__consume(resolver->ring);
		serve(resolver, requests);

		pthread_mutex_lock(&resolver->lock);
		resolver->answered = asked;
		pthread_cond_broadcast(&resolver->progress);
		pthread_mutex_unlock(&resolver->lock);
		if (monotonic_ns() >= prune_ns) {
			layouts_prune(resolver->layouts);
			prune_ns = monotonic_ns() + PRUNE_MS * NS_PER_MS;
		}
	}
	return NULL;
}

static void ask(struct resolver *resolver, struct request value)
{
	struct request *request = alloc_zeroed(1, sizeof(*request));

	*request = value;
	pthread_mutex_lock(&resolver->lock);
	DL_APPEND(resolver->requests, request);
	resolver->asked++;
	pthread_mutex_unlock(&resolver->lock);
	eventfd_write(resolver->wake_fd, 1);
}

void resolver_survey(struct resolver *resolver, struct code_owner owner, uint64_t clock)
{
	ask(resolver, (struct request){ .owner = owner, .clock = clock });
}

void resolver_forget(struct resolver *resolver, uint32_t key)
{
	ask(resolver, (struct request){ .owner.key = key, .forget = true });
}

/* With the lock held. Returns false at the deadline. */
static bool await_progress(struct resolver *resolver, int64_t deadline_ns)
{
	struct timespec deadline = timespec_of(deadline_ns);

	return !pthread_cond_clockwait(&resolver->progress, &resolver->lock, CLOCK_MONOTONIC,
				       &deadline);
}

bool resolver_wait(struct resolver *resolver, int64_t deadline_ns)
{
	pthread_mutex_lock(&resolver->lock);
	while (resolver->answered < resolver->asked && await_progress(resolver, deadline_ns))
		;

	bool done = resolver->answered == resolver->asked;

	pthread_mutex_unlock(&resolver->lock);
	return done;
}

static uint32_t site_now(const struct resolver *resolver, uint32_t copy)
{
	uint64_t word = resolver->copies[copy % RESOLVER_COPIES];

	return word >> 32 == copy ? (uint32_t)word : 0;
}

uint32_t resolver_site(struct resolver *resolver, uint32_t copy, int64_t deadline_ns)
{
	if (deadline_ns && !site_now(resolver, copy)) {
		pthread_mutex_lock(&resolver->lock);
		while (!site_now(resolver, copy) && await_progress(resolver, deadline_ns))
			;
		pthread_mutex_unlock(&resolver->lock);
	}
	return site_now(resolver, copy);
}

static int start(struct resolver *resolver)
{
	resolver->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (resolver->wake_fd < 0)
		return errno;
	resolver->known = tracker_map_array(resolver->tracker, "ss_stack_known");
	if (!resolver->known)
		return errno;

	const struct bpf_map *ring = tracker_map(resolver->tracker, "ss_stack_ring");

	resolver->copies_a_round = bpf_map__max_entries(ring) / STACK_CHUNK_BYTES;
	resolver->ring = ring_buffer__new(bpf_map__fd(ring), on_copy, resolver, NULL);
	return resolver->ring ? pthread_create(&resolver->thread, NULL, run, resolver) : errno;
}

struct resolver *resolver_new(struct tracker *tracker, struct bpf_program *lister,
			      const struct code_change *changes, struct naming *naming)
{
	struct resolver *resolver = alloc_zeroed(1, sizeof(*resolver));

	resolver->tracker = tracker;
	resolver->naming = naming;
	resolver->python = python_frames_new(tracker);
	resolver->layouts = layouts_new(tracker, lister, changes, resolver->python);
	resolver->unwinder = unwinder_new();
	resolver->copies = alloc_zeroed(RESOLVER_COPIES, sizeof(*resolver->copies));
	pthread_mutex_init(&resolver->lock, NULL);
	pthread_cond_init(&resolver->progress, NULL);

	int error = start(resolver);

	resolver->running = !error;
	if (!error)
		return resolver;
	resolver_free(resolver);
	errno = error;
	return NULL;
}

void resolver_stop(struct resolver *resolver)
{
	if (!resolver || !resolver->running)
		return;
	pthread_mutex_lock(&resolver->lock);
	resolver->stopping = true;
	pthread_mutex_unlock(&resolver->lock);
	eventfd_write(resolver->wake_fd, 1);
	pthread_join(resolver->thread, NULL);
	resolver->running = false;
}

void resolver_free(struct resolver *resolver)
{
	struct request *request, *next;

	if (!resolver)
		return;
	resolver_stop(resolver);
	DL_FOREACH_SAFE(resolver->requests, request, next)
		free(request);
	while (resolver->sites) {
		struct site *site = resolver->sites;

		HASH_REMOVE(resolver->sites, site);
		free(site);
	}
	ring_buffer__free(resolver->ring);
	tracker_unmap_array(resolver->tracker, "ss_stack_known", resolver->known);
	unwinder_free(resolver->unwinder);
	layouts_free(resolver->layouts);
	python_frames_free(resolver->python);
	if (resolver->wake_fd >= 0)
		close(resolver->wake_fd);
	free((void *)resolver->copies);
	free(resolver);
}
