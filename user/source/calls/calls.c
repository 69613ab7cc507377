/* The calls source: steps, launches, ranges and collectives, from uprobes. */
#include <errno.h>
#include <stdlib.h>

#include "bpf/calls.h"
#include "bpf/calls.skel.h"
#include "model/alloc.h"
#include "source/calls/activity.h"
#include "source/calls/bindings.h"
#include "source/calls/silences.h"
#include "source/calls/step_rows.h"
#include "source/calls/thinning.h"
#include "source/calls/unmatched.h"
#include "source/inject/channels.h"
#include "source/ledger.h"
#include "source/probing/prober.h"

#define MAX_HINTS 8
#define MAX_PROBED_SINGLY 256

struct calls {
	struct trace *trace;
	struct calls_bpf *bpf;
	struct prober *prober;
	struct thinning *thinning;
	struct plans *plans;
	struct lookups *lookups;
	struct call_rows *rows;
	struct activities *activities;
	struct silences *silences;
	struct step_rows steps;
	struct hits hits;
	size_t bindings_seen;
	bool verified; /* until then nothing is counted, or the command is held */
	bool with_dear, has_processes;
};

static void on_entry(void *state, const struct news *news)
{
	struct calls *calls = state;
	const struct journal_entry *entry = &news->entry;

	thinning_notice(calls->thinning, news);
	if (entry->unit == UNIT_LAUNCHES)
		call_rows_count_launches(calls->rows, news->process, entry->epoch,
					 bindings_get(calls->trace->bindings, entry->small)->name,
					 entry->count);
	else
		hits_add(&calls->hits, news);
}

static void on_hit(void *state, const struct hit *hit)
{
	struct calls *calls = state;

	silences_take(calls->silences, hit);
	if (calls->thinning)
		thinning_take(calls->thinning, hit);
	else
		activities_take(calls->activities, hit);
}

/* Probes that would slow the job too much are attached only as the window of steps comes near. */
static void allow_dear(struct calls *calls, int64_t since_ns)
{
	if (calls->with_dear || !calls->trace->settings->operators)
		return;
	calls->with_dear = true;
	prober_allow_dear(calls->prober);
	prober_update_stale(calls->prober, calls->trace->tracker, true, since_ns);
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	const struct code_record *code = (const struct code_record *)record;
	const struct return_site_record *site = (const struct return_site_record *)record;
	struct calls *calls = state;

	(void)size;
	if (record->type == RECORD_STEP)
		step_rows_add(&calls->steps, process, (const struct step_record *)record);
	else if (record->type == RECORD_TEXT)
		texts_keep(lookups_texts(calls->lookups),
			   ((const struct text_record *)record)->text);
	else if (record->type == RECORD_BOUNDARY)
		allow_dear(calls, (int64_t)((const struct boundary_record *)record)->time_ns);
	else if (!process->ended && record->type == RECORD_RETURN_SITE)
		prober_add_return_site(calls->prober, process, site->address,
				       (uint16_t)site->probe);
	else if (!process->ended)
		prober_update(calls->prober, process, (int64_t)code->time_ns, code->address);
}

/*
 * For each probe that comes or goes, the kernel holds up every fork on the host while it visits all
 * who map the file, and for each of them the site's other probes. One a process is cubic.
 */
static void share_probes_among_many(struct calls *calls)
{
	struct trace *trace = calls->trace;
	size_t count = tracker_count_admitted(trace->tracker);

	if (count <= MAX_PROBED_SINGLY || trace->target->mode == TARGET_ALL ||
	    thinning_shutters(calls->thinning))
		return;
	prober_go_file_wide(calls->prober);
	trace_note(trace, "calls",
		   "the target has %zu processes, so files are probed for everyone: others who "
		   "run them are not counted, but pay for the probes too; --max-overhead keeps "
		   "the probes to the target",
		   count);
}

static void process_began(void *state, struct process *process)
{
	struct calls *calls = state;

	if (!calls->has_processes)
		share_probes_among_many(calls);
	calls->has_processes = true;
	prober_update(calls->prober, process, process->start_ns, 0);
}

static void process_ended(void *state, struct process *process)
{
	struct calls *calls = state;

	prober_drop(calls->prober, process);
	step_rows_end(&calls->steps, process);
}

static void process_forgotten(void *state, struct process *process)
{
	struct calls *calls = state;

	lookups_set_files(calls->lookups, process->key, NULL);
	silences_forget(calls->silences, process->key);
}

/* Every context switch of the host pays for this hook, so it waits until there can be steps. */
static void time_stepping_threads(struct calls *calls)
{
	struct calls_bpf *bpf = calls->bpf;

	if (!bpf->links.later_switch)
		bpf->links.later_switch = bpf_program__attach(bpf->progs.later_switch);
	tracker_control(calls->trace->tracker)->times_threads = bpf->links.later_switch != NULL;
}

static void notice_bindings(struct calls *calls)
{
	const struct trace_settings *settings = calls->trace->settings;

	for (const struct binding *binding;
	     (binding = bindings_get(calls->trace->bindings, (unsigned int)calls->bindings_seen));
	     calls->bindings_seen++) {
		const struct probe *probe = calls->bindings_seen < settings->probe_count
						    ? &settings->probes[calls->bindings_seen]
						    : NULL;
		const struct runtime_function *function = binding->function;

		if (function ? function->role == CALL_LAUNCH : probe && probe->role == PROBE_LAUNCH)
			ledger_measure(calls->trace->ledger, STEP_LAUNCHES);
		if (function ? function->step_rank || binding->runtime->step_prefixes
			     : !probe || probe->role == PROBE_STEP)
			time_stepping_threads(calls);
	}
}

static void add_site_learnt(struct calls *calls, const struct prober_news *news)
{
	struct news hit = {
		.process = tracker_find(calls->trace->tracker, news->key),
		.entry = {
			.flags = news->type == NEWS_RETURN_SITE ? ACTION_SITE_LEARNT : ACTION_SITE_REFUSED,
			.small = (uint32_t)HIT_SMALL(news->site.probe, news->site.address),
			.second = (uint64_t)news->until_ns,
		},
	};

	if (hit.process && !hit.process->ended)
		hits_add(&calls->hits, &hit);
}

static void pass_on_news(struct calls *calls)
{
	const struct subject_services *services = lookups_services(calls->lookups);

	for (struct prober_news *news; (news = prober_take_news(calls->prober));) {
		if (news->type == NEWS_WARNING) {
			services->note(services->context, news->text);
		} else if (news->type == NEWS_RETURN_SITE || news->type == NEWS_NO_RETURN_SITE) {
			add_site_learnt(calls, news);
		} else if (news->type == NEWS_BLIND && calls->verified) {
			trace_put_blind(calls->trace, news->key, news->text, news->since_ns,
					news->until_ns);
		} else if (news->files && tracker_find(calls->trace->tracker, news->key)) {
			lookups_set_files(calls->lookups, news->key, news->files);
			news->files = NULL;
		}
		prober_news_free(news);
	}
	notice_bindings(calls);
}

static void sweep(void *state)
{
	struct calls *calls = state;

	prober_update_stale(calls->prober, calls->trace->tracker, false,
			    calls->trace->interval_end_ns);
	pass_on_news(calls);
}

static void swept(void *state, int64_t until_ns)
{
	struct calls *calls = state;

	pass_on_news(calls);
	hits_release(&calls->hits, until_ns);
	thinning_catch_up(calls->thinning, until_ns);
	activities_end_processes(calls->activities, until_ns);
	silences_tick(calls->silences, until_ns);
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
	return unmatched_check(calls->trace, calls->plans, prober_inspector(calls->prober),
			       calls->bpf->progs.list_code);
}

static void begin(void *state)
{
	silences_begin(((struct calls *)state)->silences);
}

static bool is_done(void *state)
{
	return step_rows_window_is_over(&((struct calls *)state)->steps);
}

static void collect(void *state)
{
	struct calls *calls = state;

	call_rows_collect(calls->rows);
	activities_put_pending(calls->activities);
	silences_put_pending(calls->silences);
}

static void add_hint(const char **hints, const char *hint)
{
	size_t i = 0;

	while (i < MAX_HINTS && hints[i] && hints[i] != hint)
		i++;
	if (i < MAX_HINTS)
		hints[i] = hint;
}

static void suggest_steps(struct calls *calls)
{
	const char *const *ranges = activities_range_hints(calls->activities);
	const char *hints[MAX_HINTS + 1] = { 0 };
	const struct binding *binding;

	for (size_t i = 0; i < RANGE_HINTS && ranges[i]; i++) {
		char *spec = alloc_printf("range:%s", ranges[i]);

		add_hint(hints, texts_keep(lookups_texts(calls->lookups), spec));
		free(spec);
	}
	for (unsigned int i = 0; (binding = bindings_get(calls->trace->bindings, i)); i++)
		if (binding->runtime && binding->runtime->step_hint)
			add_hint(hints, binding->runtime->step_hint);
	unmatched_steps(calls->trace, prober_inspector(calls->prober), calls->bpf->progs.list_code,
			hints);
}

static void finish(void *state)
{
	struct calls *calls = state;

	prober_finish(calls->prober);
	prepare(calls);
	activities_put_pending(calls->activities);
	silences_finish(calls->silences);
	silences_put_pending(calls->silences);
	unmatched_report(calls->trace, calls->plans);
	if (!step_rows_exist(&calls->steps) &&
	    (!calls->trace->settings->probe_count || trace_has_step_probe(calls->trace)))
		suggest_steps(calls);
	if (texts_overflowed(lookups_texts(calls->lookups)))
		trace_note(calls->trace, "calls",
			   "the job used too many different names, so later ones are absent from "
			   "the rows");
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct calls *)state)->bpf->obj);
}

static void stop(void *state)
{
	struct calls *calls = state;

	prober_free(calls->prober);
	silences_free(calls->silences);
	thinning_free(calls->thinning);
	plans_free(calls->plans);
	activities_free(calls->activities);
	hits_clear(&calls->hits);
	call_rows_free(calls->rows);
	lookups_free(calls->lookups);
	bindings_free(calls->trace->bindings);
	calls->trace->bindings = NULL;
	calls_bpf__destroy(calls->bpf);
	free(calls);
}

static const struct plan *plan_for(void *state, const struct code_file *file, int root_fd)
{
	struct calls *calls = state;
	const struct plan *plan = plans_for(calls->plans, file, root_fd);

	silences_notice_plan(calls->silences, file, plan);
	return plan;
}

static int load(struct calls *calls, enum method method)
{
	struct trace *trace = calls->trace;
	struct calls_bpf *bpf = calls->bpf = calls_bpf__open();

	if (!bpf)
		return -errno;

	struct uprobe_programs programs = { bpf->progs.on_probe, bpf->progs.on_multi_probe,
					    bpf->skeleton };

	uprobe_programs_fit(programs);
	step_rows_name_boundaries(trace, bpf->rodata->step_names);

	int error = tracker_load_source(trace->tracker, bpf->skeleton, method);

	if (error)
		return error;
	step_rows_set_limits(trace);
	trace->bindings = bindings_new(trace->settings, bpf_map__fd(bpf->maps.recipes));
	calls->thinning = thinning_new(trace, programs, calls->activities);
	calls->prober = prober_new((struct prober_setup){
		.plan_for = plan_for,
		.context = calls,
		.stale_bit = 1 << SOURCE_calls,
		.programs = programs,
		.shutters = thinning_shutters(calls->thinning),
		.lister = bpf->progs.list_code,
		.file_wide = trace->target->mode == TARGET_ALL,
		.expects_probes = trace->settings->probe_count,
	});
	if (!calls->prober)
		return -errno;
	calls->plans =
		plans_new(trace, prober_inspector(calls->prober), prober_warn, calls->prober);
	return 0;
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct calls *calls = alloc_zeroed(1, sizeof(*calls));

	calls->trace = trace;
	calls->lookups = lookups_new(trace);
	calls->rows = call_rows_new(trace);
	calls->activities = activities_new(trace, calls->lookups, calls->rows);
	calls->silences = silences_new(trace, calls->lookups);
	calls->steps = (struct step_rows){ .trace = trace, .texts = lookups_texts(calls->lookups) };
	calls->hits = (struct hits){ .take = on_hit, .context = calls };

	int error = load(calls, method);

	if (error) {
		stop(calls);
		errno = -error;
		return NULL;
	}
	if (trace->settings->first_step < WINDOW_NEAR_STEPS)
		allow_dear(calls, 0);
	notice_bindings(calls);
	*status = (struct source_status){ .method = "uprobe" };
	status_add_blind(status, channels_expected(trace->channels)
					 ? "inlined calls, other than NVTX and mstx markers"
					 : "calls that the compiler inlined");
	return calls;
}

static const char *check(const struct trace_settings *settings)
{
	return settings->probe_count || settings->runtimes
		       ? NULL
		       : "--no-runtimes, and no function was named";
}

const struct source calls_source = {
	.name = "calls",
	.records = 1 << RECORD_STEP | 1 << RECORD_BOUNDARY | 1 << RECORD_TEXT | 1 << RECORD_CODE |
		   1 << RECORD_RETURN_SITE,
	.units = 1 << UNIT_LAUNCHES | 1 << UNIT_RANGE_CALLS | 1 << UNIT_RUNTIME_CALLS |
		 1 << UNIT_TIMINGS,
	.check = check,
	.start = start,
	.process_began = process_began,
	.process_ended = process_ended,
	.process_forgotten = process_forgotten,
	.event = on_record,
	.entry = on_entry,
	.is_done = is_done,
	.prepare = prepare,
	.verify = verify,
	.begin = begin,
	.sweep = sweep,
	.swept = swept,
	.collect = collect,
	.finish = finish,
	.missed = missed,
	.stop = stop,
};
