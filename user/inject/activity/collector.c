/* Turns a vendor's buffers of activity records into records for the tracer. */
#include "inject/activity/collector.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LAUNCH_LIMIT (1 << 17)
#define WAITING_LIMIT 2048
#define BUFFERS_PER_SIZE 8
#define WAIT_NS 2000000000
#define CLOCK_TRIES 5
#define CLOCK_READ_NS 100000
#define CLOCK_STEP_NS 1000000

struct launch {
	uint64_t correlation;
	int64_t time_ns;
	int32_t tid;
};

/* Work whose launch has not been read yet. */
struct waiting_work {
	int64_t lent_ns, read_ns;
	char work[sizeof(struct device_work)];
	char name[DEVICE_NAME_LIMIT];
};

/* Correlations count up, so a launch stays until LAUNCH_LIMIT later calls have been made. */
struct join_tables {
	struct launch launches[LAUNCH_LIMIT];
	struct waiting_work waiting[WAITING_LIMIT];
};

/*
 * The vendor's clock is left as it is, since a clock that is registered with CUPTI would stay for
 * the job's own profiler. It is the wall clock, which may be set.
 */
static void compare_clocks(struct collector *collector)
{
	int64_t width_ns = INT64_MAX, offset_ns = 0, after_ns = 0;

	for (int i = 0; i < CLOCK_TRIES; i++) {
		int64_t before_ns = inject_now_ns(), vendor_ns = collector->vendor_now_ns();

		after_ns = inject_now_ns();
		if (after_ns - before_ns < width_ns) {
			width_ns = after_ns - before_ns;
			offset_ns = before_ns + width_ns / 2 - vendor_ns;
		}
	}

	int64_t change_ns = llabs(offset_ns - collector->offset_ns);

	if (collector->offset_taken_ns) {
		if (width_ns > CLOCK_READ_NS && change_ns < width_ns)
			return;
		/* NTP slews by less than a thousandth. */
		if (change_ns > CLOCK_STEP_NS + (after_ns - collector->offset_taken_ns) / 1000) {
			collector->clock_set_ns = after_ns;
			inject_note(TOPIC_DEVICE,
				    "the wall clock was set, and the device's work around that "
				    "moment counts as dropped");
		}
	}
	if (change_ns > width_ns)
		collector->offset_ns = offset_ns;
	collector->offset_taken_ns = after_ns;
}

bool collector_open(struct collector *collector)
{
	void *tables = mmap(NULL, sizeof(struct join_tables), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (tables == MAP_FAILED)
		return false;
	pthread_mutex_lock(&collector->lock);
	collector->pid = getpid();
	collector->tables = tables;
	collector->waiting_count = 0;
	collector->offset_taken_ns = 0;
	collector->settled_ns = INT64_MAX;
	/* What a vendor has kept from an earlier tracer's time is not this one's. */
	collector->clock_set_ns = inject_now_ns();
	pthread_mutex_unlock(&collector->lock);
	return true;
}

static void put_settled(struct collector *collector, int64_t until_ns)
{
	struct device_settled settled = { collector->runtime, until_ns };

	collector->settled_ns = until_ns;
	if (inject_wants(TOPIC_DEVICE))
		inject_put(TOPIC_DEVICE, RECORD_DEVICE_SETTLED, &settled, sizeof(settled), NULL);
}

void collector_begin(struct collector *collector)
{
	pthread_mutex_lock(&collector->lock);
	compare_clocks(collector);
	put_settled(collector, inject_now_ns());
	pthread_mutex_unlock(&collector->lock);
}

void collector_close(struct collector *collector)
{
	pthread_mutex_lock(&collector->lock);
	munmap(collector->tables, sizeof(struct join_tables));
	collector->tables = NULL;
	pthread_mutex_unlock(&collector->lock);
}

static size_t size_of_slot(const struct collector *collector, size_t slot)
{
	size_t size = collector->least_size;

	for (; slot >= BUFFERS_PER_SIZE && size < collector->buffer_size; slot -= BUFFERS_PER_SIZE)
		size *= 2;
	return size;
}

/* From malloc, since a profiler that takes over unseen gets these buffers, and may free them. */
uint8_t *collector_lend(struct collector *collector, size_t *size)
{
	int64_t now_ns = inject_now_ns();

	*size = 0;
	for (size_t i = 0; i < collector->buffer_count; i++) {
		struct lent_buffer *slot = &collector->buffers[i];
		int64_t unused = 0;

		if (!atomic_compare_exchange_strong(&slot->since_ns, &unused, now_ns))
			continue;

		uint8_t *bytes = malloc(size_of_slot(collector, i));

		slot->bytes = bytes;
		if (bytes)
			*size = size_of_slot(collector, i);
		else
			slot->since_ns = 0;
		return bytes;
	}
	return NULL;
}

static bool join(const struct collector *collector, struct device_work *work)
{
	const struct launch *launch =
		&collector->tables->launches[work->correlation % LAUNCH_LIMIT];

	if (launch->correlation != work->correlation)
		return !work->correlation;
	work->tid = launch->tid;
	work->launch_ns = launch->time_ns;
	return true;
}

static void put_work(const struct device_work *work, const char *name)
{
	if (inject_wants(TOPIC_DEVICE))
		inject_put(TOPIC_DEVICE, RECORD_DEVICE_WORK, work, sizeof(*work), name);
}

/* Puts what can be joined now; and without a launch the `oldest`, and what was read too long ago.
 */
static void release_waiting(struct collector *collector, size_t oldest)
{
	struct waiting_work *all = collector->tables->waiting;
	int64_t expired_ns = inject_now_ns() - WAIT_NS;
	size_t kept = 0;

	for (size_t i = 0; i < collector->waiting_count; i++) {
		struct device_work work;

		memcpy(&work, all[i].work, sizeof(work));
		if (join(collector, &work) || i < oldest || all[i].read_ns < expired_ns)
			put_work(&work, all[i].name);
		else if (kept++ != i)
			all[kept - 1] = all[i];
	}
	collector->waiting_count = kept;
}

void collector_take_back(struct collector *collector, uint8_t *buffer, size_t used)
{
	struct lent_buffer *slot = collector->buffers, *end = slot + collector->buffer_count;

	/* A child of fork has copies of its parent's buffers, and perhaps of a held lock. */
	if (!buffer || collector->pid != getpid())
		return;
	while (slot < end && slot->bytes != buffer)
		slot++;
	if (slot == end)
		return;
	pthread_mutex_lock(&collector->lock);
	if (collector->tables && used) {
		compare_clocks(collector);
		collector->reading_since_ns = slot->since_ns;
		collector->read(buffer, used);
		release_waiting(collector, 0);
	}
	slot->bytes = NULL;
	slot->since_ns = 0;
	pthread_mutex_unlock(&collector->lock);
	free(buffer);
}

static bool is_clock_in_doubt(const struct collector *collector)
{
	return collector->reading_since_ns < collector->clock_set_ns;
}

void collector_add_launch(struct collector *collector, uint64_t correlation, uint32_t tid,
			  uint64_t time_ns)
{
	struct launch *launch = &collector->tables->launches[correlation % LAUNCH_LIMIT];
	int64_t own_ns = (int64_t)(time_ns + collector->offset_ns);

	if (!correlation || !time_ns || is_clock_in_doubt(collector))
		return;
	/* Calls that are nested share a correlation, and the outer one is the job's. */
	if (launch->correlation != correlation || own_ns < launch->time_ns)
		*launch = (struct launch){ correlation, own_ns, (int32_t)tid };
}

void collector_add_work(struct collector *collector, struct device_work *work, const char *name)
{
	char cut_name[DEVICE_NAME_LIMIT];
	size_t length = name ? strnlen(name, sizeof(cut_name) - 1) : 0;

	/* Work that had not ended at a forced flush, or found no device memory, has no times. */
	if (work->start_ns <= 0 || work->end_ns < work->start_ns || is_clock_in_doubt(collector)) {
		inject_count_drops(TOPIC_DEVICE, 1);
		return;
	}
	memcpy(cut_name, name ? name : "", length);
	cut_name[length] = '\0';
	work->runtime = collector->runtime;
	work->start_ns += collector->offset_ns;
	work->end_ns += collector->offset_ns;
	if (join(collector, work)) {
		put_work(work, cut_name);
		return;
	}
	if (collector->waiting_count == WAITING_LIMIT)
		release_waiting(collector, WAITING_LIMIT / 4);

	struct waiting_work *waiting = &collector->tables->waiting[collector->waiting_count++];

	waiting->lent_ns = collector->reading_since_ns;
	waiting->read_ns = collector->offset_taken_ns;
	memcpy(waiting->work, work, sizeof(*work));
	memcpy(waiting->name, cut_name, length + 1);
}

/* What is still to come lies in a buffer that is out, so was launched after that one was lent. */
void collector_settle(struct collector *collector, int64_t flushed_ns, bool is_last)
{
	int64_t until_ns = flushed_ns;

	pthread_mutex_lock(&collector->lock);
	compare_clocks(collector);
	release_waiting(collector, is_last ? WAITING_LIMIT : 0);
	for (size_t i = 0; i < collector->buffer_count; i++) {
		int64_t since_ns = collector->buffers[i].since_ns;

		if (since_ns && since_ns < until_ns)
			until_ns = since_ns;
	}
	for (size_t i = 0; i < collector->waiting_count; i++)
		if (collector->tables->waiting[i].lent_ns < until_ns)
			until_ns = collector->tables->waiting[i].lent_ns;
	if (!is_last)
		until_ns -= collector->lag_ns;
	if (until_ns > collector->settled_ns)
		put_settled(collector, until_ns);
	pthread_mutex_unlock(&collector->lock);
}
