/* Holds a trace to --max-overhead. */
#include "source/overhead/governor.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "model/alloc.h"
#include "source/overhead/valve.h"
#include "source/source.h"

/* Of what cannot be thinned, so that the faults of a job's start raise no alarm. */
#define EXCESS_PATIENCE_NS (2 * NS_PER_S)

/* A process, or with key 0 all that share file-wide probes. Each has the whole budget. */
struct payer {
	uint32_t key;
	struct process_label label;
	int64_t end_ns;
	struct valve *valves;
	int64_t within_budget_ns; /* when that was last true of what cannot be thinned */
	UT_hash_handle hh;
};

struct governor {
	struct trace *trace;
	struct thinnable sources[SOURCE_COUNT];
	bool has_cost[SOURCE_COUNT];
	struct payer *payers;
	struct pace **paces; /* of the payer at hand */
	size_t pace_capacity;
	unsigned short random[3];
	int64_t decided_ns, next_look_ns, expected_ns;
	bool is_thinning, told_thinning, told_excess;
};

static struct payer *find_payer(const struct governor *governor, uint32_t key)
{
	struct payer *payer;

	HASH_FIND(hh, governor->payers, &key, sizeof(key), payer);
	return payer;
}

static struct valve *find_valve(const struct payer *payer, int source, uint32_t bundle)
{
	struct valve *valve = payer ? payer->valves : NULL;

	while (valve && (valve->source != source || valve->bundle != bundle))
		valve = valve->next;
	return valve;
}

static struct valve *valve_of(struct governor *governor, const struct probe_hit *hit)
{
	const struct thinnable *source = &governor->sources[hit->source];
	uint32_t key = hit->bundle && source->file_wide ? 0 : hit->process->key;
	struct payer *payer = find_payer(governor, key);
	struct valve *valve = find_valve(payer, hit->source, hit->bundle);

	if (valve)
		return valve;
	if (!payer) {
		payer = alloc_zeroed(1, sizeof(*payer));
		payer->key = key;
		payer->label = (struct process_label){ key, hit->process->pid };
		payer->end_ns = INT64_MAX;
		payer->within_budget_ns = monotonic_ns();
		HASH_ADD(hh, governor->payers, key, sizeof(key), payer);
	}
	valve = alloc_zeroed(1, sizeof(*valve));
	valve->source = hit->source;
	valve->bundle = hit->bundle;
	valve->pace.is_fixed = hit->bundle == BUNDLE_EXACT;
	if (hit->bundle) {
		valve->name = source->name_of(source->context, hit->bundle);
		valve->feeds_steps =
			!source->feeds_steps || source->feeds_steps(source->context, hit->bundle);
		valve->shutter = shutters_hold(source->shutters, key, hit->bundle);
	}
	governor->has_cost[hit->source] = true;
	LL_PREPEND(payer->valves, valve);
	return valve;
}

void governor_catch_up(struct governor *governor, int source, int64_t until_ns)
{
	const struct thinnable *own = &governor->sources[source];
	struct shutter_event event;

	while (shutters_take_event(own->shutters, until_ns, &event)) {
		struct valve *valve =
			find_valve(find_payer(governor, event.key), source, event.bundle);

		/* The final catching up reaches past the end of the trace. */
		if (!valve || event.time_ns > tracker_stopped_ns(governor->trace->tracker))
			continue;
		valve_take_event(valve, &event);
		if (event.type == SHUTTER_CLOSED)
			own->cut(own->context, event.key, event.bundle);
	}
}

bool governor_hit(struct governor *governor, const struct probe_hit *hit, struct lane **lane)
{
	governor_catch_up(governor, hit->source, hit->time_ns);
	return valve_hit(valve_of(governor, hit), hit->process->key, hit->tid, hit->time_ns,
			 hit->cost_ns, lane);
}

void governor_charge(struct governor *governor, const struct probe_hit *hits)
{
	valve_charge(valve_of(governor, hits), hits->tid, hits->cost_ns);
}

void governor_charge_events(struct governor *governor, int source, const struct process *process,
			    int tid, uint64_t events)
{
	if (governor)
		governor_charge(governor,
				&(struct probe_hit){ source, BUNDLE_EXACT, process, tid, 0,
						     (int64_t)events * TRACEPOINT_COST_NS });
}

void governor_expect(struct governor *governor, int64_t cost_ns)
{
	governor->expected_ns += cost_ns;
}

void governor_keep_exact(struct governor *governor, const struct probe_hit *hit)
{
	struct valve *valve = valve_of(governor, hit);

	if (!valve->pace.is_fixed && valve->pace.patience_ns)
		trace_note(governor->trace, sources[hit->source]->name,
			   "%s began a step after --max-overhead had thinned them, so steps until "
			   "now may be missing; name the boundary with --step",
			   valve->name);
	valve->pace.is_fixed = true;
}

void governor_has_phases(struct governor *governor, const struct probe_hit *hit)
{
	valve_of(governor, hit)->has_phases = true;
}

int64_t governor_next_look_ns(const struct governor *governor)
{
	return governor->next_look_ns;
}

/* A sweep visits every thread, which a job that is far within its budget is not worth. */
bool governor_wants_sweep(struct governor *governor, int64_t now_ns)
{
	double budget_ns = governor->trace->settings->max_overhead * PACER_PERIOD_NS;
	bool wants = governor->is_thinning || (double)governor->expected_ns > budget_ns;

	if (now_ns < governor->next_look_ns)
		return false;
	governor->next_look_ns = pacer_next_look_ns(now_ns, governor->random);
	governor->expected_ns = 0;
	for (int source = 0; source < SOURCE_COUNT; source++)
		wants |= governor->sources[source].counts_silently;
	return wants;
}

static void tell_thinning(struct governor *governor, const struct valve *valve)
{
	if (!governor->told_thinning)
		trace_note(governor->trace, sources[valve->source]->name,
			   "the probes on %s cost more than --max-overhead %g allows, so they are "
			   "thinned, and their counts estimated; --max-overhead off counts exactly",
			   valve->name, 100 * governor->trace->settings->max_overhead);
	governor->told_thinning = true;
}

static void tell_excess(struct governor *governor, const struct payer *payer, double load)
{
	const struct valve *dearest = NULL;

	for (const struct valve *valve = payer->valves; valve; valve = valve->next)
		if (valve->pace.is_fixed && (!dearest || valve->pace.load > dearest->pace.load))
			dearest = valve;
	if (governor->told_excess || !dearest)
		return;
	governor->told_excess = true;
	trace_note(
		governor->trace, sources[dearest->source]->name,
		"what is never thinned (steps, collectives, waits, page faults and ioctls) costs "
		"a process about %.1f%%, above --max-overhead %g; -s -%s saves the most",
		100 * load, 100 * governor->trace->settings->max_overhead,
		sources[dearest->source]->name);
}

static void decide_for(struct governor *governor, struct payer *payer, int64_t swept_ns)
{
	const struct process *process = tracker_find(governor->trace->tracker, payer->key);
	double budget = governor->trace->settings->max_overhead;
	size_t count = 0;

	for (struct valve *valve = payer->valves; valve; valve = valve->next) {
		valve_settle(valve, swept_ns - governor->decided_ns);
		governor->paces = alloc_grow(governor->paces, count, &governor->pace_capacity,
					     sizeof(struct pace *));
		governor->paces[count++] = &valve->pace;
	}
	if ((payer->key && (!process || process->ended)) ||
	    tracker_stopped_ns(governor->trace->tracker) != INT64_MAX)
		return;

	double fixed =
		pacer_decide(governor->paces, count, budget, monotonic_ns(), governor->random);

	for (struct valve *valve = payer->valves; valve; valve = valve->next) {
		if (valve->source == SOURCE_heap && process)
			process->shared->heap_is_thinned = valve->pace.is_thinned;
		valve_carry_out_order(valve);
		governor->is_thinning |= valve->pace.is_thinned;
		if (valve->pace.order == ORDER_CLOSE)
			tell_thinning(governor, valve);
	}
	if (fixed <= budget)
		payer->within_budget_ns = swept_ns;
	else if (swept_ns - payer->within_budget_ns > EXCESS_PATIENCE_NS)
		tell_excess(governor, payer, fixed);
}

void governor_decide(struct governor *governor, int64_t swept_ns)
{
	governor->is_thinning = false;
	for (struct payer *payer = governor->payers; payer; payer = payer->hh.next)
		decide_for(governor, payer, swept_ns);
	governor->decided_ns = swept_ns;
}

static void add_estimates(struct step_estimate *estimate, const struct payer *payer, uint32_t key,
			  int64_t since_ns, int64_t until_ns)
{
	for (const struct valve *valve = payer ? payer->valves : NULL; valve; valve = valve->next) {
		struct missed missed = valve_missed(valve, key, since_ns, until_ns);
		uint64_t calls = (uint64_t)llround(missed.amounts[AMOUNT_CALLS]);

		estimate->lacks_phases |= missed.time_ns && valve->has_phases;
		if (!missed.time_ns || !valve->feeds_steps)
			continue;
		estimate->at_least |= missed.at_least;
		estimate->observed_share =
			fmin(estimate->observed_share,
			     fmax(1 - missed.time_ns / (double)(until_ns - since_ns), 0));
		*(valve->source == SOURCE_heap ? &estimate->allocations : &estimate->launches) +=
			calls;
		estimate->allocated_bytes += (uint64_t)llround(missed.amounts[AMOUNT_BYTES]);
	}
}

struct step_estimate governor_estimate(const struct governor *governor, uint32_t key,
				       int64_t since_ns, int64_t until_ns)
{
	struct step_estimate estimate = { .observed_share = 1 };

	if (governor) {
		add_estimates(&estimate, find_payer(governor, key), key, since_ns, until_ns);
		add_estimates(&estimate, find_payer(governor, 0), key, since_ns, until_ns);
	}
	return estimate;
}

static void end_process(struct governor *governor, const struct process *process)
{
	struct payer *payers[] = { find_payer(governor, process->key), find_payer(governor, 0) };

	if (payers[0])
		payers[0]->end_ns = process->end_ns;
	for (size_t i = 0; i < ARRAY_SIZE(payers); i++)
		for (struct valve *each = payers[i] ? payers[i]->valves : NULL; each;
		     each = each->next)
			valve_end_process(each, process);
}

void governor_end_processes(struct governor *governor, int64_t until_ns)
{
	for (const struct process *each = tracker_processes(governor->trace->tracker); each;
	     each = each->hh.next)
		if (each->ended && each->end_ns < until_ns)
			end_process(governor, each);
}

void governor_end_interval(struct governor *governor)
{
	for (struct payer *payer = governor->payers; payer; payer = payer->hh.next)
		for (struct valve *valve = payer->valves; valve; valve = valve->next)
			valve_end_interval(valve);
}

/* Returns whether there was anything to say. */
static bool put_thinned(struct trace *trace, const struct payer *payer, const struct valve *valve)
{
	int64_t since_ns = trace->interval_end_ns - trace->interval_ns;
	int64_t until_ns = MIN(trace->interval_end_ns, payer->end_ns);
	int64_t unobserved_ns = (int64_t)valve_missed(valve, 0, since_ns, until_ns).time_ns;
	struct row row;

	if (unobserved_ns <= 0)
		return false;
	row_init(&row, KIND_THINNED);
	row_set_process(&row, payer->label);
	row_set_text(&row, COL_SOURCE, sources[valve->source]->name);
	row_set_text(&row, COL_NAME, valve->name);
	row_set_integer(&row, COL_UNOBSERVED_NS, unobserved_ns);
	trace_put_interval(trace, &row);
	return true;
}

static void put_source(struct governor *governor, int source)
{
	struct trace *trace = governor->trace;
	int64_t most_ns = 0, thinned = 0;
	struct row row;

	for (struct payer *payer = governor->payers; payer; payer = payer->hh.next) {
		int64_t spent_ns = 0;

		for (struct valve *valve = payer->valves; valve; valve = valve->next) {
			if (valve->source != source)
				continue;
			spent_ns += valve->spent_ns;
			valve->spent_ns = 0;
			thinned += put_thinned(trace, payer, valve);
		}
		most_ns = MAX(most_ns, spent_ns);
	}
	row_init(&row, KIND_OVERHEAD);
	row_set_text(&row, COL_SOURCE, sources[source]->name);
	row_set_integer(&row, COL_OVERHEAD_NS, most_ns);
	row_set_real(&row, COL_OVERHEAD_RATIO,
		     fmin((double)most_ns / (double)MAX(trace->interval_ns, 1), 1));
	row_set_real(&row, COL_BUDGET_RATIO, trace->settings->max_overhead);
	row_set_integer(&row, COL_THINNED, thinned);
	trace_put_interval(trace, &row);
}

/* Those of one source, or of all for SOURCE_COUNT. */
static void drop_valves(struct governor *governor, struct payer *payer, int source)
{
	struct valve *valve, *next;

	LL_FOREACH_SAFE(payer->valves, valve, next) {
		if (source != SOURCE_COUNT && valve->source != source)
			continue;
		LL_DELETE(payer->valves, valve);
		valve_clear(valve);
		free(valve);
	}
	if (payer->valves)
		return;
	HASH_REMOVE(governor->payers, payer);
	free(payer);
}

void governor_collect(struct governor *governor)
{
	const struct tracker *tracker = governor->trace->tracker;
	struct payer *payer, *next;

	for (int source = 0; source < SOURCE_COUNT; source++)
		if (governor->has_cost[source])
			put_source(governor, source);
	HASH_ITER(hh, governor->payers, payer, next) {
		if (payer->key && !tracker_find(tracker, payer->key))
			drop_valves(governor, payer, SOURCE_COUNT);
		else
			for (struct valve *valve = payer->valves; valve; valve = valve->next)
				valve_forget_lanes(valve, tracker);
	}
}

void governor_enrol(struct governor *governor, int source, struct thinnable thinnable)
{
	governor->sources[source] = thinnable;
}

void governor_dismiss(struct governor *governor, int source)
{
	struct payer *payer, *next;

	if (!governor)
		return;
	HASH_ITER(hh, governor->payers, payer, next)
		drop_valves(governor, payer, source);
	if (source < SOURCE_COUNT)
		governor->sources[source] = (struct thinnable){ 0 };
}

struct governor *governor_new(struct trace *trace)
{
	struct governor *governor = alloc_zeroed(1, sizeof(*governor));

	governor->trace = trace;
	governor->decided_ns = monotonic_ns();
	memcpy(governor->random, &governor->decided_ns, sizeof(governor->random));
	return governor;
}

void governor_free(struct governor *governor)
{
	if (!governor)
		return;
	governor_dismiss(governor, SOURCE_COUNT);
	free(governor->paces);
	free(governor);
}
