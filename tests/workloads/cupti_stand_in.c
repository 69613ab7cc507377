/*
 * Stands in for CUPTI on a GPU. As there, work gets its record at its launch and its times later,
 * and an ordinary flush keeps a buffer that has an incomplete record, full or not. With
 * REAL_HEADERS it is built on NVIDIA's declarations.
 *
 * In the environment, STAND_IN may be: newer, for an unknown version; taken, for another
 * subscriber; busy, for a GPU that always has work queued, so that only full buffers come back;
 * drops, for 7 dropped records; hoards, to borrow buffers until refused; or steps, for
 * a clock that is set after 12 launches.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "device_steps.h"
#include "workload.h"

#ifdef REAL_HEADERS
#include <cupti_activity.h>
#include <cupti_version.h>
typedef CUpti_ActivityKernel11 kernel_record;
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 fill_record;
typedef CUpti_ActivityAPI call_record;
#else
#include "../../user/inject/cupti/abi.h"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
typedef struct cupti_kernel kernel_record;
typedef struct cupti_copy copy_record;
typedef struct cupti_peer_copy peer_copy_record;
typedef struct cupti_fill fill_record;
typedef struct cupti_call call_record;
typedef int CUptiResult, CUpti_ActivityKind, CUpti_ActivityThreadIdType;
typedef void *CUpti_SubscriberHandle, *CUpti_CallbackFunc, *CUcontext;
typedef void CUpti_Activity;
typedef void (*CUpti_BuffersCallbackRequestFunc)(uint8_t **, size_t *, size_t *);
typedef void (*CUpti_BuffersCallbackCompleteFunc)(void *, uint32_t, uint8_t *, size_t, size_t);
#define CUPTI_API_VERSION 130200
#endif

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

enum {
	COPY = 1,
	FILL,
	SERIAL_KERNEL,
	DRIVER,
	RUNTIME,
	KERNEL = 10,
	PEER_COPY = 22
};

union record {
	kernel_record kernel;
	copy_record copy;
	peer_copy_record peer_copy;
	fill_record fill;
	call_record call;
};

/* Calls and work have buffers apart, which come back in either order. */
static struct buffer {
	uint8_t *bytes;
	size_t size, used;
} calls, works, full[256];

static struct {
	union record *record;
	const struct planned_work *work;
	uint32_t correlation;
} running[16];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_ActivityThreadIdType thread_id_type;
static size_t running_count, full_count, dropped, flushes;
static _Atomic uint32_t enabled, correlation;
static _Atomic bool is_subscribed;

static bool plays(const char *part)
{
	const char *chosen = getenv("STAND_IN");

	return chosen && strcmp(chosen, part) == 0;
}

static uint64_t clock_step_ns(void)
{
	return plays("steps") && correlation > 12 ? 3600000000000 : 0;
}

static union record *add_record(struct buffer *buffer, int kind)
{
	size_t limit;

	if (!(enabled >> kind & 1))
		return NULL;
	if (buffer->bytes && buffer->used + sizeof(union record) > buffer->size) {
		REQUIRE(full_count < LENGTH(full));
		full[full_count++] = *buffer;
		*buffer = (struct buffer){ 0 };
	}
	if (!buffer->bytes)
		request(&buffer->bytes, &buffer->size, &limit);
	if (buffer->used + sizeof(union record) > buffer->size) {
		dropped++;
		return NULL;
	}

	union record *record = memset(buffer->bytes + buffer->used, 0, sizeof(*record));

	buffer->used += sizeof(*record);
	record->call.kind = kind;
	return record;
}

void stand_in_launch(const struct planned_work *work, size_t count)
{
	static const int kinds[] = { KERNEL, KERNEL, COPY, PEER_COPY, FILL };

	pthread_mutex_lock(&lock);
	correlation++;

	union record *record = add_record(&calls, correlation % 2 ? DRIVER : RUNTIME);

	if (record) {
		record->call.start = clock_ns(CLOCK_REALTIME) + clock_step_ns();
		record->call.end = record->call.start + 1;
		record->call.threadId = thread_id_type ? (uint32_t)gettid() : pthread_self();
		record->call.correlationId = correlation;
	}
	for (size_t i = 0; i < count; i++) {
		REQUIRE(running_count < LENGTH(running));
		running[running_count].record = add_record(&works, kinds[work[i].kind]);
		running[running_count].work = &work[i];
		running[running_count].correlation = correlation;
		running_count += running[running_count].record != NULL;
	}
	pthread_mutex_unlock(&lock);
}

#define COMPLETE(member)                                                                   \
	(record->member.start = work->end_us ? base_ns + work->start_us * 1000 : 0,        \
	 record->member.end = work->end_us ? base_ns + work->end_us * 1000 : 0,            \
	 record->member.deviceId = PLANNED_DEVICE, record->member.streamId = work->stream, \
	 record->member.correlationId = running[i].correlation,                            \
	 record->member.graphNodeId = work->is_from_graph ? i + 1 : 0)

void stand_in_complete(uint64_t base_ns)
{
	pthread_mutex_lock(&lock);
	base_ns += clock_step_ns();
	for (size_t i = 0; i < running_count; i++) {
		const struct planned_work *work = running[i].work;
		union record *record = running[i].record;

		if (work->kind == PLANNED_COPY) {
			COMPLETE(copy);
			record->copy.copyKind = 1;
			record->copy.bytes = work->bytes;
		} else if (work->kind == PLANNED_PEER_COPY) {
			COMPLETE(peer_copy);
			record->peer_copy.copyKind = 10;
			record->peer_copy.bytes = work->bytes;
		} else if (work->kind == PLANNED_FILL) {
			COMPLETE(fill);
			record->fill.bytes = work->bytes;
		} else {
			COMPLETE(kernel);
			record->kernel.name = work->name;
		}
	}
	running_count = 0;
	pthread_mutex_unlock(&lock);
}

bool stand_in_is_enabled(void)
{
	return enabled >> FILL & 1;
}

bool stand_in_is_untouched(void)
{
	pthread_mutex_lock(&lock);

	bool is_untouched = !enabled && !is_subscribed && !thread_id_type && !calls.bytes &&
			    !works.bytes && !full_count;

	pthread_mutex_unlock(&lock);
	return is_untouched;
}

/* The call goes through the loader, as another library's would. */
int stand_in_profile(void)
{
	CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *);
	CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle);
	CUpti_SubscriberHandle handle;
	CUptiResult result = cuptiSubscribe(&handle, NULL, NULL);

	return result ? result : cuptiUnsubscribe(handle);
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = plays("newer") ? 140000 : CUPTI_API_VERSION;
	return 0;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
	return 1;
}

CUptiResult cuptiGetTimestamp(uint64_t *time_ns)
{
	*time_ns = clock_ns(CLOCK_REALTIME) + clock_step_ns();
	return 0;
}

CUptiResult cuptiGetThreadIdType(CUpti_ActivityThreadIdType *type)
{
	*type = thread_id_type;
	return 0;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type)
{
	thread_id_type = type;
	return 0;
}

PROBED CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
				  void *user)
{
	if (is_subscribed || plays("taken"))
		return 39;
	is_subscribed = true;
	*handle = (void *)&lock;
	return 0;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
	REQUIRE(is_subscribed && handle == (void *)&lock);
	is_subscribed = false;
	return 0;
}

static void hoard(void)
{
	static uint8_t *hoarded[4096];
	size_t count = 0, total = 0, size, limit;

	while (request(&hoarded[count], &size, &limit), hoarded[count]) {
		total += size;
		REQUIRE(++count < LENGTH(hoarded));
	}
	printf("{\"hoarded_bytes\":%zu}\n", total);
	while (count--)
		complete(NULL, 0, hoarded[count], 0, 0);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
					   CUpti_BuffersCallbackCompleteFunc completed)
{
	REQUIRE(is_subscribed);
	request = requested;
	complete = completed;
	dropped = plays("drops") ? 7 : 0;
	if (plays("hoards"))
		hoard();
	return 0;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
	REQUIRE(is_subscribed && request && (int)kind != SERIAL_KERNEL);
	enabled |= 1U << kind;
	return 0;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
	enabled &= ~(1U << kind);
	return 0;
}

static void give_back(struct buffer *buffer)
{
	if (buffer->bytes)
		complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
	*buffer = (struct buffer){ 0 };
}

static bool is_complete(const struct buffer *buffer)
{
	for (size_t i = 0; i < running_count; i++)
		if ((uintptr_t)running[i].record - (uintptr_t)buffer->bytes < buffer->used)
			return false;
	return true;
}

CUptiResult cuptiActivityFlushAll(uint32_t is_forced)
{
	size_t kept = 0;

	pthread_mutex_lock(&lock);
	if (flushes++ % 2)
		give_back(&calls);
	for (size_t i = 0; i < full_count; i++)
		if (is_forced || is_complete(&full[i]))
			give_back(&full[i]);
		else
			full[kept++] = full[i];
	full_count = kept;
	if (is_forced || (is_complete(&works) && !plays("busy")))
		give_back(&works);
	if (is_forced)
		running_count = 0;
	give_back(&calls);
	pthread_mutex_unlock(&lock);
	return 0;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;

	if (next >= buffer + used)
		return 12;
	*record = (void *)next;
	return 0;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	pthread_mutex_lock(&lock);
	*count = dropped;
	dropped = 0;
	pthread_mutex_unlock(&lock);
	return 0;
}
/* NOLINTEND(misc-unused-parameters) */
