/* The python source: the calls of a Python function as steps, from hardware watchpoints. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "source/python/finder.h"
#include "source/python/outcome.h"
#include "source/source.h"

struct python {
	struct search_common common;
	struct finder *finder;
	bool verified; /* until then nothing is counted, or the command is held */
};

static void process_began(void *state, struct process *process)
{
	finder_post(((struct python *)state)->finder, FINDER_BEGAN, process);
}

static void process_ended(void *state, struct process *process)
{
	finder_post(((struct python *)state)->finder, FINDER_ENDED, process);
}

static void on_record(void *state, struct process *process, const struct record *record,
		      size_t size)
{
	struct python *python = state;

	(void)size;
	if (record->type == RECORD_STEP)
		python->common.has_steps = true;
	else
		finder_post(python->finder,
			    record->type == RECORD_CODE ? FINDER_MAPPED : FINDER_FREED, process);
}

static void pass_on_news(void *state)
{
	struct python *python = state;
	struct trace *trace = python->common.trace;

	for (struct search_news news; finder_take_news(python->finder, &news); free(news.text)) {
		if (!news.key)
			trace_note(trace, "python", "%s", news.text);
		else if (python->verified)
			trace_put_blind(trace, news.key, news.text, news.since_ns, news.until_ns);
	}
}

static bool verify(void *state)
{
	struct python *python = state;

	finder_wait(python->finder);
	pass_on_news(python);
	python->verified = true;
	return true;
}

static void finish(void *state)
{
	struct python *python = state;
	struct search_common *common = &python->common;
	uint32_t key;

	finder_stop(python->finder);
	pass_on_news(python);
	for (size_t i = 0; i < common->wishes.count; i++)
		outcome_report(common, &common->wishes.items[i]);
	pass_on_news(python);
	if (common->has_steps ||
	    bpf_map_get_next_key(tracker_steps_fd(common->trace->tracker), NULL, &key) == 0)
		return;

	char *list = candidates_list(&common->candidates);

	if (list)
		trace_remark(
			common->trace, "python",
			"these Python functions were running, and --step takes any of them: %s",
			list);
	else if (common->unreadable && !common->wishes.count)
		trace_remark(common->trace, "python", "%s", common->unreadable);
	free(list);
}

static void stop(void *state)
{
	struct python *python = state;
	struct search_common *common = &python->common;

	finder_free(python->finder);
	watchpoints_unload(common->bpf);
	interpreter_files_free(common->files);
	pages_free(common->pages);
	for (size_t i = 0; i < common->wishes.count; i++)
		near_names_clear(&common->wishes.items[i].near);
	for (size_t i = 0; i < common->name_count; i++)
		free(common->names[i]);
	free(common->wishes.items);
	free(common->names);
	free(common->unreadable);
	free(python);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	const struct trace_settings *settings = trace->settings;
	struct python *python = alloc_zeroed(1, sizeof(*python));
	struct search_common *common = &python->common;
	struct wishes *wishes = &common->wishes;

	(void)method;
	common->trace = trace;
	common->files = interpreter_files_new();
	common->pages = pages_new();
	wishes->vllm = !trace_has_step_probe(trace);
	for (unsigned int i = 0; i < settings->probe_count; i++)
		if (settings->probes[i].spec.type == SPEC_PYTHON)
			*ARRAY_PUSH(wishes->items, wishes->count, wishes->capacity) =
				(struct wanted){ .spec = &settings->probes[i].spec, .probe = i };

	/* The calls source writes the steps. */
	errno = ENOTSUP;
	if (trace->bindings && (!wishes->count || (common->bpf = watchpoints_load(trace))))
		python->finder = finder_new(common);
	if (!python->finder) {
		int error = errno;

		stop(python);
		errno = error;
		return NULL;
	}
	*status = (struct source_status){ .method = "watchpoint" };
	return python;
}

static const char *check(const struct trace_settings *settings)
{
	for (size_t i = 0; i < settings->probe_count; i++)
		if (settings->probes[i].spec.type == SPEC_PYTHON)
			return NULL;
	return settings->runtimes ? NULL : "--no-runtimes, and no Python function was named";
}

const struct source python_source = {
	.name = "python",
	.adds_to_steps = true,
	.records = 1 << RECORD_STEP | 1 << RECORD_CODE | 1 << RECORD_CODE_FREED,
	.check = check,
	.start = start,
	.process_began = process_began,
	.process_ended = process_ended,
	.event = on_record,
	.verify = verify,
	.sweep = pass_on_news,
	.finish = finish,
	.stop = stop,
};
