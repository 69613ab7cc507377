/* Proves each source by starting it as `record` would, with a filter that admits no process. */
#include <stdlib.h>
#include <string.h>

#include "cmd/check_parts.h"
#include "cmd/requirements.h"
#include "source/ledger.h"
#include "source/sources.h"

static void drop_row(void *context, const struct row *row)
{
	(void)context, (void)row;
}

static void add_running(struct checklist *list, const struct running_source *item)
{
	const struct source *source = item->source;
	json_t *blind = json_array();
	json_t *added = checklist_add(list->sources, source->name, CHECK_OK, "by %s%s%s",
				      item->status.method, source->on_request ? ", with -s +" : "",
				      source->on_request ? source->name : "");

	for (size_t i = 0; i < MAX_BLIND && item->status.blind[i]; i++)
		json_array_append_new(blind, json_string(item->status.blind[i]));
	json_object_set_new(added, "method", json_string(item->status.method));
	json_object_set_new(added, "blind", blind);
}

static void add_source(struct checklist *list, const struct trace *trace,
		       const struct running_source *item, bool is_named)
{
	const struct source *source = item->source;
	bool is_untried = !source->of_node && !trace->tracker;
	const char *off = item->state && source->absence ? source->absence() : item->off;

	if (is_untried)
		off = source->check ? source->check(trace->settings) : NULL;
	if (item->state && !off)
		add_running(list, item);
	else if (off)
		checklist_add(list->sources, source->name,
			      item->error || is_named ? CHECK_FAILED : CHECK_OFF, "%s", off);
	else
		checklist_add(list->sources, source->name, CHECK_UNKNOWN,
			      "not tried, since this process cannot trace");
}

/* One that is merely a default may start without waiting for its devices to answer. */
static void name_those_that_apply(struct trace_settings *settings, unsigned int chosen)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (chosen >> i & 1 && (!sources[i]->check || !sources[i]->check(settings)))
			settings->named_sources |= 1U << i;
}

struct trial check_sources(struct checklist *list, const struct record_options *options)
{
	const struct target nobody = { .mode = TARGET_PIDS };
	struct trace_settings settings = options->settings;
	struct probe in_python = { .role = PROBE_STEP };
	struct trace trace = { .settings = &settings, .target = &nobody, .sink = { drop_row } };
	struct source_set set = { .trace = &trace };
	struct trial trial = { 0 };

	/* The python source loads its programs only when it has a function to watch. */
	spec_parse(&in_python.spec, "py:step");
	settings.probes = &in_python;
	settings.probe_count = 1;
	name_those_that_apply(&settings, options->sources);
	trace.ledger = ledger_new(&trace);
	nodes_read(&trace.nodes);
	if (options->sources & ~sources_of_node() && !requirements_lacking())
		trace.tracker = tracker_try(&nobody, options->settings.limits,
					    sources_listener(&set), &trial.refusal);
	trial.loaded = trace.tracker;
	sources_try(&set, options->sources & (trace.tracker ? ~0U : sources_of_node()));
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		const struct running_source *item = &set.items[i];

		if (!(options->sources >> i & 1))
			continue;
		add_source(list, &trace, item, options->settings.named_sources >> i & 1);
		if (!item->state)
			continue;
		trial.by_fentry |= strstr(item->status.method, method_name(METHOD_FENTRY)) != NULL;
		trial.by_tracepoint |=
			strstr(item->status.method, method_name(METHOD_TRACEPOINT)) != NULL;
	}
	sources_stop(&set);
	tracker_close(trace.tracker);
	ledger_free(trace.ledger);
	nodes_clear(&trace.nodes);
	spec_clear(&in_python.spec);
	return trial;
}
