/* The stacks source: unwinds the stacks that other sources take, and writes their site rows. */
#include "source/stacks/stacks.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "bpf/stack.h"
#include "bpf/stacks.skel.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "source/source.h"
#include "source/stacks/resolver.h"
#include "source/stacks/site_rows.h"

/* How long the loop may wait for the unwinder between two sweeps, and how often it looks up. */
#define PATIENCE_NS (2 * NS_PER_S)
#define GLANCE_NS (5 * NS_PER_MS)
#define SITES_A_GLANCE 256
#define MAX_UNNAMED_SITES 16384
#define MAX_UNWRITTEN_BYTES (32 << 20)
#define SURVEY_NS (5 * NS_PER_S)
#define QUIET_NAMING_NS (3 * NS_PER_S)
#define LAST_NAMING_NS (60 * NS_PER_S)

struct stacks {
	struct trace *trace;
	struct stacks_bpf *bpf;
	volatile struct stack_control *control;
	struct naming *naming;
	struct resolver *resolver;
	int64_t patience_ns;
	size_t sites_written;
	bool was_late;
};

/* Whether less than one of so many parts of the main ring is in use, or nothing more is coming. */
static bool ring_has_room(struct stacks *stacks, uint32_t parts)
{
	const struct trace *trace = stacks->trace;

	return !tracker_control(trace->tracker)->recording ||
	       (!program_run(stacks->bpf->progs.measure_ring) &&
		stacks->bpf->bss->ring_bytes_used < trace->settings->limits.ring_bytes / parts);
}

/* Counts come first: while the main ring is filling, nothing waits for a stack. */
static bool may_wait(struct stacks *stacks)
{
	return stacks->patience_ns > 0 && ring_has_room(stacks, 2);
}

static uint32_t site_of_copy(struct stacks *stacks, uint32_t copy)
{
	uint32_t site = resolver_site(stacks->resolver, copy, 0);

	if (site || STACK_COPY_AGE(stacks->control->copies, copy) >= RESOLVER_COPIES)
		return site;
	while (!site && may_wait(stacks)) {
		int64_t began_ns = monotonic_ns();

		site = resolver_site(stacks->resolver, copy, began_ns + GLANCE_NS);
		stacks->patience_ns -= monotonic_ns() - began_ns;
	}
	stacks->was_late |= !site;
	return site;
}

struct site_label stacks_site(struct trace *trace, uint32_t ticket)
{
	uint32_t site = trace->stacks ? STACK_NUMBER(ticket) : 0;

	if (site && !(ticket & STACK_IS_SITE))
		site = site_of_copy(trace->stacks, site);
	return (struct site_label){ site, site && ticket & STACK_ESTIMATED };
}

bool stacks_is_pending(const struct trace *trace, uint32_t ticket)
{
	const struct stacks *stacks = trace->stacks;
	uint32_t copy = STACK_NUMBER(ticket);

	return stacks && copy && !(ticket & STACK_IS_SITE) &&
	       STACK_COPY_AGE(stacks->control->copies, copy) < RESOLVER_COPIES &&
	       !resolver_site(stacks->resolver, copy, 0);
}

void row_set_site(struct row *row, struct site_label site)
{
	if (!site.number)
		return;
	row_set_integer(row, COL_SITE, site.number);
	if (site.estimated)
		row_set_boolean(row, COL_SITE_ESTIMATED, true);
}

/* A system's processes are many and mostly idle, so there each waits for its first stack. */
static void survey(void *state, struct process *process)
{
	struct stacks *stacks = state;

	if (!process->shared || stacks->trace->target->mode == TARGET_ALL)
		return;

	struct code_owner owner = { process->key, tracker_slot(stacks->trace->tracker, process),
				    process->pid,
				    process->origin == ORIGIN_FORK ? process->parent_key : 0 };

	resolver_survey(stacks->resolver, owner, process->shared->code_clock);
}

static void process_forgotten(void *state, struct process *process)
{
	resolver_forget(((struct stacks *)state)->resolver, process->key);
}

static void prepare(void *state)
{
	struct stacks *stacks = state;

	for (struct process *each = tracker_processes(stacks->trace->tracker); each;
	     each = each->hh.next)
		survey(stacks, each);
	resolver_wait(stacks->resolver, monotonic_ns() + SURVEY_NS);
}

static bool verify(void *state)
{
	prepare(state);
	return true;
}

/* Counts come first: nothing reads the ring while rows are written. */
static bool put_named(void *state, const struct named_site *site)
{
	struct stacks *stacks = state;

	if (site->warning)
		trace_remark(stacks->trace, "stacks", "%s", site->warning);
	else
		site_row_put(stacks->trace, site);
	return ++stacks->sites_written % SITES_A_GLANCE || ring_has_room(stacks, 8);
}

static void collect(void *state)
{
	naming_hand_over(((struct stacks *)state)->naming, put_named, state);
}

static void sweep(void *state)
{
	struct stacks *stacks = state;

	stacks->patience_ns = PATIENCE_NS;
	if (tracker_stopped_ns(stacks->trace->tracker) != INT64_MAX)
		naming_expect_end(stacks->naming);
	/* An interval may be far longer than the sites can wait. */
	if (naming_is_half_full(stacks->naming))
		collect(stacks);
}

/* Returns whether all were named in that time. */
static bool write_while_naming(struct stacks *stacks, int64_t limit_ns)
{
	int64_t end_ns = monotonic_ns() + limit_ns;
	bool done;

	do {
		done = naming_wait(stacks->naming, monotonic_ns() + GLANCE_NS);
		collect(stacks);
	} while (!done && monotonic_ns() < end_ns);
	return done;
}

static void conclude(void *state)
{
	struct stacks *stacks = state;

	resolver_stop(stacks->resolver);
	stacks->patience_ns = 0;
	if (!write_while_naming(stacks, QUIET_NAMING_NS)) {
		message("reading source lines, for a minute at most");
		if (!write_while_naming(stacks, LAST_NAMING_NS))
			naming_give_up(stacks->naming);
		write_while_naming(stacks, LAST_NAMING_NS);
	}
	if (naming_skipped(stacks->naming))
		trace_remark(stacks->trace, "stacks",
			     "%" PRIu64 " sites have only offsets, since they came faster than "
			     "they could be named; lower --max-stacks",
			     naming_skipped(stacks->naming));
	if (stacks->was_late)
		trace_remark(stacks->trace, "stacks",
			     "some rows have no site, since their stacks were unwound too late; "
			     "lower --max-stacks, or leave stepscope a free CPU");
}

static void stop(void *state)
{
	struct stacks *stacks = state;

	if (stacks->control)
		stacks->control->spacing_ns = 0;
	stacks->trace->stacks = NULL;
	if (stacks->naming)
		naming_expect_end(stacks->naming);
	resolver_stop(stacks->resolver);
	naming_free(stacks->naming);
	resolver_free(stacks->resolver);
	tracker_unmap_array(stacks->trace->tracker, "ss_stack_state", stacks->control);
	stacks_bpf__destroy(stacks->bpf);
	free(stacks);
}

static int open_parts(struct stacks *stacks, enum method method)
{
	struct tracker *tracker = stacks->trace->tracker;

	stacks->bpf = stacks_bpf__open();
	if (!stacks->bpf)
		return -errno;

	int error = tracker_load_source(tracker, stacks->bpf->skeleton, method);

	if (error)
		return error;
	stacks->control = tracker_map_array(tracker, "ss_stack_state");
	if (stacks->control)
		stacks->naming = naming_new(
			(struct naming_limits){ MAX_UNNAMED_SITES, MAX_UNWRITTEN_BYTES });
	if (stacks->naming)
		stacks->resolver = resolver_new(tracker, stacks->bpf->progs.list_code,
						stacks->bpf->bss->code_changes, stacks->naming);
	return stacks->resolver ? 0 : -errno;
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct stacks *stacks = alloc_zeroed(1, sizeof(*stacks));

	stacks->trace = trace;
	stacks->patience_ns = PATIENCE_NS;

	int error = open_parts(stacks, method);

	if (!stacks->resolver) {
		stop(stacks);
		errno = -error;
		return NULL;
	}
	stacks->control->repeat_bytes = trace->settings->limits.stack_ring_bytes / 8 * 7;
	stacks->control->spacing_ns = (uint64_t)NS_PER_S / trace->settings->max_stacks;
	tracker_allow_stacks(trace->tracker);
	status->method = "dwarf";
	return trace->stacks = stacks;
}

const struct source stacks_source = {
	.name = "stacks",
	.start = start,
	.process_began = survey,
	.process_forgotten = process_forgotten,
	.prepare = prepare,
	.verify = verify,
	.sweep = sweep,
	.collect = collect,
	.conclude = conclude,
	.stop = stop,
};
