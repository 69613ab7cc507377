/* The heap source: the calls of malloc and its kin, from uprobes or from libstepscope.so. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "bpf/heap.skel.h"
#include "inject/heap/shared.h"
#include "model/alloc.h"
#include "model/code_rank.h"
#include "model/message.h"
#include "source/heap/allocators.h"
#include "source/heap/heaps.h"
#include "source/heap/samplers.h"
#include "source/inject/channels.h"
#include "source/ledger.h"
#include "source/overhead/governor.h"
#include "source/source.h"

/* For --max-overhead, all probes are one bundle: a block needs both its malloc and its free. */
#define BUNDLE_MALLOC (BUNDLE_EXACT + 1)
/* The program's work beyond the traps. */
#define RECORDING_NS 200
#define STACK_NS 300

/* A block's address is known only at malloc's return, which the library's samples do not need. */
#ifdef __x86_64__
#define CAN_PROBE_MALLOC true
#else
#define CAN_PROBE_MALLOC false
#endif

struct heap_source {
	struct trace *trace;
	struct heap_bpf *bpf;
	struct prober *prober;
	struct allocators *allocators;
	struct heaps *heaps;
	struct samplers *samplers;
	struct shutters *shutters; /* NULL without --max-overhead */
	struct detacher *detacher;
	struct probe_cost cost;
	bool may_probe;	    /* malloc itself, since the user has named this source */
	bool probes_malloc; /* the prober thread's: in the process that it has at hand */
	bool has_told_cost, has_told_lack;
	bool verified; /* until then nothing is counted, or the command is held */
};

static int64_t cost_of(const struct heap_source *heap, const struct heap_record *event)
{
	bool is_free = event->op == HEAP_FREED && !event->previous;
	bool is_stepped = is_free ? shutters_is_stepped(heap->shutters, FORM_FREE, ACTION_CALL)
				  : shutters_is_stepped(heap->shutters, FORM_MALLOC, ACTION_ENTER);

	if (event->op == HEAP_RESIZING)
		return RECORDING_NS;
	return probe_cost_of(heap->cost, is_stepped) + RECORDING_NS +
	       (is_free ? 0 : probe_cost_of(heap->cost, true) + STACK_NS);
}

static void tell_cost(struct heap_source *heap)
{
	double emulated = (double)heap->cost.emulated_ns / 1e3;
	double stepped = (double)heap->cost.stepped_ns / 1e3;

	if (heap->has_told_cost)
		return;
	heap->has_told_cost = true;
	if (!heap->cost.stepped_ns) {
		trace_note(heap->trace, "heap",
			   "the heap source slows each malloc and free; its cost could not be "
			   "measured");
		return;
	}
	message("the heap source adds about %.1f us to each malloc and %.1f us to each free, "
		"as measured now; jemalloc and tcmalloc may pay %.1f us more for either",
		emulated + stepped, emulated, stepped > emulated ? stepped - emulated : 0);
	trace_remark(heap->trace, "heap", "times include its probes, about %.1f us a malloc",
		     emulated + stepped);
}

static int64_t sample_cost_ns(const struct heap_source *heap, enum heap_op op)
{
	return probe_cost_of(heap->cost, false) + RECORDING_NS +
	       (op == HEAP_SAMPLED ? STACK_NS : 0);
}

static void take_from_library(struct heap_source *heap, struct process *process,
			      const struct heap_record *event)
{
	if (!process->heap_is_sampled && samplers_lack(heap->samplers, process->key))
		return;
	process->heap_is_sampled = true;
	if (heap->trace->governor)
		governor_charge(heap->trace->governor,
				&(struct probe_hit){ SOURCE_heap, BUNDLE_EXACT, process,
						     (int)event->record.tid, 0,
						     sample_cost_ns(heap, event->op) });
	heaps_take(heap->heaps, process, event, NULL);
}

static void take(struct heap_source *heap, struct process *process, const struct heap_record *event)
{
	struct governor *governor = heap->trace->governor;
	struct lane *lane = NULL;

	if (event->op >= HEAP_SAMPLED) {
		take_from_library(heap, process, event);
		return;
	}
	/* An allocator in the program may have got its probes before the library was loaded. */
	if (process->heap_is_sampled)
		return;
	tell_cost(heap);
	if (governor) {
		struct probe_hit hit = { SOURCE_heap,
					 BUNDLE_MALLOC,
					 process,
					 (int)event->record.tid,
					 (int64_t)event->time_ns,
					 cost_of(heap, event) };

		governor_expect(governor, hit.cost_ns);
		if (!governor_hit(governor, &hit, &lane))
			return;
	}
	heaps_take(heap->heaps, process, event, lane);
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	const struct code_record *code = (const struct code_record *)record;
	struct heap_source *heap = state;

	(void)size;
	if (record->type == RECORD_HEAP)
		take(heap, process, (const struct heap_record *)record);
	else if (!process->ended)
		prober_update(heap->prober, process, (int64_t)code->time_ns, code->address);
}

static void process_began(void *state, struct process *process)
{
	struct heap_source *heap = state;

	prober_update(heap->prober, process, process->start_ns, 0);
	samplers_begin(heap->samplers, process);
	if (heap->may_probe && heap->trace->target->mode != TARGET_ALL)
		heaps_begin(heap->heaps, process);
}

static void process_forgotten(void *state, struct process *process)
{
	samplers_forget(((struct heap_source *)state)->samplers, process);
}

static void lacks_library(void *state, struct process *process, bool is_bypassed)
{
	struct heap_source *heap = state;

	if (heap->may_probe && !process->ended)
		prober_update(heap->prober, process, MAX(process->start_ns, heap->trace->origin_ns),
			      0);
	if (heap->may_probe || heap->has_told_lack)
		return;
	heap->has_told_lack = true;
	trace_note(heap->trace, "heap",
		   "%s (PID %d) %s, so it has no heap rows, nor has any like it%s", process->comm,
		   process->pid,
		   is_bypassed ? "allocates past libstepscope.so" : "runs without libstepscope.so",
		   CAN_PROBE_MALLOC ? "; -s +heap probes their malloc, which is slow" : "");
}

static void process_ended(void *state, struct process *process)
{
	prober_drop(((struct heap_source *)state)->prober, process);
}

static void pass_on_news(struct heap_source *heap)
{
	for (struct prober_news *news; (news = prober_take_news(heap->prober));) {
		if (news->type == NEWS_WARNING)
			trace_note(heap->trace, "heap", "%s", news->text);
		else if (news->type == NEWS_BLIND && heap->verified)
			trace_put_blind(heap->trace, news->key, news->text, news->since_ns,
					news->until_ns);
		prober_news_free(news);
	}
}

static void sweep(void *state)
{
	struct heap_source *heap = state;

	samplers_read(heap->samplers);
	prober_update_stale(heap->prober, heap->trace->tracker, false,
			    heap->trace->interval_end_ns);
	pass_on_news(heap);
}

static void swept(void *state, int64_t until_ns)
{
	struct heap_source *heap = state;

	if (heap->shutters)
		governor_catch_up(heap->trace->governor, SOURCE_heap, until_ns);
	heaps_end_processes(heap->heaps, until_ns);
}

static void prepare(void *state)
{
	struct heap_source *heap = state;

	sweep(heap);
	prober_wait(heap->prober);
	pass_on_news(heap);
}

static bool verify(void *state)
{
	prepare(state);
	((struct heap_source *)state)->verified = true;
	return true;
}

/* Where the library is expected, the cost is told once a probe on malloc has been hit. */
static void begin(void *state)
{
	struct heap_source *heap = state;

	if (!channels_expected(heap->trace->channels))
		tell_cost(heap);
}

static void collect(void *state)
{
	struct heap_source *heap = state;

	samplers_end_interval(heap->samplers);
	heaps_collect(heap->heaps);
}

static void finish(void *state)
{
	struct heap_source *heap = state;

	prober_finish(heap->prober);
	prepare(heap);
	heaps_note_survivors(heap->heaps);
	samplers_finish(heap->samplers);
	if (heap->may_probe && !allocators_were_found(heap->allocators))
		trace_note(heap->trace, "heap",
			   "no malloc was found in the job's code, so there are no heap rows; a "
			   "statically linked program needs its symbols or a debug file");
}

static uint64_t missed(void *state)
{
	return programs_missed(((struct heap_source *)state)->bpf->obj);
}

static void stop(void *state)
{
	struct heap_source *heap = state;

	prober_free(heap->prober);
	governor_dismiss(heap->trace->governor, SOURCE_heap);
	shutters_free(heap->shutters);
	detacher_free(heap->detacher);
	allocators_free(heap->allocators);
	samplers_free(heap->samplers);
	heaps_free(heap->heaps);
	heap_bpf__destroy(heap->bpf);
	free(heap);
}

/* The loader maps the library before libc, and before any allocator that it hands on to. */
static void survey(void *state, uint32_t key, const struct code_files *files)
{
	struct heap_source *heap = state;
	bool has_library = false;

	for (size_t i = 0; i < files->count; i++)
		has_library |= code_is_stepscope(files->items[i].path);
	heap->probes_malloc =
		heap->may_probe && (!has_library || samplers_lack(heap->samplers, key));
}

static const struct plan *plan_for(void *state, const struct code_file *file, int root_fd)
{
	static const struct plan nothing;
	struct heap_source *heap = state;

	if (heap->probes_malloc == code_is_stepscope(file->path))
		return &nothing;
	return allocators_plan(heap->allocators, file, root_fd);
}

static uint32_t bundle_of(void *state, union cookie cookie)
{
	(void)state;
	return cookie.probe == FORM_SAMPLED || cookie.probe == FORM_RELEASED ? BUNDLE_EXACT
									     : BUNDLE_MALLOC;
}

static union cookie reopened(union cookie cookie, uint32_t opening, bool is_window)
{
	(void)is_window;
	cookie.probe |= (__u16)(opening << FORM_BITS);
	return cookie;
}

static const char *name_of(void *state, uint32_t bundle)
{
	(void)state;
	return bundle == BUNDLE_EXACT ? "heap samples" : "malloc";
}

static void cut(void *state, uint32_t key, uint32_t bundle)
{
	(void)bundle;
	heaps_cut(((struct heap_source *)state)->heaps, key);
}

static void allow_thinning(struct heap_source *heap, struct uprobe_programs programs)
{
	heap->shutters =
		shutters_new((struct shutters_setup){ programs, false, heap, bundle_of, reopened });
	governor_enrol(heap->trace->governor, SOURCE_heap,
		       (struct thinnable){ .shutters = heap->shutters,
					   .context = heap,
					   .name_of = name_of,
					   .cut = cut });
}

static int load(struct heap_source *heap, enum method method)
{
	struct trace *trace = heap->trace;
	struct heap_bpf *bpf = heap->bpf = heap_bpf__open();

	if (!bpf)
		return -errno;

	struct uprobe_programs programs = { bpf->progs.on_probe, bpf->progs.on_multi_probe,
					    bpf->skeleton };

	uprobe_programs_fit(programs);
	/* Every source hears of the new code that the calls source's hooks see. */
	if (trace->bindings) {
		bpf_program__set_autoload(bpf->progs.fentry_mmap, false);
		bpf_program__set_autoload(bpf->progs.tp_mmap_exit, false);
		bpf_program__set_autoload(bpf->progs.on_thread_exit, false);
	}

	int error = tracker_load_source(trace->tracker, bpf->skeleton, method);

	if (error)
		return error;
	if (trace->governor)
		allow_thinning(heap, programs);
	heap->prober = prober_new((struct prober_setup){
		.plan_for = plan_for,
		.survey = survey,
		.context = heap,
		.stale_bit = 1 << SOURCE_heap,
		.programs = programs,
		.shutters = heap->shutters,
		.lister = bpf->progs.list_code,
		.expects_probes = true,
	});
	if (!heap->prober)
		return -errno;
	heap->allocators = allocators_new(heap->prober);
	heap->detacher = detacher_new();
	if (heap->may_probe || trace->governor)
		heap->cost = probe_cost_measure(programs, heap->detacher);
	return 0;
}

/* Under --max-overhead, a thread's samples and their releases get half of it. */
static uint64_t samples_per_second(const struct heap_source *heap)
{
	const struct trace_settings *settings = heap->trace->settings;
	double pair_ns =
		(double)(sample_cost_ns(heap, HEAP_SAMPLED) + sample_cost_ns(heap, HEAP_RELEASED));

	if (!settings->max_overhead)
		return settings->heap_period ? HEAP_FIXED_PERIODS : HEAP_DEFAULT_SAMPLES_PER_SECOND;
	return MIN(HEAP_DEFAULT_SAMPLES_PER_SECOND,
		   (uint64_t)(settings->max_overhead / 2 * 1e9 / pair_ns) + 1);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	if (!CAN_PROBE_MALLOC && !channels_expected(trace->channels)) {
		trace->refusal = alloc_string("on arm64 it needs libstepscope.so; use --inject");
		errno = ENOTSUP;
		return NULL;
	}

	struct heap_source *heap = alloc_zeroed(1, sizeof(*heap));

	heap->trace = trace;
	heap->heaps = heaps_new(trace);
	heap->may_probe = CAN_PROBE_MALLOC && (trace->settings->named_sources >> SOURCE_heap & 1 ||
					       !channels_expected(trace->channels));

	int error = load(heap, method);

	if (error) {
		stop(heap);
		errno = -error;
		return NULL;
	}
	heap->samplers = samplers_new((struct samplers_setup){
		trace, heap->heaps, samples_per_second(heap), heap, lacks_library });
	if (heap->may_probe) {
		ledger_measure(trace->ledger, STEP_ALLOCATIONS);
		ledger_measure(trace->ledger, STEP_ALLOCATED_BYTES);
	}
	*status = (struct source_status){
		channels_expected(trace->channels) ? "library" : "uprobe",
		{ "blocks from before the attach or a fork",
		  "allocations within a job's own pools" },
	};
	if (channels_expected(trace->channels))
		status_add_blind(status, "mallocx and tc_malloc, where the library counts");
	return heap;
}

const struct source heap_source = {
	.name = "heap",
	.takes_stacks = true,
	.on_request = true,
	.records = 1 << RECORD_HEAP | 1 << RECORD_CODE,
	.start = start,
	.process_began = process_began,
	.process_ended = process_ended,
	.process_forgotten = process_forgotten,
	.event = on_record,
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
