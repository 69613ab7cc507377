/* Collects the work of NVIDIA's GPUs through CUPTI's activity records. */
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "inject/activity/libraries.h"
#include "inject/activity/watcher.h"
#include "inject/cupti/abi.h"
#include "inject/cupti/find.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

typedef void request_function(uint8_t **buffer, size_t *size, size_t *record_limit);
typedef void complete_function(void *context, uint32_t stream, uint8_t *buffer, size_t size,
			       size_t used);
typedef void event_function(void *user, int domain, uint32_t id, const void *data);

INJECT_EXPORT int InitializeInjection(void);
INJECT_EXPORT int cuptiSubscribe(void **handle, event_function *callback, void *user);
INJECT_EXPORT int cuptiSubscribe_v2(void **handle, event_function *callback, void *user,
				    void *parameters);
INJECT_EXPORT int cuptiActivityRegisterCallbacks(request_function *request,
						 complete_function *complete);

static struct {
	int (*get_version)(uint32_t *version);
	int (*get_result_string)(int result, const char **text);
	int (*get_timestamp)(uint64_t *time_ns);
	int (*get_thread_id_type)(int *type);
	int (*set_thread_id_type)(int type);
	int (*subscribe)(void **handle, event_function *callback, void *user);
	int (*unsubscribe)(void *handle);
	int (*register_callbacks)(request_function *request, complete_function *complete);
	int (*enable)(int kind);
	int (*disable)(int kind);
	int (*flush_all)(uint32_t flags);
	int (*next_record)(uint8_t *buffer, size_t used, const uint32_t **record);
	int (*get_dropped)(void *context, uint32_t stream, size_t *count);
} cupti;

static const struct wanted_function functions[] = {
	{ "cuptiGetVersion", &cupti.get_version },
	{ "cuptiGetResultString", &cupti.get_result_string },
	{ "cuptiGetTimestamp", &cupti.get_timestamp },
	{ "cuptiGetThreadIdType", &cupti.get_thread_id_type },
	{ "cuptiSetThreadIdType", &cupti.set_thread_id_type },
	{ "cuptiSubscribe", &cupti.subscribe },
	{ "cuptiUnsubscribe", &cupti.unsubscribe },
	{ "cuptiActivityRegisterCallbacks", &cupti.register_callbacks },
	{ "cuptiActivityEnable", &cupti.enable },
	{ "cuptiActivityDisable", &cupti.disable },
	{ "cuptiActivityFlushAll", &cupti.flush_all },
	{ "cuptiActivityGetNextRecord", &cupti.next_record },
	{ "cuptiActivityGetNumDroppedRecords", &cupti.get_dropped },
};

/* Calls come first, so that no work lacks its launch. The plain kind of kernel would serialise
 * them. */
static const int kinds[] = {
	CUPTI_KIND_DRIVER_CALL, CUPTI_KIND_RUNTIME_CALL, CUPTI_KIND_CONCURRENT_KERNEL,
	CUPTI_KIND_COPY,	CUPTI_KIND_PEER_COPY,	 CUPTI_KIND_FILL,
};

static struct collector collector;
static bool is_loaded;
static void *subscriber;
static size_t enabled_count;
static int earlier_thread_id_type;

static uint8_t direction_of(uint8_t copy_kind)
{
	switch (copy_kind) {
	case CUPTI_HOST_TO_DEVICE:
	case CUPTI_HOST_TO_ARRAY:
		return DEVICE_HOST_TO_DEVICE;
	case CUPTI_DEVICE_TO_HOST:
	case CUPTI_ARRAY_TO_HOST:
		return DEVICE_DEVICE_TO_HOST;
	case CUPTI_ARRAY_TO_ARRAY:
	case CUPTI_ARRAY_TO_DEVICE:
	case CUPTI_DEVICE_TO_ARRAY:
	case CUPTI_DEVICE_TO_DEVICE:
	case CUPTI_PEER_TO_PEER:
		return DEVICE_DEVICE_TO_DEVICE;
	case CUPTI_HOST_TO_HOST:
		return DEVICE_HOST_TO_HOST;
	default:
		return 0;
	}
}

/* ncclKernel_*, ncclDevKernel_* and ncclSymkDevKernel_*, mangled or not. */
static bool is_collective(const char *name)
{
	if (!name)
		return false;
	if (strncmp(name, "_Z", 2) == 0)
		name += 2 + strspn(name + 2, "0123456789");
	return strncmp(name, "nccl", 4) == 0 && strstr(name, "Kernel");
}

#define WORK_OF(record, its_category)                                                         \
	{                                                                                     \
		.category = (its_category), .is_from_graph = (record)->graphNodeId != 0,      \
		.device = (record)->deviceId, .stream = (record)->streamId,                   \
		.correlation = (record)->correlationId, .start_ns = (int64_t)(record)->start, \
		.end_ns = (int64_t)(record)->end,                                             \
	}

static void read_record(uint32_t kind, const void *record)
{
	if (kind == CUPTI_KIND_DRIVER_CALL || kind == CUPTI_KIND_RUNTIME_CALL) {
		const struct cupti_call *call = record;

		collector_add_launch(&collector, call->correlationId, call->threadId, call->start);
	} else if (kind == CUPTI_KIND_CONCURRENT_KERNEL) {
		const struct cupti_kernel *kernel = record;
		struct device_work work = WORK_OF(kernel, DEVICE_KERNEL);

		if (is_collective(kernel->name))
			work.category = DEVICE_COLLECTIVE;
		collector_add_work(&collector, &work, kernel->name);
	} else if (kind == CUPTI_KIND_COPY) {
		const struct cupti_copy *copy = record;
		struct device_work work = WORK_OF(copy, DEVICE_COPY);

		work.bytes = copy->bytes;
		work.direction = direction_of(copy->copyKind);
		collector_add_work(&collector, &work, NULL);
	} else if (kind == CUPTI_KIND_PEER_COPY) {
		const struct cupti_peer_copy *copy = record;
		struct device_work work = WORK_OF(copy, DEVICE_COPY);

		work.bytes = copy->bytes;
		work.direction = DEVICE_DEVICE_TO_DEVICE;
		collector_add_work(&collector, &work, NULL);
	} else if (kind == CUPTI_KIND_FILL) {
		const struct cupti_fill *fill = record;
		struct device_work work = WORK_OF(fill, DEVICE_FILL);

		work.bytes = fill->bytes;
		collector_add_work(&collector, &work, NULL);
	}
}

static void read_buffer(uint8_t *buffer, size_t used)
{
	const uint32_t *record = NULL;
	int result;

	while ((result = cupti.next_record(buffer, used, &record)) == CUPTI_OK)
		read_record(*record, record);
	/* An incomplete record hides the rest, however many. */
	if (result != CUPTI_NO_MORE_RECORDS)
		inject_count_drops(TOPIC_DEVICE, 1);
}

static int64_t vendor_now_ns(void)
{
	uint64_t time_ns = 0;

	cupti.get_timestamp(&time_ns);
	return (int64_t)time_ns;
}

/* On a busy GPU a buffer comes back only once it is full, so the first are small: 120 launches. */
static struct collector collector = {
	.runtime = DEVICE_CUPTI,
	.least_size = 32 << 10,
	.buffer_size = 256 << 10,
	.buffer_count = COLLECTOR_BUFFER_LIMIT,
	.lag_ns = 50000000,
	.vendor_now_ns = vendor_now_ns,
	.read = read_buffer,
};

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
	int saved_errno = errno;

	*buffer = collector_lend(&collector, size);
	*record_limit = 0;
	errno = saved_errno;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
	(void)context, (void)stream, (void)size;
	collector_take_back(&collector, buffer, used);
}

static void ignore_event(void *user, int domain, uint32_t id, const void *data)
{
	(void)user, (void)domain, (void)id, (void)data;
}

static bool load(void)
{
	void *library = cupti_find();
	uint32_t version = 0;

	if (!library)
		return false;

	const char *missing = library_resolve(library, functions, LENGTH(functions));

	if (missing) {
		watcher_note("no device times: this libcupti lacks %s", missing);
		return false;
	}
	cupti.get_version(&version);
	if (version >= CUPTI_OLDEST_VERSION && version <= CUPTI_NEWEST_VERSION)
		return true;
	watcher_note("no device times: the records of CUPTI version %u are unknown; "
		     "those of CUDA 11.0 to 13.2 are known",
		     version);
	return false;
}

static bool succeeds(const char *function, int result)
{
	const char *text = NULL;
	char path[PATH_MAX];

	if (result == CUPTI_OK)
		return true;
	if (result == CUPTI_HAS_SUBSCRIBER) {
		watcher_note("no device times: CUPTI has another subscriber, "
			     "such as Nsight or PyTorch's profiler (error 39)");
		return false;
	}
	cupti.get_result_string(result, &text);
	watcher_note("no device times: %s failed with %s (error %d) in %s", function,
		     text ? text : "an unknown result", result,
		     library_path("libcupti", path) ? path : "CUPTI");
	return false;
}

static void disable(void)
{
	while (enabled_count)
		cupti.disable(kinds[--enabled_count]);
}

static void leave(void)
{
	cupti.set_thread_id_type(earlier_thread_id_type);
	cupti.unsubscribe(subscriber);
}

/* The subscription gets no events. It is how CUPTI's clients keep out of each other's way. */
static bool start(void)
{
	is_loaded = is_loaded || load();
	if (!is_loaded ||
	    !succeeds("cuptiSubscribe", cupti.subscribe(&subscriber, ignore_event, NULL)))
		return false;
	cupti.get_thread_id_type(&earlier_thread_id_type);
	if (succeeds("cuptiSetThreadIdType", cupti.set_thread_id_type(CUPTI_SYSTEM_THREAD_IDS)) &&
	    succeeds("cuptiActivityRegisterCallbacks",
		     cupti.register_callbacks(lend_buffer, take_buffer)))
		while (succeeds("cuptiActivityEnable", cupti.enable(kinds[enabled_count])))
			if (++enabled_count == LENGTH(kinds))
				return true;
	disable();
	leave();
	return false;
}

static void flush(bool is_last)
{
	size_t dropped = 0;

	cupti.flush_all(is_last ? CUPTI_FLUSH_FORCED : 0);
	if (cupti.get_dropped(NULL, 0, &dropped) == CUPTI_OK && dropped)
		inject_count_drops(TOPIC_DEVICE, dropped);
}

static struct watcher watcher = {
	.vendor = "CUPTI",
	.collector = &collector,
	.start = start,
	.flush = flush,
	.disable = disable,
	.leave = leave,
};

/* libcuda calls this as it starts, where CUDA_INJECTION64_PATH names this library. */
int InitializeInjection(void)
{
	watcher_start(&watcher);
	return 1;
}

/* A profiler in the job begins with one of the next three, and finds CUPTI free. */
static void *yield_to(const char *name, const void *own, const void *caller)
{
	watcher_yield(&watcher);
	return library_hidden_function(name, own, caller, "libcupti");
}

int cuptiSubscribe(void **handle, event_function *callback, void *user)
{
	__typeof__(cuptiSubscribe) *real =
		yield_to(__func__, cuptiSubscribe, __builtin_return_address(0));

	return real ? real(handle, callback, user) : CUPTI_NOT_INITIALIZED;
}

int cuptiSubscribe_v2(void **handle, event_function *callback, void *user, void *parameters)
{
	__typeof__(cuptiSubscribe_v2) *real =
		yield_to(__func__, cuptiSubscribe_v2, __builtin_return_address(0));

	return real ? real(handle, callback, user, parameters) : CUPTI_NOT_INITIALIZED;
}

int cuptiActivityRegisterCallbacks(request_function *request, complete_function *complete)
{
	__typeof__(cuptiActivityRegisterCallbacks) *real =
		yield_to(__func__, cuptiActivityRegisterCallbacks, __builtin_return_address(0));

	return real ? real(request, complete) : CUPTI_NOT_INITIALIZED;
}
