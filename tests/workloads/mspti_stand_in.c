/*
 * Stands in for MSPTI on an NPU; preloaded, it takes CUPTI's place under device_steps. Records are
 * written member by member, packed and in the order of mspti_activity.h, once the work has ended.
 * The peer copy is asynchronous. STAND_IN=taken plays another subscriber.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device_steps.h"
#include "workload.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
/* NOLINTBEGIN(misc-unused-parameters) */

enum {
	KERNEL = 2,
	API,
	MEMSET = 6,
	MEMCPY,
	COMMUNICATION = 9
};

#define HOST_TO_DEVICE 2
#define FP32 4

static const size_t sizes[] = {
	[KERNEL] = 56, [API] = 48, [MEMSET] = 56, [MEMCPY] = 56, [COMMUNICATION] = 72
};

static struct {
	const struct planned_work *work;
	uint64_t correlation;
} running[16];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*request)(uint8_t **, size_t *, size_t *);
static void (*complete)(uint8_t *, size_t, size_t);
static uint8_t *buffer, *cursor;
static size_t size, used, running_count;
static uint64_t correlation;
static _Atomic uint32_t enabled;
static _Atomic bool is_subscribed;

#define PUT(type, value) (cursor = mempcpy(cursor, &(type){ value }, sizeof(type)))

static bool begin_record(uint32_t kind)
{
	size_t limit;

	if (!(enabled >> kind & 1))
		return false;
	if (!buffer)
		request(&buffer, &size, &limit);
	REQUIRE(size >= 2 * MIB && used + sizes[kind] <= size);
	cursor = buffer + used;
	used += sizes[kind];
	PUT(uint32_t, kind);
	return true;
}

static void put_pair(uint32_t first, uint32_t second)
{
	PUT(uint32_t, first);
	PUT(uint32_t, second);
}

static void put_times(uint64_t base_ns, const struct planned_work *work)
{
	PUT(uint64_t, base_ns + work->start_us * 1000);
	PUT(uint64_t, base_ns + work->end_us * 1000);
}

void stand_in_launch(const struct planned_work *work, size_t count)
{
	pthread_mutex_lock(&lock);
	correlation++;
	if (begin_record(API)) {
		put_times(clock_ns(CLOCK_REALTIME), &(struct planned_work){ .end_us = 1 });
		put_pair(getpid(), gettid());
		PUT(uint64_t, correlation);
		PUT(const char *, "launch");
	}
	for (size_t i = 0; i < count; i++) {
		REQUIRE(running_count < LENGTH(running));
		running[running_count].work = &work[i];
		running[running_count++].correlation = correlation;
	}
	pthread_mutex_unlock(&lock);
}

static void put_work(uint64_t base_ns, const struct planned_work *work, uint64_t launch)
{
	static const uint32_t kinds[] = { KERNEL, COMMUNICATION, MEMCPY, MEMCPY, MEMSET };

	if (!begin_record(kinds[work->kind]))
		return;
	if (work->kind == PLANNED_KERNEL) {
		put_times(base_ns, work);
		put_pair(PLANNED_DEVICE, work->stream);
		PUT(uint64_t, launch);
		PUT(const char *, "KERNEL_AICORE");
		PUT(const char *, work->name);
	} else if (work->kind == PLANNED_COLLECTIVE) {
		PUT(uint32_t, FP32);
		PUT(uint64_t, work->bytes / sizeof(float));
		put_pair(PLANNED_DEVICE, work->stream);
		put_times(base_ns, work);
		PUT(const char *, "RING");
		PUT(const char *, "hcom_allReduce_");
		PUT(const char *, "group");
		PUT(uint64_t, launch);
	} else {
		PUT(uint32_t, HOST_TO_DEVICE);
		PUT(uint64_t, work->bytes);
		put_times(base_ns, work);
		put_pair(PLANNED_DEVICE, work->stream);
		PUT(uint64_t, launch);
		PUT(uint8_t, work->kind == PLANNED_PEER_COPY);
	}
}

void stand_in_complete(uint64_t base_ns)
{
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < running_count; i++)
		put_work(base_ns, running[i].work, running[i].correlation);
	running_count = 0;
	pthread_mutex_unlock(&lock);
}

bool stand_in_is_enabled(void)
{
	return enabled >> MEMSET & 1;
}

bool stand_in_is_untouched(void)
{
	return !enabled && !is_subscribed;
}

PROBED int msptiSubscribe(void **handle, void *callback, void *user)
{
	if (is_subscribed || getenv("STAND_IN"))
		return 2;
	is_subscribed = true;
	*handle = &lock;
	return 0;
}

int msptiUnsubscribe(void *handle)
{
	REQUIRE(is_subscribed && handle == &lock);
	is_subscribed = false;
	return 0;
}

int stand_in_profile(void)
{
	void *handle;
	int result = msptiSubscribe(&handle, NULL, NULL);

	return result ? result : msptiUnsubscribe(handle);
}

int msptiActivityRegisterCallbacks(__typeof__(request) requested, __typeof__(complete) completed)
{
	request = requested;
	complete = completed;
	return 0;
}

int msptiActivityEnable(int kind)
{
	REQUIRE(is_subscribed && request);
	enabled |= 1U << kind;
	return 0;
}

int msptiActivityDisable(int kind)
{
	enabled &= ~(1U << kind);
	return 0;
}

int msptiActivityFlushAll(uint32_t flags)
{
	pthread_mutex_lock(&lock);
	if (buffer)
		complete(buffer, size, used);
	buffer = NULL;
	used = 0;
	pthread_mutex_unlock(&lock);
	return 0;
}

int msptiActivityGetNextRecord(uint8_t *records, size_t valid, uint32_t **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + sizes[**record] : records;

	if (next >= records + valid)
		return 3;
	*record = (uint32_t *)next;
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
