/* The sources of one trace: starts them, and passes on to them what the tracker hears. */
#include "source/sources.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/message.h"
#include "probe/dispatch.h"
#include "source/inject/channels.h"

#define SOURCE_ADDRESS(name) &name##_source,
const struct source *const sources[SOURCE_COUNT] = { SOURCES(SOURCE_ADDRESS) };

unsigned int sources_of_node(void)
{
	unsigned int bits = 0;

	for (size_t i = 0; i < SOURCE_COUNT; i++)
		bits |= (unsigned int)sources[i]->of_node << i;
	return bits;
}

static void on_began(void *context, struct process *process)
{
	struct source_set *set = context;

	/* A system has many idle processes, which get a row only if they do something. */
	if (set->trace->target->mode != TARGET_ALL)
		trace_label(set->trace, process);
	SOURCES_CALL(set, process_began, process);
	channels_process_began(set->trace->channels, process);
}

static void on_ended(void *context, struct process *process)
{
	struct source_set *set = context;

	channels_process_ended(set->trace->channels, process);
	SOURCES_CALL(set, process_ended, process);
}

static void on_forgotten(void *context, struct process *process)
{
	SOURCES_CALL((struct source_set *)context, process_forgotten, process);
}

static struct running_source *counter_of(const struct source_set *set, unsigned int unit)
{
	for (size_t i = 0; i < SOURCE_COUNT && unit < UNIT_COUNT; i++)
		if (set->items[i].state && set->items[i].source->units >> unit & 1)
			return (struct running_source *)&set->items[i];
	return NULL;
}

/* Passes on the part of each entry that lies between `skip` and `total`. */
static void read_journal(struct source_set *set, struct process *process,
			 const struct journal *journal, size_t size)
{
	size_t entries = (size - offsetof(struct journal, entries)) / sizeof(struct journal_entry);
	uint32_t position = 0;

	for (size_t i = 0; i < entries && position < journal->total; i++) {
		struct news news = {
			.process = process,
			.tid = (int)journal->record.tid,
			.entry = journal->entries[i],
			.skipped = journal->skip > position ? journal->skip - position : 0,
			.values = (const struct journal_values *)&journal->entries[i + 1],
		};
		struct running_source *counter = counter_of(set, news.entry.unit);

		for (; i + 1 < entries && i + 1 < journal->used &&
		       journal->entries[i + 1].unit == UNIT_VALUES;
		     i++)
			news.value_entries++;
		if (news.entry.count > journal->total - position)
			news.entry.count = journal->total - position;
		position += news.entry.count;
		if (news.skipped >= news.entry.count || !counter)
			continue;
		news.entry.count -= news.skipped;
		counter->source->entry(counter->state, &news);
	}
}

static void on_record(void *context, struct process *process, const struct record *record,
		      size_t size)
{
	struct source_set *set = context;

	if (record->type == RECORD_JOURNAL) {
		read_journal(set, process, (const struct journal *)record, size);
		return;
	}
	for (struct running_source *each = set->items; each < set->items + SOURCE_COUNT; each++)
		if (each->state && each->source->records >> record->type & 1)
			each->source->event(each->state, process, record, size);
}

struct tracker_listener sources_listener(struct source_set *set)
{
	return (struct tracker_listener){ set, on_began, on_ended, on_forgotten, on_record };
}

static void unhook(struct trace *trace, const struct source *source)
{
	if (trace->tracker)
		dispatch_remove(tracker_dispatch(trace->tracker), source->name);
}

/* Tries `method`, and then tracepoints unless the user forced it. Returns 0 or an errno. */
static int start(struct trace *trace, struct running_source *running, enum method method)
{
	for (;;) {
		running->status = (struct source_status){ 0 };
		running->state = running->source->start(trace, method, &running->status);
		if (running->state)
			return 0;

		int error = errno ? errno : EINVAL;

		unhook(trace, running->source);
		if (trace->settings->method != METHOD_AUTO || method == METHOD_TRACEPOINT ||
		    trace->refusal || running->source->of_node)
			return error;
		method = METHOD_TRACEPOINT;
	}
}

int sources_try(struct source_set *set, unsigned int wanted)
{
	struct trace *trace = set->trace;
	int running = 0;
	enum method method = trace->settings->method;

	if (method == METHOD_AUTO && trace->tracker)
		method = fentry_is_forbidden() ? METHOD_TRACEPOINT : METHOD_FENTRY;
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		struct running_source *item = &set->items[i];
		const char *idle = sources[i]->check ? sources[i]->check(trace->settings) : NULL;

		item->source = sources[i];
		if ((sources[i]->on_request || (!sources[i]->of_node && !trace->tracker)) &&
		    !(wanted >> i & 1))
			continue;
		if (!idle && sources[i]->adds_to_steps && !trace->bindings)
			idle = "it needs the calls source";
		if (!(wanted >> i & 1) || idle) {
			item->off = alloc_string(wanted >> i & 1 ? idle : "not selected with -s");
			continue;
		}
		item->error = start(trace, item, method);
		if (!item->error) {
			/* A target that nothing traces is a failure, whatever else is recorded. */
			running += i != SOURCE_stacks &&
				   ((!sources[i]->of_node && i != SOURCE_device) ||
				    (trace->settings->named_sources >> i & 1) || !trace->tracker);
		} else if (trace->refusal) {
			item->off = trace->refusal;
			trace->refusal = NULL;
		} else if (trace->settings->method == METHOD_FENTRY && !sources[i]->adds_to_steps) {
			message("this kernel refuses fentry for the %s source (%s); leave out "
				"--method, or "
				"give --method tracepoint",
				sources[i]->name, strerror(item->error));
			return -1;
		} else {
			item->off = alloc_printf(
				"the kernel rejected it (%s); --verbose shows the reason",
				strerror(item->error));
		}
	}
	return running;
}

int sources_start(struct source_set *set, unsigned int wanted)
{
	const struct trace *trace = set->trace;
	int running = sources_try(set, wanted);

	if (running < 0)
		return -1;
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (set->items[i].error || (sources[i]->of_node && set->items[i].off &&
					    (wanted & trace->settings->named_sources) >> i & 1))
			message("the %s source is off: %s", sources[i]->name, set->items[i].off);
	if (!running)
		message("no source can run; choose others with -s%s",
			trace->tracker ? ", or name a function with --step" : "");
	return running ? 0 : -1;
}

void sources_stop(struct source_set *set)
{
	/* Backwards, since a source may use those that started before it. */
	for (size_t i = SOURCE_COUNT; i--;) {
		struct running_source *each = &set->items[i];

		if (each->state) {
			unhook(set->trace, each->source);
			each->source->stop(each->state);
		}
		each->state = NULL;
		free(each->off);
		each->off = NULL;
	}
}

bool sources_need_preparing(const struct source_set *set)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (set->items[i].state && set->items[i].source->prepare)
			return true;
	return false;
}

bool sources_verify(struct source_set *set)
{
	for (struct running_source *each = set->items; each < set->items + SOURCE_COUNT; each++)
		if (each->state && each->source->verify && !each->source->verify(each->state))
			return false;
	return true;
}

bool sources_are_done(struct source_set *set)
{
	for (struct running_source *each = set->items; each < set->items + SOURCE_COUNT; each++)
		if (each->state && each->source->is_done && each->source->is_done(each->state))
			return true;
	return false;
}

json_t *sources_describe(const struct source_set *set)
{
	json_t *list = json_array();

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct running_source *item = &set->items[i];
		const char *name = item->source->name;

		if (!item->state && !item->off)
			continue;
		if (!item->state) {
			json_array_append_new(list,
					      json_pack("{ssss}", "name", name, "off", item->off));
			continue;
		}

		json_t *blind = json_array();

		for (size_t b = 0; b < MAX_BLIND && item->status.blind[b]; b++)
			json_array_append_new(blind, json_string(item->status.blind[b]));
		json_array_append_new(list, json_pack("{ssssso}", "name", name, "method",
						      item->status.method, "blind", blind));
	}
	if (channels_expected(set->trace->channels))
		json_array_append_new(list,
				      json_pack("{sssss[]}", "name", "inject", "method",
						set->trace->settings->inject ? "preload" : "attach",
						"blind"));
	return list;
}
