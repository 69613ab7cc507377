/* One process's channel while it is open: its lease, its records, its notes and its losses. */
#include "source/inject/channel.h"

#include <stdlib.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/inject/channel_file.h"

#define MAX_NOTES 64

struct channel {
	struct audience *audience;
	struct process *process;
	struct channel_memory *memory;
	struct ring_reader reader;
	struct thread_ids ids;
	int64_t clock_offset_ns;
	uint32_t notes_read; /* a bit for each */
	bool is_whole;
	uint64_t drops[TOPIC_COUNT], lapses;
	void *slots[TOPIC_COUNT];
};

struct process *channel_process(const struct channel *channel)
{
	return channel->process;
}

bool channel_is_whole(const struct channel *channel)
{
	return channel->is_whole;
}

uint64_t channel_drops(const struct channel *channel, enum inject_topic topic)
{
	return channel->drops[topic] + channel->lapses + channel->reader.is_damaged;
}

volatile void *channel_heap_area(const struct channel *channel)
{
	return channel->memory->heap_area;
}

int channel_tid(struct channel *channel, int32_t job_tid)
{
	return thread_ids_find(&channel->ids, channel->process, job_tid);
}

int64_t channel_time_ns(const struct channel *channel, int64_t job_ns)
{
	return job_ns ? (int64_t)((uint64_t)job_ns + (uint64_t)channel->clock_offset_ns) : 0;
}

void **channel_slot(struct channel *channel, enum inject_topic topic)
{
	return &channel->slots[topic];
}

/* Returns whether this is the first time. */
static bool mark_said(struct audience *audience, const char *text)
{
	if (json_object_size(audience->notes_said) >= MAX_NOTES ||
	    json_object_get(audience->notes_said, text))
		return false;
	json_object_set_new(audience->notes_said, text, json_true());
	return true;
}

static void check_lapse(struct channel *channel, int64_t until_ns)
{
	struct trace *trace = channel->audience->trace;
	int64_t since_ns =
		channel_time_ns(channel, __atomic_exchange_n(&channel->memory->header.lapsed_ns, 0,
							     __ATOMIC_ACQUIRE));

	if (!since_ns || channel->reader.is_damaged)
		return;
	/* The slack is for the error of the clocks' offset. */
	if (since_ns < channel->process->start_ns - LEASE_NS ||
	    since_ns > monotonic_ns() + LEASE_NS) {
		channel->reader.is_damaged = true;
		return;
	}
	channel->lapses++;
	trace_put_blind(trace, channel->process->key, LIBRARY_NAME ".so", since_ns, until_ns);
	if (mark_said(channel->audience, "lapsed"))
		trace_remark(trace, "inject",
			     "the library in PID %d went idle while stepscope did not answer, and "
			     "counted nothing meanwhile; keep stepscope running",
			     channel->process->pid);
}

static void renew(struct channel *channel)
{
	struct channel_header *header = &channel->memory->header;
	int64_t now = monotonic_ns();

	__atomic_store_n(&header->owner, channel->audience->token, __ATOMIC_RELAXED);
	__atomic_store_n(&header->lease_until_ns,
			 (int64_t)((uint64_t)(now + LEASE_NS) - (uint64_t)channel->clock_offset_ns),
			 __ATOMIC_RELAXED);
	check_lapse(channel, now);
	__atomic_store_n(&header->wanted, channel->audience->wanted, __ATOMIC_RELEASE);
}

/* Ranks say the same, so each text is passed on once. */
static void read_notes(struct channel *channel)
{
	struct audience *audience = channel->audience;
	const struct channel_header *header = &channel->memory->header;
	uint32_t count = __atomic_load_n(&header->note_count, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < count && i < CHANNEL_NOTES; i++) {
		uint32_t topic =
			__atomic_load_n(&header->notes[i].topic_plus_one, __ATOMIC_ACQUIRE) - 1;
		char copy[CHANNEL_NOTE_BYTES + 1] = "";

		if (channel->notes_read >> i & 1 || topic >= TOPIC_COUNT ||
		    !(audience->wanted >> topic & 1))
			continue;
		channel->notes_read |= 1U << i;
		memcpy(copy, header->notes[i].text, CHANNEL_NOTE_BYTES);
		for (char *at = copy; *at; at++)
			if (*at < ' ' || *at > '~')
				*at = '?';
		if (mark_said(audience, copy))
			trace_note(audience->trace, audience->listeners[topic].source, "PID %d: %s",
				   channel->process->pid, copy);
	}
}

struct channel *channel_open(struct audience *audience, struct process *process,
			     struct channel_memory *memory, int64_t clock_offset_ns)
{
	struct channel *channel = alloc_zeroed(1, sizeof(*channel));
	struct channel_header *header = &memory->header;

	channel->audience = audience;
	channel->process = process;
	channel->memory = memory;
	channel->clock_offset_ns = clock_offset_ns;
	channel->is_whole = audience->token && header->first_owner == audience->token &&
			    header->owner == audience->token;
	if (!channel->is_whole) {
		/* A tracer that was killed leaves these behind. */
		__atomic_store_n(&header->wanted, 0, __ATOMIC_SEQ_CST);
		__atomic_store_n(&header->lapsed_ns, 0, __ATOMIC_RELAXED);
	}
	ring_reader_start(&channel->reader, memory, !channel->is_whole);
	for (int topic = 0; topic < TOPIC_COUNT; topic++)
		if (audience->listeners[topic].opened)
			audience->listeners[topic].opened(audience->listeners[topic].context,
							  channel);
	if (!process->ended)
		renew(channel);
	if (!channel->is_whole && process->origin != ORIGIN_ATTACH &&
	    process->origin != ORIGIN_MOVED) {
		int64_t since_ns = channel_time_ns(channel, header->created_ns);

		trace_put_blind(audience->trace, process->key, LIBRARY_NAME ".so",
				MAX(since_ns, process->start_ns), monotonic_ns());
	}
	return channel;
}

static void pass_on(void *context, enum inject_topic topic, unsigned int type, const void *record,
		    size_t size)
{
	struct channel *channel = context;
	const struct channel_listener *listener = &channel->audience->listeners[topic];

	if (listener->record)
		listener->record(listener->context, channel, type, record, size);
}

size_t channel_drain(struct channel *channel)
{
	return ring_reader_drain(&channel->reader, pass_on, channel);
}

static uint64_t sum_of(const struct ring_losses *losses)
{
	return losses->ring_full + losses->reported + losses->unfinished;
}

static void read_all(struct channel *channel, bool is_last)
{
	channel_drain(channel);
	for (int topic = 0; topic < TOPIC_COUNT; topic++) {
		struct ring_losses *losses = &channel->audience->losses[topic];
		uint64_t before = sum_of(losses);

		ring_reader_count(&channel->reader, topic, is_last, losses);
		channel->drops[topic] += sum_of(losses) - before;
	}
	if (!channel->reader.is_damaged)
		read_notes(channel);
}

bool channel_sweep(struct channel *channel)
{
	read_all(channel, false);
	renew(channel);
	return !channel->reader.is_damaged;
}

void channel_close(struct channel *channel)
{
	struct audience *audience = channel->audience;
	struct process *process = channel->process;

	__atomic_store_n(&channel->memory->header.wanted, 0, __ATOMIC_SEQ_CST);
	read_all(channel, true);
	check_lapse(channel, process->ended ? process->end_ns : monotonic_ns());
	if (channel->reader.is_damaged && mark_said(audience, "damaged"))
		trace_note(
			audience->trace, "inject",
			"PID %d has overwritten the library's memory, so nothing more is read from "
			"it; look for a stray pointer in the job",
			process->pid);
	for (int topic = 0; topic < TOPIC_COUNT; topic++)
		if (audience->listeners[topic].closed)
			audience->listeners[topic].closed(audience->listeners[topic].context,
							  channel);
	channel_file_unmap(channel->memory);
	thread_ids_clear(&channel->ids);
	free(channel);
}
