/* Collects the work of Ascend's NPUs through MSPTI, in a job that preloads libmspti.so. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "inject/activity/libraries.h"
#include "inject/activity/watcher.h"
#include "inject/mspti/abi.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define LIBRARY "libmspti.so"

typedef void request_function(uint8_t **buffer, size_t *size, size_t *record_limit);
typedef void complete_function(uint8_t *buffer, size_t size, size_t used);
typedef void event_function(void *user, int domain, uint32_t id, const void *data);

INJECT_EXPORT int msptiSubscribe(void **handle, event_function *callback, void *user);
INJECT_EXPORT int msptiActivityRegisterCallbacks(request_function *request,
						 complete_function *complete);

static struct {
	int (*subscribe)(void **handle, event_function *callback, void *user);
	int (*unsubscribe)(void *handle);
	int (*register_callbacks)(request_function *request, complete_function *complete);
	int (*enable)(int kind);
	int (*disable)(int kind);
	int (*flush_all)(uint32_t flags);
	int (*next_record)(uint8_t *buffer, size_t used, const uint32_t **record);
} mspti;

static const struct wanted_function functions[] = {
	{ "msptiSubscribe", &mspti.subscribe },
	{ "msptiUnsubscribe", &mspti.unsubscribe },
	{ "msptiActivityRegisterCallbacks", &mspti.register_callbacks },
	{ "msptiActivityEnable", &mspti.enable },
	{ "msptiActivityDisable", &mspti.disable },
	{ "msptiActivityFlushAll", &mspti.flush_all },
	{ "msptiActivityGetNextRecord", &mspti.next_record },
};

static const int kinds[] = { MSPTI_KIND_CALL, MSPTI_KIND_KERNEL, MSPTI_KIND_COMMUNICATION,
			     MSPTI_KIND_COPY, MSPTI_KIND_FILL };

/* By HCCL's data type. */
static const uint8_t type_sizes[] = { 1, 2, 4, 2, 4, 8, 8, 1, 2, 4, 8, 2, 16, 0, 1, 1, 1, 1 };

static const uint8_t directions[] = {
	[MSPTI_HOST_TO_HOST] = DEVICE_HOST_TO_HOST,
	[MSPTI_HOST_TO_DEVICE] = DEVICE_HOST_TO_DEVICE,
	[MSPTI_DEVICE_TO_HOST] = DEVICE_DEVICE_TO_HOST,
	[MSPTI_DEVICE_TO_DEVICE] = DEVICE_DEVICE_TO_DEVICE,
};

static struct collector collector;
static void *subscriber;
static size_t enabled_count;

#define WORK_OF(record, its_category)                                                          \
	{                                                                                      \
		.category = (its_category), .device = (record)->device,                        \
		.stream = (record)->stream == MSPTI_NO_ID ? 0 : (record)->stream,              \
		.correlation = (record)->correlation, .start_ns = (int64_t)(record)->start_ns, \
		.end_ns = (int64_t)(record)->end_ns,                                           \
	}

/* MSPTI times the host's call, which says nothing of a copy that is only enqueued. */
static void read_copy(const struct mspti_copy *copy)
{
	bool is_fill = copy->kind == MSPTI_KIND_FILL;
	struct device_work work = WORK_OF(copy, is_fill ? DEVICE_FILL : DEVICE_COPY);

	if (copy->is_asynchronous) {
		inject_note(TOPIC_DEVICE, "MSPTI has no device times for asynchronous copies and "
					  "fills, which are left out");
		return;
	}
	if (copy->device == MSPTI_NO_ID)
		return;
	work.bytes = copy->bytes;
	if (!is_fill && copy->direction < LENGTH(directions))
		work.direction = directions[copy->direction];
	/* Its correlation may be that of the thread's last kernel. */
	work.correlation = 0;
	collector_add_work(&collector, &work, NULL);
}

static void read_record(uint32_t kind, const void *record)
{
	if (kind == MSPTI_KIND_CALL) {
		const struct mspti_call *call = record;

		collector_add_launch(&collector, call->correlation, call->tid, call->start_ns);
	} else if (kind == MSPTI_KIND_KERNEL) {
		const struct mspti_kernel *kernel = record;
		struct device_work work = WORK_OF(kernel, DEVICE_KERNEL);

		collector_add_work(&collector, &work, kernel->name);
	} else if (kind == MSPTI_KIND_COMMUNICATION) {
		const struct mspti_communication *communication = record;
		struct device_work work = WORK_OF(communication, DEVICE_COLLECTIVE);

		if (communication->type < LENGTH(type_sizes))
			work.bytes = communication->count * type_sizes[communication->type];
		collector_add_work(&collector, &work, communication->name);
	} else if (kind == MSPTI_KIND_COPY || kind == MSPTI_KIND_FILL) {
		read_copy(record);
	}
}

static void read_buffer(uint8_t *buffer, size_t used)
{
	const uint32_t *record = NULL;
	int result;

	while ((result = mspti.next_record(buffer, used, &record)) == MSPTI_OK)
		read_record(*record, record);
	if (result != MSPTI_NO_MORE_RECORDS)
		inject_count_drops(TOPIC_DEVICE, 1);
}

static int64_t vendor_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* MSPTI warns of a smaller buffer. It writes a record only some time after the work has ended. */
static struct collector collector = {
	.runtime = DEVICE_MSPTI,
	.least_size = 2 << 20,
	.buffer_size = 2 << 20,
	.buffer_count = 32,
	.lag_ns = 2000000000,
	.vendor_now_ns = vendor_now_ns,
	.read = read_buffer,
};

/* MSPTI tells nobody of its drops, but asks again for each record that it has no room for. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
	int saved_errno = errno;

	*buffer = collector_lend(&collector, size);
	*record_limit = 0;
	if (!*buffer)
		inject_count_drops(TOPIC_DEVICE, 1);
	errno = saved_errno;
}

static void take_buffer(uint8_t *buffer, size_t size, size_t used)
{
	(void)size;
	collector_take_back(&collector, buffer, used);
}

static void ignore_event(void *user, int domain, uint32_t id, const void *data)
{
	(void)user, (void)domain, (void)id, (void)data;
}

/* The shells and launchers of a job have the same LD_PRELOAD. */
static bool is_ready(void)
{
	char path[PATH_MAX];

	return library_path("libascendcl.so", path);
}

static bool succeeds(const char *function, int result)
{
	if (result == MSPTI_HAS_SUBSCRIBER)
		watcher_note("no device times: MSPTI has another subscriber, such as a profiler");
	else if (result != MSPTI_OK)
		watcher_note("no device times: %s failed with error %d", function, result);
	return result == MSPTI_OK;
}

static void disable(void)
{
	while (enabled_count)
		mspti.disable(kinds[--enabled_count]);
}

static void leave(void)
{
	mspti.unsubscribe(subscriber);
}

static bool start(void)
{
	void *library = library_loaded(LIBRARY);
	const char *missing =
		library ? library_resolve(library, functions, LENGTH(functions)) : LIBRARY;

	if (missing) {
		watcher_note("no device times: MSPTI lacks %s", missing);
		return false;
	}
	if (!succeeds("msptiSubscribe", mspti.subscribe(&subscriber, ignore_event, NULL)))
		return false;
	if (succeeds("msptiActivityRegisterCallbacks",
		     mspti.register_callbacks(lend_buffer, take_buffer)))
		while (succeeds("msptiActivityEnable", mspti.enable(kinds[enabled_count])))
			if (++enabled_count == LENGTH(kinds))
				return true;
	disable();
	leave();
	return false;
}

static void flush(bool is_last)
{
	(void)is_last;
	mspti.flush_all(0);
}

static struct watcher watcher = {
	.vendor = "MSPTI",
	.collector = &collector,
	.is_ready = is_ready,
	.start = start,
	.flush = flush,
	.disable = disable,
	.leave = leave,
	.must_start_later = true,
};

/* Ascend's runtime calls no injected library. */
__attribute__((constructor)) static void watch_if_preloaded(void)
{
	const char *preloaded = getenv("LD_PRELOAD");

	if (preloaded && strstr(preloaded, LIBRARY))
		watcher_start(&watcher);
}

/* Without MSPTI nothing calls the library, so that exit is the one chance to say so. */
__attribute__((destructor)) static void explain_absence(void)
{
	if (!watcher.pid && inject_wants(TOPIC_DEVICE) && is_ready())
		inject_note(TOPIC_DEVICE, "no device times on Ascend: append CANN's " LIBRARY
					  " to the job's LD_PRELOAD");
}

/* A profiler in the job begins with one of the next two, and finds MSPTI free. */
static void *yield_to(const char *name, const void *own, const void *caller)
{
	watcher_yield(&watcher);
	return library_hidden_function(name, own, caller, LIBRARY);
}

int msptiSubscribe(void **handle, event_function *callback, void *user)
{
	__typeof__(msptiSubscribe) *real =
		yield_to(__func__, msptiSubscribe, __builtin_return_address(0));

	return real ? real(handle, callback, user) : MSPTI_INNER_ERROR;
}

int msptiActivityRegisterCallbacks(request_function *request, complete_function *complete)
{
	__typeof__(msptiActivityRegisterCallbacks) *real =
		yield_to(__func__, msptiActivityRegisterCallbacks, __builtin_return_address(0));

	return real ? real(request, complete) : MSPTI_INNER_ERROR;
}
