/* The rows that open and close a recording. */
#include "cmd/record_rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "model/clock.h"
#include "model/text.h"

/* At six bytes of JSON for each of these, the header is still a line that the reader takes. */
#define MAX_COMMAND_LINE_BYTES (512 << 10)

static json_t *command_line(const struct record_options *options)
{
	json_t *words = json_pack("[s]", "stepscope");
	size_t bytes = 0;
	int i = 0;

	for (;
	     i < options->argc && (bytes += strlen(options->argv[i]) + 1) <= MAX_COMMAND_LINE_BYTES;
	     i++)
		json_array_append_new(words, text_to_json(options->argv[i]));
	if (i < options->argc)
		json_array_append_new(words, json_string("..."));
	return words;
}

static void put_header(const struct source_set *set, const struct record_options *options)
{
	struct trace *trace = set->trace;
	json_t *words = command_line(options), *described = sources_describe(set);
	struct utsname system;
	uint64_t random;
	char name[17];
	struct row row;

	if (getrandom(&random, sizeof(random), GRND_INSECURE) != sizeof(random))
		random = (uint64_t)trace->origin_realtime_ns ^ (uint64_t)getpid() << 40;
	snprintf(name, sizeof(name), "%016" PRIx64, random);
	uname(&system);

	row_init(&row, KIND_HEADER);
	row_set_integer(&row, COL_FORMAT, RECORDING_FORMAT);
	row_set_text(&row, COL_RECORDING, name);
	row_set_text(&row, COL_VERSION, STEPSCOPE_VERSION);
	row_set_text(&row, COL_KERNEL, system.release);
	row_set_array(&row, COL_COMMAND_LINE, words);
	row_set_text(&row, COL_TARGET, options->target.description);
	row_set_integer(&row, COL_INTERVAL_NS, options->settings.interval_ns);
	row_set_array(&row, COL_SOURCES, described);
	trace_put_at(trace, &row, trace->origin_ns);
	json_decref(words);
	json_decref(described);
}

void record_put_opening(const struct source_set *set, const struct record_options *options)
{
	struct trace *trace = set->trace;
	struct row row;

	put_header(set, options);
	for (size_t i = 0; i < trace->nodes.count; i++) {
		const struct node *node = &trace->nodes.items[i];

		row_init(&row, KIND_NODE);
		row_set_integer(&row, COL_NODE, node->number);
		row_set_text(&row, COL_CPUS, node->cpu_list);
		row_set_integer(&row, COL_MEMORY_BYTES, (int64_t)node->memory_bytes);
		trace_put_at(trace, &row, trace->origin_ns);
	}
	if (options->kinds.is_made) {
		char *names = kind_choice_names(&options->kinds);

		trace_remark(trace, "record", "by --kinds, the recording holds only these rows: %s",
			     names);
		free(names);
	}
}

void record_put_end(struct trace *trace, const struct ending *ending)
{
	struct rusage usage;
	struct row row;

	getrusage(RUSAGE_SELF, &usage);
	row_init(&row, KIND_END);
	row_set_text(&row, COL_REASON, ending->reason);
	row_set_integer(&row, COL_DURATION_NS, ending->duration_ns);
	row_set_integer(&row, COL_LOST, (int64_t)ending->lost);
	row_set_integer(&row, COL_CPU_NS, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	row_set_integer(&row, COL_PEAK_MEMORY_BYTES, usage.ru_maxrss * 1024);
	if (ending->has_status)
		row_set_integer(&row, COL_EXIT_STATUS, ending->status);
	trace_put_at(trace, &row, monotonic_ns());
}
