/* The part of the verb report that chooses what an export holds, and says what qualifies it. */
#include "cmd/report_export.h"

#include <stdlib.h>

#include "analysis/caveats.h"
#include "analysis/words.h"
#include "cmd/verbs.h"
#include "model/message.h"
#include "output/screen.h"

#define SAMPLE_LIMIT (1 << 19)

void report_export_prepare(const struct export_format *format, struct totals *totals)
{
	totals->profile.detail = format->detail;
	totals->profile.limit = SAMPLE_LIMIT;
}

/* With chosen steps, a measure that covers all of them would mislead. */
static struct figures usable_totals(const struct profile *profile)
{
	struct figures total = profile->total;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (profile->steps.chosen && !measures[id].by_step)
			total.values[id] = 0;
	return total;
}

static char *remedy_for(const struct profile *profile, uint32_t held)
{
	char *list = NULL;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (held >> id & 1)
			screen_list(&list, ", ", "%s%s",
				    list ? "" : "choose one that is there: ", measures[id].name);
	if (!list && profile->steps.chosen)
		screen_list(&list, "",
			    "only cpu_ns and blocked_ns are kept by step: record with -s +cpu, or "
			    "choose other steps");
	else if (!list)
		screen_list(&list, "",
			    "record while the job touches new memory, or with -s +heap or -s +cpu");
	return list;
}

static int refuse(const struct profile *profile, uint32_t held, const char *name)
{
	enum measure_id id = name ? measure_named(name) : MEASURE_COUNT;
	struct words steps = words_steps(&profile->steps);
	char *remedy = remedy_for(profile, held);
	int status = EXIT_USAGE;

	if (name && id == MEASURE_COUNT) {
		message("'%s' is not a measure; %s", name, remedy);
	} else if (name && profile->steps.chosen && !measures[id].by_step) {
		message("%s is not kept by step; leave out --start-step and --steps", name);
	} else {
		message("the recording has %s%s%s%s; %s", name ? "no " : "nothing to export",
			name ? name : "", profile->steps.chosen ? " in " : "",
			profile->steps.chosen ? steps.text : "", remedy);
		status = EXIT_FAILURE;
	}
	free(remedy);
	return status;
}

int report_export(FILE *out, const struct export_format *format, const struct totals *totals,
		  const char *measure)
{
	static const char *const labels_lost[] = {
		[PROFILE_BY_THREAD] = "step",
		[PROFILE_BY_PROCESS] = "step and thread",
		[PROFILE_BY_STACK] = "step, thread, pid, rank and host",
	};
	const struct profile *profile = &totals->profile;
	struct figures total = usable_totals(profile);
	struct export export = { totals, measure ? measure_named(measure) : measure_default(&total),
				 0, NULL };

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		export.held |= (uint32_t)(total.values[id] > 0) << id;
	if (!(export.held >> export.measure & 1))
		return refuse(profile, export.held, measure);
	if (!format->all_measures)
		export.held = 1U << export.measure;

	json_t *caveats = caveats_export(totals, export.held);

	if (profile->detail > format->detail)
		json_array_append_new(caveats,
				      json_sprintf("too many samples to keep apart by %s; report "
						   "on fewer recordings or steps at once",
						   labels_lost[profile->detail]));
	if (!measure && !format->all_measures)
		message("note: the measure is %s; --measure chooses another",
			measures[export.measure].name);
	for (size_t i = 0; i < json_array_size(caveats); i++)
		message("note: %s", json_string_value(json_array_get(caveats, i)));
	export.caveats = caveats;
	format->print(out, &export);
	json_decref(caveats);
	return EXIT_SUCCESS;
}
