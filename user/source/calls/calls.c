/* The calls source: steps, launches and ranges, from uprobes on the functions that the user names.
 */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "bpf/calls.h"
#include "bpf/calls.skel.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/calls/prober.h"
#include "source/calls/ranges.h"
#include "source/calls/unmatched.h"
#include "source/ledger.h"
#include "source/source.h"
#include "source/sums.h"

struct calls {
	struct trace *trace;
	struct calls_bpf *bpf;
	struct prober *prober;
	struct sums *launches, *ranges;
	struct hits hits;
	struct frames *frames;
	bool verified; /* until then nothing is counted, or the command is held */
};

struct launch_key {
	struct process_label process;
	uint64_t probe;
};

static const char *probe_name(const struct calls *calls, uint64_t number)
{
	return calls->trace->settings->probes[number].spec.symbol;
}

static void fold_launch(void *key, int times)
{
	(void)times;
	((struct launch_key *)key)->process = (struct process_label){ 0 };
}

static void put_launch(void *context, const void *key_bytes, const void *count, bool folded)
{
	const struct launch_key *key = key_bytes;
	struct calls *calls = context;
	struct row row;

	row_init(&row, KIND_LAUNCH);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	row_set_text(&row, COL_NAME, probe_name(calls, key->probe));
	row_set_integer(&row, COL_CALLS, *(const int64_t *)count);
	trace_put_interval(calls->trace, &row);
}

static const struct sums_type per_function = {
	.key_size = sizeof(struct launch_key),
	.value_size = sizeof(uint64_t),
	.folds = 1,
	.fold = fold_launch,
	.put = put_launch,
};

static void on_entry(void *state, struct process *process, int tid,
		     const struct journal_entry *entry, uint32_t skipped)
{
	struct calls *calls = state;

	(void)skipped;
	if (entry->unit != UNIT_LAUNCHES) {
		hits_add(&calls->hits, process, tid, entry);
		return;
	}

	struct launch_key key = { trace_label(calls->trace, process), entry->small };

	*(uint64_t *)sums_value(calls->launches, &key) += entry->count;
	ledger_count(calls->trace->ledger, process, entry->epoch, STEP_LAUNCHES, entry->count);
}

static void on_hit(void *state, const struct hit *hit)
{
	struct calls *calls = state;

	if (hit->action == ACTION_ENTER)
		ranges_begin(calls->ranges, trace_label(calls->trace, hit->process),
			     probe_name(calls, hit->probe));
	if (hit->action == ACTION_ENTER || hit->action == ACTION_TIMED_STEP)
		frames_enter(calls->frames, hit);
	else
		frames_exit(calls->frames, hit);
}

static void on_call_end(void *state, const struct ended_call *call)
{
	struct calls *calls = state;
	const struct hit *entry = call->entry;

	if (entry->action == ACTION_ENTER) {
		ranges_end(calls->ranges, trace_label(calls->trace, entry->process),
			   probe_name(calls, entry->probe), call);
	} else if (call->end == CALL_RETURNED) {
		ledger_count(calls->trace->ledger, entry->process, entry->epoch, STEP_BUSY_NS,
			     call->duration_ns);
		ledger_count(calls->trace->ledger, entry->process, entry->epoch, STEP_RETURNS, 1);
	}
}

static void close_steps(struct calls *calls, struct process *process,
			const struct step_record *record, bool partial)
{
	const struct step_group *group = &record->group;
	struct step_span span = {
		.epoch = group->epoch,
		.boundary = probe_name(calls, group->probe),
		.first_step = group->first_step,
		.steps = group->steps,
		.start_ns = (int64_t)group->start_ns,
		.end_ns = (int64_t)(group->end_ns > group->start_ns ? group->end_ns
								    : group->start_ns),
		.faults = (int64_t)(group->end_faults - group->start_faults),
		.partial = partial,
		.min_ns = group->min_ns,
		.max_ns = group->max_ns,
		.buckets = group->steps > 1 ? record->histogram : NULL,
	};

	ledger_close(calls->trace->ledger, process, &span);
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	struct calls *calls = state;

	(void)size;
	const struct return_site_record *site = (const struct return_site_record *)record;

	if (record->type == RECORD_STEP)
		close_steps(calls, process, (const struct step_record *)record, false);
	else if (!process->ended && record->type == RECORD_RETURN_SITE)
		prober_add_return_site(calls->prober, process, site->address,
				       (uint16_t)site->probe);
	else if (!process->ended)
		prober_update(calls->prober, process,
			      (int64_t)((const struct code_record *)record)->time_ns);
}

static void process_began(void *state, struct process *process)
{
	prober_update(((struct calls *)state)->prober, process, process->start_ns);
}

static void process_ended(void *state, struct process *process)
{
	struct calls *calls = state;
	int states = bpf_map__fd(calls->bpf->maps.step_states);
	struct step_state last;

	prober_drop(calls->prober, process);
	if (bpf_map_lookup_elem(states, &process->key, &last) != 0)
		return;
	bpf_map_delete_elem(states, &process->key);
	last.open.group.steps = last.entries - last.open.group.first_step;
	last.open.group.end_ns = (uint64_t)process->end_ns;
	last.open.group.end_faults = process->end_faults;
	if (last.open.group.epoch)
		close_steps(calls, process, &last.open, true);
}

static void put_blind(struct trace *trace, const struct prober_news *news)
{
	struct process *process = tracker_find(trace->tracker, news->key);
	int64_t since_ns = news->since_ns > trace->origin_ns ? news->since_ns : trace->origin_ns;
	struct row row;

	if (!process || news->until_ns < since_ns)
		return;
	row_init(&row, KIND_BLIND);
	row_set_process(&row, trace_label(trace, process));
	row_set_text(&row, COL_NAME, news->text);
	row_set_integer(&row, COL_START_NS, since_ns - trace->origin_ns);
	row_set_integer(&row, COL_DURATION_NS, news->until_ns - since_ns);
	trace_put_at(trace, &row, news->until_ns);
}

static void update_stale(struct calls *calls, bool all, int64_t since_ns)
{
	for (struct process *each = tracker_processes(calls->trace->tracker); each;
	     each = each->hh.next) {
		if (each->shared && (all || each->shared->code_stale)) {
			each->shared->code_stale = 0;
			prober_update(calls->prober, each, since_ns);
		}
	}
}

static void pass_on_news(struct calls *calls)
{
	for (struct prober_news *news; (news = prober_take_news(calls->prober));) {
		if (news->type == NEWS_WARNING)
			trace_note(calls->trace, "calls", "%s", news->text);
		else if (news->type == NEWS_REWRITTEN)
			update_stale(calls, true, news->since_ns);
		else if (calls->verified)
			put_blind(calls->trace, news);
		prober_news_free(news);
	}
}

static void sweep(void *state)
{
	struct calls *calls = state;

	update_stale(calls, false, calls->trace->interval_end_ns);
	pass_on_news(calls);
}

static void swept(void *state, int64_t until_ns)
{
	struct calls *calls = state;

	hits_release(&calls->hits, until_ns);
	frames_end_processes(calls->frames, until_ns);
}

static void prepare(void *state)
{
	struct calls *calls = state;

	sweep(calls);
	prober_wait(calls->prober);
	pass_on_news(calls);
}

static bool verify(void *state)
{
	struct calls *calls = state;

	prepare(calls);
	calls->verified = true;
	return unmatched_check(calls->trace, calls->prober, calls->bpf->progs.list_code);
}

static void collect(void *state)
{
	struct calls *calls = state;

	sums_flush(calls->launches, calls);
	sums_flush(calls->ranges, calls->trace);
}

static void finish(void *state)
{
	struct calls *calls = state;

	prepare(calls);
	unmatched_report(calls->trace, prober_plans(calls->prober));
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct calls *)state)->bpf->obj);
}

static void stop(void *state)
{
	struct calls *calls = state;

	prober_free(calls->prober);
	frames_free(calls->frames);
	hits_clear(&calls->hits);
	sums_free(calls->ranges);
	sums_free(calls->launches);
	calls_bpf__destroy(calls->bpf);
	free(calls);
}

static int load(struct calls *calls, enum method method)
{
	const struct trace_settings *settings = calls->trace->settings;
	struct calls_bpf *bpf = calls->bpf = calls_bpf__open();

	if (!bpf)
		return -errno;

	struct uprobe_programs programs = { bpf->progs.on_probe, bpf->progs.on_multi_probe };

	uprobe_programs_fit(programs);
	bpf->rodata->row_spacing_ns = NS_PER_S / settings->max_step_rate;
	bpf_map__set_max_entries(bpf->maps.step_states, settings->limits.processes);

	int error = tracker_load_source(calls->trace->tracker, bpf->skeleton, method);

	if (error)
		return error;
	calls->prober =
		prober_new((struct prober_setup){ settings, programs, bpf->progs.list_code,
						  calls->trace->target->mode == TARGET_ALL });
	return calls->prober ? 0 : -errno;
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct calls *calls = alloc_zeroed(1, sizeof(*calls));

	calls->trace = trace;
	calls->launches = sums_new(&per_function, trace->settings->max_keys);
	calls->ranges = ranges_new(trace);
	calls->hits = (struct hits){ .take = on_hit, .context = calls };
	calls->frames = frames_new(on_call_end, calls);

	int error = load(calls, method);

	if (error) {
		stop(calls);
		errno = -error;
		return NULL;
	}
	for (size_t i = 0; i < trace->settings->probe_count; i++)
		if (trace->settings->probes[i].role == PROBE_LAUNCH)
			ledger_measure(trace->ledger, STEP_LAUNCHES);
	*status = (struct source_status){ "uprobe", { "calls that the compiler inlined" } };
	return calls;
}

static const char *check(const struct trace_settings *settings)
{
	return settings->probe_count ? NULL
				     : "no function was named with --step, --launch or --range";
}

const struct source calls_source = {
	.name = "calls",
	.records = 1 << RECORD_STEP | 1 << RECORD_CODE | 1 << RECORD_RETURN_SITE,
	.units = 1 << UNIT_LAUNCHES | 1 << UNIT_RANGE_CALLS | 1 << UNIT_TIMINGS,
	.check = check,
	.start = start,
	.process_began = process_began,
	.process_ended = process_ended,
	.event = on_record,
	.entry = on_entry,
	.prepare = prepare,
	.verify = verify,
	.sweep = sweep,
	.swept = swept,
	.collect = collect,
	.finish = finish,
	.missed = missed,
	.stop = stop,
};
