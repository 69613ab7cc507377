/* The memory source: first touches, mapping calls and resident pages. */
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/ledger.h"
#include "source/memory/hooks.h"
#include "source/memory/last_seen.h"
#include "source/memory/resident.h"
#include "source/memory/touches.h"
#include "source/sums.h"

#define SWEEP_PASSES 64
#define NAMES_WAIT_NS (5 * NS_PER_S)

struct memory {
	struct trace *trace;
	struct memory_bpf *bpf;
	struct spaces *spaces;
	struct touches *touches;
	struct last_seen *last_seen;
	struct sums *calls;
};

struct call_key {
	struct process_label process;
	uint64_t op;
};

struct call_value {
	uint64_t calls, errors, bytes;
};

static void fold_call(void *key, int times)
{
	(void)times;
	((struct call_key *)key)->process = (struct process_label){ 0 };
}

static void put_call(void *context, const void *key_bytes, const void *value_bytes, bool folded)
{
	static const char *const names[] = {
		[OP_MMAP] = "mmap", [OP_MUNMAP] = "munmap", [OP_MREMAP] = "mremap",
		[OP_BRK] = "brk",   [OP_SHMAT] = "shmat",   [OP_SHMDT] = "shmdt",
	};
	const struct call_key *key = key_bytes;
	const struct call_value *value = value_bytes;
	struct row row;

	row_init(&row, KIND_MAPPING);
	row_set_process(&row, key->process);
	if (folded)
		row_set_boolean(&row, COL_OTHER, true);
	row_set_text(&row, COL_OP, names[key->op]);
	row_set_integer(&row, COL_CALLS, (int64_t)value->calls);
	row_set_integer(&row, COL_ERRORS, (int64_t)value->errors);
	row_set_integer(&row, COL_BYTES, (int64_t)value->bytes);
	trace_put_interval(context, &row);
}

static const struct sums_type per_operation = {
	.key_size = sizeof(struct call_key),
	.value_size = sizeof(struct call_value),
	.folds = 1,
	.fold = fold_call,
	.put = put_call,
};

static uint64_t bytes_of(struct memory *memory, struct process *process,
			 const struct mapping_record *call)
{
	if (call->flags & MAPPING_FAILED)
		return 0;
	if (call->op == OP_SHMDT) {
		uint64_t unused;
		struct region *segment = regions_find(spaces_regions(memory->spaces, process),
						      call->old_start, call->entry_clock, &unused);

		return segment ? segment->end - call->old_start : 0;
	}
	if (call->op != OP_MUNMAP && call->op != OP_BRK)
		return call->end - call->start;
	return call->old_end > call->old_start ? call->old_end - call->old_start
					       : call->old_start - call->old_end;
}

static void on_mapping(struct memory *memory, struct process *process,
		       const struct mapping_record *call)
{
	if (call->flags & MAPPING_COUNTED) {
		struct call_key key = { trace_label(memory->trace, process), call->op };
		struct call_value *value = sums_value(memory->calls, &key);

		value->calls++;
		value->errors += !!(call->flags & MAPPING_FAILED);
		value->bytes += bytes_of(memory, process, call);
		ledger_count(memory->trace->ledger, process, call->epoch, STEP_MAPPINGS, 1);
	}
	spaces_apply(memory->spaces, process, call);
	touches_settle(memory->touches, process, (int)call->record.tid);
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	struct memory *memory = state;

	(void)size;
	if (record->type == RECORD_MAPPING)
		on_mapping(memory, process, (const struct mapping_record *)record);
	else
		spaces_apply_block(memory->spaces, process,
				   (const struct allocation_record *)record);
}

static void on_run(void *state, const struct news *news)
{
	touches_add(((struct memory *)state)->touches, news->process, news->tid, &news->entry,
		    news->skipped);
}

static void process_began(void *state, struct process *process)
{
	spaces_add(((struct memory *)state)->spaces, process);
}

static void process_forgotten(void *state, struct process *process)
{
	struct memory *memory = state;

	touches_settle(memory->touches, process, 0);
	spaces_remove(memory->spaces, process);
}

static void begin(void *state)
{
	struct memory *memory = state;

	spaces_await_names(memory->spaces, NAMES_WAIT_NS);
	resident_scan(memory->trace, memory->spaces, "attach");
}

static void sweep(void *state)
{
	struct memory *memory = state;
	struct memory_bpf *bpf = memory->bpf;

	for (int pass = 0; pass < SWEEP_PASSES && bpf_program__autoload(bpf->progs.tp_sweep);
	     pass++) {
		tracker_drain(memory->trace->tracker);
		bpf->bss->candidates_left = 0;
		program_iterate(bpf->progs.tp_sweep, 0, NULL);
		if (!bpf->bss->candidates_left)
			break;
	}
	spaces_sweep(memory->spaces);
	spaces_await_names(memory->spaces, 0);
	spaces_await_sites(memory->spaces, 0);
	touches_sweep(memory->touches);
	last_seen_sample(memory->last_seen);
}

static void collect(void *state)
{
	struct memory *memory = state;

	touches_collect(memory->touches);
	last_seen_collect(memory->last_seen);
	sums_flush(memory->calls, memory->trace);
}

static void finish(void *state)
{
	struct memory *memory = state;

	spaces_await_names(memory->spaces, NAMES_WAIT_NS);
	last_seen_finish(memory->last_seen);
	resident_scan(memory->trace, memory->spaces, "end");
	for (struct process *each = tracker_processes(memory->trace->tracker); each;
	     each = each->hh.next)
		touches_settle(memory->touches, each, 0);
	touches_finish(memory->touches);
	spaces_await_sites(memory->spaces, NAMES_WAIT_NS);
}

static uint64_t missed(void *state)
{
	return memory_hooks_missed(((struct memory *)state)->bpf);
}

static void stop(void *state)
{
	struct memory *memory = state;

	sums_free(memory->calls);
	touches_free(memory->touches);
	last_seen_free(memory->last_seen);
	spaces_free(memory->spaces);
	memory->trace->spaces = NULL;
	memory_bpf__destroy(memory->bpf);
	free(memory);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct memory_bpf *bpf = memory_hooks_attach(trace, method, status);

	if (!bpf)
		return NULL;

	struct memory *memory = alloc_zeroed(1, sizeof(*memory));

	memory->trace = trace;
	memory->bpf = bpf;
	memory->spaces =
		spaces_new(trace, (struct listers){ bpf->progs.list_mappings, bpf->progs.list_code,
						    bpf->progs.report_stacks });
	trace->spaces = memory->spaces;
	memory->touches = touches_new(trace, memory->spaces, bpf->rodata->cpu_words);
	memory->last_seen = last_seen_new(trace, memory->spaces);
	memory->calls = sums_new(&per_operation, trace->settings->max_keys);
	ledger_measure(trace->ledger, STEP_FIRST_TOUCH_BYTES);
	ledger_measure(trace->ledger, STEP_REMOTE_BYTES);
	ledger_measure(trace->ledger, STEP_MAPPINGS);
	return memory;
}

const struct source memory_source = {
	.name = "memory",
	.takes_stacks = true,
	.records = 1 << RECORD_MAPPING | 1 << RECORD_ALLOCATION,
	.units = 1 << UNIT_FIRST_TOUCH | 1 << UNIT_MAPPED_EXISTING,
	.start = start,
	.process_began = process_began,
	.process_forgotten = process_forgotten,
	.event = on_record,
	.entry = on_run,
	.begin = begin,
	.sweep = sweep,
	.collect = collect,
	.finish = finish,
	.missed = missed,
	.stop = stop,
};
