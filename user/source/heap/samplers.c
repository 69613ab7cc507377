/* Follows the library's heap in each process. The job can write anything into its area. */
#include "source/heap/samplers.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "inject/heap/shared.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/inject/channels.h"

/* A process that has shown no channel for so long has none, unless it is still loading. */
#define PATIENCE_NS (2 * NS_PER_S)
#define PERIOD_BYTES_A_CALL 64
/* More than a thread can count between two readings. */
#define MAX_GROWTH (1ULL << 52)

/* A slot as it was last read. */
struct reading {
	int32_t job_tid;
	int tid;
	struct heap_class classes[HEAP_CLASSES];
};

struct sampler {
	uint32_t key;
	struct process *process;
	struct channel *channel; /* while it is open */
	struct reading *readings;
	size_t count, capacity;
	int64_t since_ns;
	bool had_channel, lacks;
	UT_hash_handle hh;
};

struct samplers {
	struct samplers_setup setup;
	pthread_mutex_t
		lock; /* for changing the table or `lacks`, and for other threads to read them */
	struct sampler *table;
};

static struct sampler *find(const struct samplers *samplers, uint32_t key)
{
	struct sampler *sampler;

	HASH_FIND(hh, samplers->table, &key, sizeof(key), sampler);
	return sampler;
}

static struct sampler *sampler_of(struct samplers *samplers, struct process *process)
{
	struct sampler *sampler = find(samplers, process->key);

	if (sampler)
		return sampler;
	sampler = alloc_zeroed(1, sizeof(*sampler));
	*sampler = (struct sampler){ .key = process->key,
				     .process = process,
				     .since_ns = monotonic_ns() };
	pthread_mutex_lock(&samplers->lock);
	HASH_ADD(hh, samplers->table, key, sizeof(sampler->key), sampler);
	pthread_mutex_unlock(&samplers->lock);
	return sampler;
}

static void give_up(struct samplers *samplers, struct sampler *sampler)
{
	if (sampler->lacks)
		return;
	pthread_mutex_lock(&samplers->lock);
	sampler->lacks = true;
	pthread_mutex_unlock(&samplers->lock);
	samplers->setup.lacks(samplers->setup.context, sampler->process, sampler->had_channel);
}

static void read_classes(struct samplers *samplers, struct sampler *sampler, size_t index,
			 bool counts)
{
	volatile struct heap_area *area = channel_heap_area(sampler->channel);
	struct reading *reading = &sampler->readings[index];

	for (size_t i = 0; i < HEAP_CLASSES; i++) {
		struct heap_class now = { area->slots[index].classes[i].allocations,
					  area->slots[index].classes[i].bytes };
		struct sized_blocks news = {
			.tid = reading->tid,
			.size_class = i ? 1ULL << (i - 1) : 0,
			.blocks = now.allocations - reading->classes[i].allocations,
			.bytes = now.bytes - reading->classes[i].bytes,
		};

		reading->classes[i] = now;
		if (counts && (news.blocks || news.bytes) &&
		    MAX(news.blocks, news.bytes) < MAX_GROWTH)
			heaps_count_sizes(samplers->setup.heaps, sampler->process, news);
	}
}

static void vacate(volatile struct heap_slot *slot)
{
	slot->tid = 0;
	slot->errors = slot->samples = slot->unfollowed = 0;
	for (size_t i = 0; i < HEAP_CLASSES; i++)
		slot->classes[i].allocations = slot->classes[i].bytes = 0;
	__atomic_store_n(&slot->state, SLOT_VACANT, __ATOMIC_RELEASE);
}

static void read_slots(struct samplers *samplers, struct sampler *sampler, bool counts)
{
	volatile struct heap_area *area = channel_heap_area(sampler->channel);
	size_t used = area->slots_used;

	while (sampler->count < MAX(MIN(used, HEAP_SLOTS), 1))
		*ARRAY_PUSH(sampler->readings, sampler->count, sampler->capacity) =
			(struct reading){ 0 };
	read_classes(samplers, sampler, 0, counts);
	for (size_t i = 1; i < sampler->count; i++) {
		struct reading *reading = &sampler->readings[i];
		uint32_t state = __atomic_load_n(&area->slots[i].state, __ATOMIC_ACQUIRE);
		int32_t job_tid = area->slots[i].tid;

		if (state == SLOT_VACANT || (state == SLOT_TAKEN && !job_tid))
			continue;
		if (job_tid != reading->job_tid)
			reading->tid = job_tid > 0 ? channel_tid(sampler->channel, job_tid) : 0;
		reading->job_tid = job_tid;
		read_classes(samplers, sampler, i, counts);
		if (state == SLOT_EXITED) {
			vacate(&area->slots[i]);
			*reading = (struct reading){ 0 };
		}
	}
}

static void read_area(struct samplers *samplers, struct sampler *sampler, bool counts)
{
	volatile struct heap_area *area = channel_heap_area(sampler->channel);
	struct process *process = sampler->process;
	uint32_t reach = area->reach;

	if (reach == REACH_BYPASSED && !process->heap_is_sampled)
		give_up(samplers, sampler);
	if (reach == REACH_ALL && !sampler->lacks) {
		process->heap_is_sampled = true;
		if (!process->ended)
			heaps_begin(samplers->setup.heaps, process);
	}
	read_slots(samplers, sampler,
		   counts && !sampler->lacks && !samplers->setup.trace->settings->windowed);
}

static void on_opened(void *context, struct channel *channel)
{
	struct samplers *samplers = context;
	struct sampler *sampler = sampler_of(samplers, channel_process(channel));
	volatile struct heap_area *area = channel_heap_area(channel);
	uint64_t period = samplers->setup.trace->settings->heap_period;

	sampler->channel = channel;
	sampler->had_channel = true;
	area->settings.period_calls = period;
	area->settings.period_bytes = period * PERIOD_BYTES_A_CALL;
	area->settings.samples_per_second = samplers->setup.samples_per_second;
	if (!channel_is_whole(channel))
		area->settings.session++;
	__atomic_fetch_add(&area->settings.revision, 1, __ATOMIC_RELEASE);
	/* What an earlier tracer had it count is not this trace's. */
	read_area(samplers, sampler, channel_is_whole(channel));
}

static void on_closed(void *context, struct channel *channel)
{
	struct sampler *sampler = sampler_of(context, channel_process(channel));

	read_area(context, sampler, true);
	sampler->channel = NULL;
}

void samplers_begin(struct samplers *samplers, struct process *process)
{
	sampler_of(samplers, process);
}

/* A child that only goes on to exec may never make a channel. */
static void conclude(struct samplers *samplers, struct sampler *sampler)
{
	if (!sampler->had_channel && sampler->process->origin != ORIGIN_FORK)
		give_up(samplers, sampler);
}

static void drop(struct samplers *samplers, struct sampler *sampler)
{
	pthread_mutex_lock(&samplers->lock);
	HASH_REMOVE(samplers->table, sampler);
	pthread_mutex_unlock(&samplers->lock);
	free(sampler->readings);
	free(sampler);
}

void samplers_forget(struct samplers *samplers, struct process *process)
{
	struct sampler *sampler = find(samplers, process->key);

	if (!sampler)
		return;
	conclude(samplers, sampler);
	drop(samplers, sampler);
}

void samplers_read(struct samplers *samplers)
{
	int64_t now_ns = monotonic_ns();

	for (struct sampler *each = samplers->table; each; each = each->hh.next) {
		if (each->channel)
			read_area(samplers, each, true);
		else if (!each->had_channel && !each->lacks && !each->process->ended &&
			 now_ns - each->since_ns > PATIENCE_NS &&
			 !channels_await(samplers->setup.trace->channels, each->process))
			give_up(samplers, each);
	}
}

void samplers_end_interval(struct samplers *samplers)
{
	for (struct sampler *each = samplers->table; each; each = each->hh.next) {
		volatile struct heap_area *area =
			each->channel ? channel_heap_area(each->channel) : NULL;

		if (area)
			__atomic_fetch_add(&area->settings.revision, 1, __ATOMIC_RELEASE);
	}
}

void samplers_finish(struct samplers *samplers)
{
	for (struct sampler *each = samplers->table; each; each = each->hh.next)
		conclude(samplers, each);
}

bool samplers_lack(struct samplers *samplers, uint32_t key)
{
	pthread_mutex_lock(&samplers->lock);

	const struct sampler *sampler = find(samplers, key);
	bool lacks = sampler && sampler->lacks;

	pthread_mutex_unlock(&samplers->lock);
	return lacks;
}

struct samplers *samplers_new(struct samplers_setup setup)
{
	struct samplers *samplers = alloc_zeroed(1, sizeof(*samplers));

	samplers->setup = setup;
	pthread_mutex_init(&samplers->lock, NULL);
	channels_listen(setup.trace->channels, TOPIC_HEAP,
			(struct channel_listener){
				.context = samplers,
				.source = "heap",
				.unit = "samples",
				.opened = on_opened,
				.closed = on_closed,
			});
	return samplers;
}

void samplers_free(struct samplers *samplers)
{
	if (!samplers)
		return;
	while (samplers->table)
		drop(samplers, samplers->table);
	free(samplers);
}
