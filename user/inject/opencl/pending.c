/*
 * The commands that have been launched and not yet reported, in the order of their launch. Each is
 * reported or counted as dropped exactly once, by its callback or a sweep, whichever is first.
 */
#include "inject/opencl/pending.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "inject/opencl/devices.h"
#include "inject/opencl/watcher.h"

#define MAX_PENDING 65536
#define SWEEP_BATCH 256

struct pending {
	TAILQ_ENTRY(pending) link;
	bool is_listed;
	unsigned int users; /* threads at work on it; the last frees it once it is not listed */
	uint64_t correlation;
	cl_event event; /* with a reference of ours; NULL while the host's call lasts */
	cl_command_queue queue;
	struct opencl_device *device;
	struct command command;
	int32_t tid;
	int64_t called_ns, returned_ns;
};

TAILQ_HEAD(pending_list, pending);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct pending_list listed = TAILQ_HEAD_INITIALIZER(listed);
static struct pending_list spare = TAILQ_HEAD_INITIALIZER(spare);
static struct pending *pool;
static size_t pool_used, sweep_position;
static uint64_t last_correlation;
static bool has_told_settled; /* the present tracer */

static void lock(void)
{
	pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static struct pending *take_spare(void)
{
	struct pending *pending = TAILQ_FIRST(&spare);

	if (pending) {
		TAILQ_REMOVE(&spare, pending, link);
		return pending;
	}
	if (!pool) {
		void *memory = mmap(NULL, MAX_PENDING * sizeof(*pool), PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory == MAP_FAILED)
			return NULL;
		pool = memory;
	}
	return pool_used < MAX_PENDING ? &pool[pool_used++] : NULL;
}

/* Under the lock. Whoever gets true reports the command. */
static bool unlist(struct pending *pending)
{
	if (!pending->is_listed)
		return false;
	pending->is_listed = false;
	TAILQ_REMOVE(&listed, pending, link);
	return true;
}

/* Under the lock. */
static void tell_settled(void)
{
	const struct pending *oldest = TAILQ_FIRST(&listed);
	struct device_settled settled = { DEVICE_OPENCL,
					  oldest ? oldest->called_ns : inject_now_ns() };

	has_told_settled =
		inject_put(TOPIC_DEVICE, RECORD_DEVICE_SETTLED, &settled, sizeof(settled), NULL);
}

static void leave(struct pending *pending)
{
	cl_event event = NULL;

	lock();
	if (!--pending->users && !pending->is_listed) {
		event = pending->event;
		pending->event = NULL;
		TAILQ_INSERT_HEAD(&spare, pending, link);
	}
	unlock();
	if (event)
		opencl_next.clReleaseEvent(event);
}

static void drop(struct pending *pending, const char *reason)
{
	if (reason)
		inject_note(TOPIC_DEVICE, reason);
	lock();
	if (unlist(pending))
		inject_count_drops(TOPIC_DEVICE, 1);
	unlock();
}

static void put(const struct pending *pending, const struct command_times *times)
{
	struct opencl_device *device = pending->device;
	uint64_t error_ns = device_clock_align(&device->clock, times) + device->resolution_ns;
	struct device_work work = {
		.runtime = DEVICE_OPENCL,
		.category = pending->command.category,
		.direction = pending->command.direction,
		.tid = pending->tid,
		.device = device->number,
		.clock_error_ns = error_ns < UINT32_MAX ? (uint32_t)error_ns : UINT32_MAX,
		.stream = (uintptr_t)pending->queue,
		.correlation = pending->correlation,
		.launch_ns = pending->called_ns,
		.start_ns = times->start_ns + device->clock.offset_ns,
		.end_ns = times->end_ns + device->clock.offset_ns,
		.bytes = pending->command.bytes,
	};

	inject_put(TOPIC_DEVICE, RECORD_DEVICE_WORK, &work, sizeof(work),
		   pending->command.name ? pending->command.name : "");
}

static bool read_stamp(cl_event event, uint32_t name, int64_t *stamp)
{
	return !opencl_next.clGetEventProfilingInfo(event, name, sizeof(*stamp), stamp, NULL) &&
	       *stamp >= 0;
}

/* Reports the command if it has ended. The caller is one of its users. */
static void examine(struct pending *pending, bool has_ended)
{
	struct command_times times = { .called_ns = pending->called_ns,
				       .returned_ns = pending->returned_ns };
	cl_event event = pending->event;
	int32_t status;

	if (opencl_next.clGetEventInfo(event, OPENCL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
				       &status, NULL) ||
	    status < 0) {
		drop(pending, "OpenCL commands that failed have no times, and are counted as lost");
		return;
	}
	if (status != OPENCL_COMPLETE && !has_ended)
		return;
	times.seen_ended_ns = inject_now_ns();
	if (!read_stamp(event, OPENCL_PROFILING_COMMAND_START, &times.start_ns) ||
	    !read_stamp(event, OPENCL_PROFILING_COMMAND_END, &times.end_ns) || !times.start_ns ||
	    times.end_ns < times.start_ns) {
		/* A driver may call back before it shows the new status; a sweep will return. */
		if (status == OPENCL_COMPLETE)
			drop(pending,
			     "the OpenCL driver gave no times for some commands, which are "
			     "counted as lost");
		return;
	}
	if (!read_stamp(event, OPENCL_PROFILING_COMMAND_QUEUED, &times.queued_ns))
		times.queued_ns = 0;
	lock();
	if (unlist(pending))
		put(pending, &times);
	unlock();
}

/* Tells a command from a later one in its place, for a callback that comes after a sweep. */
static uintptr_t ticket_of(const struct pending *pending)
{
	return pending->correlation * MAX_PENDING + (uintptr_t)(pending - pool);
}

static void command_ended(cl_event event, int32_t status, void *ticket)
{
	struct pending *pending = &pool[(uintptr_t)ticket % MAX_PENDING];
	int saved_errno = errno;

	(void)event;
	(void)status;
	lock();

	bool is_awaited = pending->is_listed && ticket_of(pending) == (uintptr_t)ticket;

	pending->users += is_awaited;
	unlock();
	if (is_awaited) {
		examine(pending, true);
		leave(pending);
	}
	errno = saved_errno;
}

cl_event *launch_begin_traced(struct launch *launch, cl_event *event)
{
	int saved_errno = errno;
	int32_t tid = inject_tid();

	lock();
	if (!has_told_settled)
		tell_settled();

	struct pending *pending = take_spare();

	if (pending) {
		*pending = (struct pending){ .is_listed = true,
					     .users = 1,
					     .correlation = ++last_correlation,
					     .tid = tid,
					     .called_ns = inject_now_ns() };
		TAILQ_INSERT_TAIL(&listed, pending, link);
	}
	unlock();
	launch->pending = pending;
	launch->own_event = NULL;
	launch->event = event || !pending ? event : &launch->own_event;
	errno = saved_errno;
	return launch->event;
}

bool launch_end_traced(struct launch *launch, int32_t status)
{
	struct pending *pending = launch->pending;

	if (!pending) {
		if (status)
			return false;
		inject_note(TOPIC_DEVICE,
			    "too many OpenCL commands were in flight to time them all");
		inject_count_drops(TOPIC_DEVICE, 1);
		return false;
	}
	if (!status) {
		pending->returned_ns = inject_now_ns();
		return true;
	}
	lock();
	unlist(pending);
	unlock();
	leave(pending);
	/* A blocking call may make its event and then fail. */
	if (launch->own_event)
		opencl_next.clReleaseEvent(launch->own_event);
	return false;
}

void launch_follow(struct launch *launch, cl_command_queue queue, struct command command)
{
	struct pending *pending = launch->pending;
	cl_event event = *launch->event;
	int saved_errno = errno;

	if (event && !launch->own_event && opencl_next.clRetainEvent(event))
		event = NULL;
	pending->queue = queue;
	pending->command = command;
	pending->device = opencl_device_of(queue);
	if (!event || !pending->device || !watcher_ensure())
		drop(pending, NULL);
	lock();
	pending->event = event;

	bool is_listed = pending->is_listed;

	unlock();
	/* Where this fails, as before OpenCL 1.1, sweeps find the command's end. */
	if (is_listed)
		opencl_next.clSetEventCallback(event, OPENCL_COMPLETE, command_ended,
					       (void *)ticket_of(pending));
	leave(pending);
	errno = saved_errno;
}

/* Examines the command in that place of the pool, and returns whether it has ended. */
static bool sweep_place(size_t place)
{
	struct pending *pending = &pool[place];

	lock();

	bool is_awaited = pending->is_listed && pending->event;

	pending->users += is_awaited;
	unlock();
	if (!is_awaited)
		return false;
	examine(pending, false);
	lock();

	bool has_ended = !pending->is_listed;

	unlock();
	leave(pending);
	return has_ended;
}

static bool sweep_oldest(void)
{
	lock();

	const struct pending *oldest = TAILQ_FIRST(&listed);

	unlock();
	return oldest && sweep_place((size_t)(oldest - pool));
}

bool pending_sweep(bool is_last)
{
	struct pending *oldest;

	lock();

	size_t used = TAILQ_EMPTY(&listed) ? 0 : pool_used;

	unlock();
	/* The oldest hold back what is settled. The others take turns, to bound the cost. */
	for (size_t i = 0; i < used && sweep_oldest();)
		i++;
	for (size_t i = 0; i < used && (is_last || i < SWEEP_BATCH); i++)
		sweep_place(sweep_position++ % used);
	lock();
	while (is_last && (oldest = TAILQ_FIRST(&listed))) {
		unlist(oldest);
		inject_note(TOPIC_DEVICE, "OpenCL commands were still in flight at exit, and are "
					  "counted as lost");
		inject_count_drops(TOPIC_DEVICE, 1);
	}
	oldest = TAILQ_FIRST(&listed);
	tell_settled();
	unlock();
	return oldest;
}

static bool holds(cl_event event)
{
	bool is_held = false;

	lock();
	for (size_t i = 0; i < pool_used && !is_held; i++)
		is_held = pool[i].event == event;
	unlock();
	return is_held;
}

static int32_t get_event_info(cl_event event, OPENCL_QUERY)
{
	bool was_held = name == OPENCL_EVENT_REFERENCE_COUNT && value && holds(event);
	int32_t status = opencl_next.clGetEventInfo(event, name, size, value, size_out);

	if (status || !was_held)
		return status;
	if (!holds(event))
		return opencl_next.clGetEventInfo(event, name, size, value, size_out);
	--*(uint32_t *)value;
	return status;
}

/* The parent's commands are the parent's to report. */
static void forget_all(void)
{
	for (struct pending *pending; (pending = TAILQ_FIRST(&listed));)
		unlist(pending);
	TAILQ_INIT(&spare);
	pool_used = 0;
	has_told_settled = false;
	unlock();
}

void opencl_wrap_events(union opencl_table *table)
{
	pthread_atfork(lock, unlock, forget_all);
	table->clGetEventInfo = get_event_info;
}
