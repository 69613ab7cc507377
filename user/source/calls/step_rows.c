/* Passes the kernel's groups of steps to the ledger, and follows the window of steps. */
#include "source/calls/step_rows.h"

#include <bpf/bpf.h>

#include "model/clock.h"
#include "source/calls/bindings.h"
#include "source/calls/thread_states.h"
#include "source/ledger.h"

static void name_prefix(struct step_name *name, const struct step_prefix *prefix)
{
	size_t length = strnlen(prefix->prefix, sizeof(name->prefix));

	memcpy(name->prefix, prefix->prefix, length);
	memset(name->mask, 0xff, length);
	name->rank = prefix->rank;
}

void step_rows_name_boundaries(const struct trace *trace, struct step_name names[STEP_NAMES])
{
	size_t count = 0;

	for (size_t i = 0; i < trace->settings->probe_count; i++) {
		const struct spec *spec = &trace->settings->probes[i].spec;

		if (spec->type == SPEC_RANGE)
			names[count++] = (struct step_name){ .hash = text_hash(spec->symbol),
							     .rank = RANK_USER };
	}
	if (trace_has_step_probe(trace))
		return;
	for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
		for (const struct step_prefix *each = (*runtime)->step_prefixes;
		     each && each->prefix && count < STEP_NAMES; each++)
			name_prefix(&names[count++], each);
}

void step_rows_set_limits(const struct trace *trace)
{
	const struct trace_settings *settings = trace->settings;
	volatile struct control *control = tracker_control(trace->tracker);

	control->row_spacing_ns = NS_PER_S / settings->max_step_rate;
	control->windowed = settings->windowed;
	control->window_first = settings->first_step;
	control->window_end = settings->steps ? settings->first_step + settings->steps : UINT64_MAX;
}

static void count_thread_times(struct trace *trace, struct process *process,
			       const struct step_group *group)
{
	const struct thread_times *start = &group->start_times, *end = &group->end_times;
	struct thread_states states = thread_states_of(start, end, group->end_ns - group->start_ns);

	if (!start->tid || start->tid != end->tid)
		return;
	ledger_count(trace->ledger, process, group->epoch, STEP_ON_CPU_NS, states.on_cpu_ns);
	if (!end->has_waiting)
		return;
	ledger_count(trace->ledger, process, group->epoch, STEP_WAITING_FOR_CPU_NS,
		     states.waiting_ns);
	ledger_count(trace->ledger, process, group->epoch, STEP_BLOCKED_NS, states.blocked_ns);
}

static const char *boundary_of(struct step_rows *rows, const struct step_group *group)
{
	const char *range = group->name ? texts_find(rows->texts, group->name) : NULL;
	char text[TEXT_BYTES + 8];

	if (range) {
		snprintf(text, sizeof(text), "range:%s", range);
		range = texts_keep(rows->texts, text);
	}
	return range ? range : bindings_get(rows->trace->bindings, group->probe)->name;
}

static void close_group(struct step_rows *rows, struct process *process,
			const struct step_record *record, bool partial)
{
	const struct step_group *group = &record->group;
	struct step_span span = {
		.epoch = group->epoch,
		.boundary = boundary_of(rows, group),
		.first_step = group->first_step,
		.steps = group->steps,
		.start_ns = (int64_t)group->start_ns,
		.end_ns = (int64_t)(group->end_ns > group->start_ns ? group->end_ns
								    : group->start_ns),
		.faults = (int64_t)(group->end_faults - group->start_faults),
		.tid = !partial && group->start_times.tid == group->end_times.tid
			       ? (int)group->end_times.tid
			       : 0,
		.partial = partial,
		.min_ns = group->min_ns,
		.max_ns = group->max_ns,
		.buckets = group->steps > 1 ? record->histogram : NULL,
	};

	rows->any = true;
	ledger_close(rows->trace->ledger, process, &span);
}

void step_rows_add(struct step_rows *rows, struct process *process,
		   const struct step_record *record)
{
	count_thread_times(rows->trace, process, &record->group);
	close_group(rows, process, record, false);
}

void step_rows_end(struct step_rows *rows, struct process *process)
{
	int states = tracker_steps_fd(rows->trace->tracker);
	struct step_state last;

	rows->window_ended |= process->window == WINDOW_CLOSED;
	if (bpf_map_lookup_elem(states, &process->key, &last) != 0)
		return;
	bpf_map_delete_elem(states, &process->key);
	rows->any = true;
	last.open.group.steps = last.entries - last.open.group.first_step;
	last.open.group.end_ns = (uint64_t)process->end_ns;
	last.open.group.end_faults = process->end_faults;
	if (last.open.group.epoch)
		close_group(rows, process, &last.open, true);
}

bool step_rows_exist(const struct step_rows *rows)
{
	uint32_t key;

	return rows->any ||
	       bpf_map_get_next_key(tracker_steps_fd(rows->trace->tracker), NULL, &key) == 0;
}

bool step_rows_window_is_over(struct step_rows *rows)
{
	if (!rows->trace->settings->steps)
		return false;
	for (struct process *each = tracker_processes(rows->trace->tracker); each;
	     each = each->hh.next) {
		enum window window = each->shared ? each->shared->window : WINDOW_NO_STEPS;

		if (window == WINDOW_BEFORE || window == WINDOW_OPEN)
			return false;
		rows->window_ended |= window == WINDOW_CLOSED;
	}
	return rows->window_ended;
}
