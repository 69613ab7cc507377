/* The command line of `record`. */
#include "cmd/record_options.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bpf/calls.h"
#include "cmd/arguments.h"
#include "cmd/quantities.h"
#include "cmd/start_time.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/gpu/fields.h"
#include "source/inject/channels.h"
#include "source/sources.h"

#define MIN_INTERVAL_NS (10 * NS_PER_MS)
#define MAX_RING_BYTES (1U << 30)
#define MAX_PROCESSES (1U << 22)
#define MAX_KEYS 1000000
#define MAX_STEP_RATE 1000000
#define MAX_STACKS 1000000
#define MAX_SAMPLE_RATE 1000
#define MAX_BLOCKS (1U << 30)
#define MAX_FABRIC_RATE 100000
#define MAX_PROBES 2000
#define OPERATORS_BIT (1U << SOURCE_COUNT) /* in -s, but a part of the calls source */

enum {
	OPTION_CGROUP = 256,
	OPTION_CONTAINER,
	OPTION_JOB,
	OPTION_AS_INVOKER,
	OPTION_USER,
	OPTION_ONLY_WITH_JOB,
	OPTION_KINDS,
	OPTION_RANGE,
	OPTION_STEP,
	OPTION_LAUNCH,
	OPTION_START_AT,
	OPTION_START_STEP,
	OPTION_STEPS,
	OPTION_EVENTS,
	OPTION_INJECT,
	OPTION_TIME_LAUNCHES,
	OPTION_SAMPLE_RATE,
	OPTION_NO_RUNTIMES,
	OPTION_INCLUDE,
	OPTION_EXCLUDE,
	OPTION_DOMAIN,
	OPTION_EXCLUDE_DOMAIN,
	OPTION_GPU_FIELDS,
	OPTION_FABRIC_PORT,
	OPTION_FABRIC_RATE,
	OPTION_THRESHOLD,
	OPTION_METHOD,
	OPTION_ACCESS,
	OPTION_RING_SIZE,
	OPTION_MAX_PROCESSES,
	OPTION_MAX_KEYS,
	OPTION_MAX_STEP_RATE,
	OPTION_MAX_STACKS,
	OPTION_MAX_BLOCKS,
	OPTION_HEAP_PERIOD,
	OPTION_MAX_OVERHEAD,
};

/* clang-format off */
static const struct argp_option option_table[] = {
	{ NULL, 0, NULL, 0, "Target (one of these; record and top also take -- COMMAND):", 1 },
	{ "pid", 'p', "PID[,PID]", 0, "These processes, their threads and their descendants", 0 },
	{ "all", 'a', NULL, 0, "The whole system", 0 },
	{ "cgroup", OPTION_CGROUP, "PATH", 0, "That cgroup and all below it", 0 },
	{ "container", OPTION_CONTAINER, "ID_OR_NAME", 0, "A container, or a Kubernetes pod as [NAMESPACE/]POD", 0 },
	{ "job", OPTION_JOB, "SLURM_ID", 0, "A Slurm job's processes on this host", 0 },
	{ "as-invoker", OPTION_AS_INVOKER, NULL, 0, "Run the COMMAND as the user who ran sudo, not as root", 0 },
	{ "user", OPTION_USER, "USER", 0, "Run the COMMAND as this user: a name, a UID or UID:GID", 0 },

	{ NULL, 0, NULL, 0, "What to record:", 2 },
	{ "duration", 'd', "TIME", 0, "Stop after this long (30s, 5m); otherwise at Ctrl-C or the target's end", 0 },
	{ "start-at", OPTION_START_AT, "TIME", 0, "Begin at this time, so that hosts' windows agree: 14:30, 2026-03-12T14:30:00Z, @SECONDS since 1970, or +30s. -d counts from it", 0 },
	{ "interval", 'i', "TIME", 0, "Aggregation interval (1s)", 0 },
	{ "output", 'o', "PATH", 0, "Write the recording here; - is standard output, %h the host's name, %t the time", 0 },
	{ "sources", 's', "LIST", 0, "The sources; +NAME adds one, -NAME removes one. +ops times PyTorch's operators, which is dear", 0 },
	{ "only-with-job", OPTION_ONLY_WITH_JOB, NULL, 0, "Record the node's counters only while a Slurm job runs, or a container uses a GPU", 0 },
	{ "kinds", OPTION_KINDS, "LIST", 0, "Write only these kinds of row, and those that they refer to", 0 },
	{ "step", OPTION_STEP, "SPEC", 0, "What begins a step: [FILE:]SYMBOL, py:QUALNAME or range:NAME. Known runtimes need none", 0 },
	{ "launch", OPTION_LAUNCH, "[FILE:]SYMBOL", 0, "A function that counts as a launch; may be repeated", 0 },
	{ "range", OPTION_RANGE, "[FILE:]SYMBOL", 0, "A function to time from entry to return; may be repeated", 0 },
	{ "start-step", OPTION_START_STEP, "N", 0, "Record from step N on, counted from 0 at the attach; -1 is the next", 0 },
	{ "steps", OPTION_STEPS, "N", 0, "Record N steps, then stop", 0 },
	{ "events", OPTION_EVENTS, NULL, 0, "Also write a row per launch, copy, collective, range and ioctl", 0 },
	{ "inject", OPTION_INJECT, NULL, 0, "Load libstepscope.so into the COMMAND, for device times, inlined markers and a cheap heap profile", 0 },
	{ "time-launches", OPTION_TIME_LAUNCHES, NULL, 0, "Also time the calls that only enqueue, on the host", 0 },
	{ "sample-rate", OPTION_SAMPLE_RATE, "HZ", 0, "With -s +cpu, samples a second of each running thread (99)", 0 },
	{ "no-runtimes", OPTION_NO_RUNTIMES, NULL, 0, "Probe only the functions that are named", 0 },
	{ "include", OPTION_INCLUDE, "GLOB", 0, "Keep only the kernels, ranges and markers of such a name; may be repeated", 0 },
	{ "exclude", OPTION_EXCLUDE, "GLOB", 0, "Leave out those of such a name", 0 },
	{ "domain", OPTION_DOMAIN, "GLOB", 0, "Keep only the markers of such a domain; default is that of those with none", 0 },
	{ "exclude-domain", OPTION_EXCLUDE_DOMAIN, "GLOB", 0, "Leave out the markers of such a domain", 0 },
	{ "gpu-fields", OPTION_GPU_FIELDS, "LIST", 0, "Read only these of a GPU: field names, DCGM's numbers such as 150,250-254, processes, or all", 0 },
	{ "fabric-port", OPTION_FABRIC_PORT, "ADAPTER[:PORT]", 0, "With -s fabric, the local port that queries leave by (the first active one)", 0 },
	{ "fabric-rate", OPTION_FABRIC_RATE, "N", 0, "With -s fabric, the most queries a second (2000)", 0 },
	THRESHOLD_OPTION(OPTION_THRESHOLD),

	{ NULL, 0, NULL, 0, "Method and limits:", 3 },
	{ "method", OPTION_METHOD, "NAME", 0, "fentry, tracepoint, or auto: fentry where the kernel allows it", 0 },
	{ "access", OPTION_ACCESS, "NAME", 0, "What samples memory accesses: faults, those of NUMA balancing (the default), or pmu", 0 },
	{ "ring-size", OPTION_RING_SIZE, "BYTES", 0, "Size of the ring buffer, a power of two (8M)", 0 },
	{ "max-processes", OPTION_MAX_PROCESSES, "N", 0, "Processes traced at once (16384)", 0 },
	{ "max-keys", OPTION_MAX_KEYS, "N", 0, "Rows of a kind per interval, beyond which the smallest are folded (4096)", 0 },
	{ "max-step-rate", OPTION_MAX_STEP_RATE, "N", 0, "Steps a second, beyond which they are summarised (1000)", 0 },
	{ "max-stacks", OPTION_MAX_STACKS, "N", 0, "Stacks copied a second for each purpose, beyond which sites are estimated (1000)", 0 },
	{ "max-blocks", OPTION_MAX_BLOCKS, "N", 0, "Live blocks that the heap source follows, beyond which it only counts (3000000)", 0 },
	{ "heap-period", OPTION_HEAP_PERIOD, "N", 0, "Have the library sample one allocation in N, and one in 64 N bytes (fitted to each thread)", 0 },
	{ "max-overhead", OPTION_MAX_OVERHEAD, "PERCENT", 0, "What probes may cost a process, beyond which the dearest are thinned and their counts estimated; or off (off; 1 in the daemon)", 0 },
	{ "verbose", 'v', NULL, 0, "Show why the kernel rejects a program", 0 },
	{ 0 },
};
/* clang-format on */

static void set_target(struct argp_state *state, enum target_mode mode)
{
	struct target *target = &((struct record_options *)state->input)->target;

	if (target->mode && (target->mode != mode || mode != TARGET_PIDS))
		arguments_error(state, "more than one target; give one of -p, -a, --cgroup, "
				       "--container, --job and -- COMMAND");
	target->mode = mode;
}

static uint32_t count_of(struct argp_state *state, const char *what, const char *text, uint32_t max)
{
	return arguments_count(state, what, text, 1, max);
}

static void add_pids(struct argp_state *state, struct target *target, const char *list)
{
	char *copy = alloc_string(list), *rest = copy;

	set_target(state, TARGET_PIDS);
	/* Spaces and newlines too, for -p "$(pgrep NAME)". */
	for (char *word; (word = strsep(&rest, ", \n"));)
		if (*word || strspn(list, ", \n") == strlen(list))
			*ARRAY_PUSH(target->pids, target->pid_count, target->pid_capacity) =
				(pid_t)count_of(state, "-p", word, INT_MAX);
	free(copy);
}

static void set_user(struct argp_state *state, struct record_options *options, const char *text)
{
	if (options->user)
		arguments_error(state, "more than one user; give --as-invoker or --user, once");
	options->user = login_find(text);
	if (!options->user)
		arguments_error(state,
				"no user '%s'; --user takes a name, a UID, or UID:GID for one "
				"without an account",
				text);
}

static void set_invoker(struct argp_state *state, struct record_options *options)
{
	const struct login *invoker = login_invoker();
	char ids[32];

	if (!invoker)
		arguments_error(state, "--as-invoker needs sudo, which sets SUDO_UID and SUDO_GID; "
				       "without it, give --user");
	snprintf(ids, sizeof(ids), "%u:%u", invoker->uid, invoker->gid);
	set_user(state, options, ids);
}

static unsigned int source_bit(struct argp_state *state, const char *name)
{
	char known[256] = "";

	if (strcmp(name, "ops") == 0)
		return OPERATORS_BIT;
	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		size_t used = strlen(known);

		if (strcmp(name, sources[i]->name) == 0)
			return 1U << i;
		snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
			 sources[i]->name);
	}
	arguments_error(state, "'%s' is not a source; -s takes %s, ops", name, known);
}

static void choose_sources(struct argp_state *state, struct record_options *options,
			   const char *list)
{
	unsigned int *chosen = &options->sources;
	char *copy = alloc_string(list), *rest = copy;

	/* Stacks come with the sources that take them, unless they are removed. */
	if (*list != '+' && *list != '-') {
		*chosen &= 1U << SOURCE_stacks;
		options->decided_sources = ~0U;
	}
	for (char *word; (word = strsep(&rest, ","));) {
		unsigned int bit = source_bit(state, word + (*word == '+' || *word == '-'));

		*chosen = *word == '-' ? *chosen & ~bit : *chosen | bit;
		options->decided_sources |= bit;
		options->settings.named_sources = (options->settings.named_sources | bit) & *chosen;
	}
	free(copy);
}

static bool takes_stacks(unsigned int chosen)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (chosen >> i & 1 && sources[i]->takes_stacks)
			return true;
	return false;
}

static void add_probe(struct argp_state *state, struct trace_settings *settings,
		      enum probe_role role, const char *text)
{
	struct probe *probe =
		ARRAY_PUSH(settings->probes, settings->probe_count, settings->probe_capacity);
	const char *fault = spec_parse(&probe->spec, text);

	probe->role = role;
	if (fault)
		arguments_error(state, "'%.200s': %s", text, fault);
	if (probe->spec.type == SPEC_PYTHON && role != PROBE_STEP)
		arguments_error(state,
				"'%s': a Python function can only be a step; give it to --step",
				text);
	if (probe->spec.type == SPEC_RANGE && role != PROBE_STEP)
		arguments_error(state,
				"'%s': marked ranges are recorded anyway; pick some with --include",
				text);

	size_t ranges = 0;

	for (size_t i = 0; i < settings->probe_count; i++)
		ranges += settings->probes[i].spec.type == SPEC_RANGE;
	if (ranges > STEP_NAMES)
		arguments_error(state, "more than %d ranges as steps; name fewer", STEP_NAMES);
	if (settings->probe_count > MAX_PROBES)
		arguments_error(state, "more than %d functions; name fewer", MAX_PROBES);
}

static enum method method_of(struct argp_state *state, const char *name)
{
	if (strcmp(name, "auto") == 0)
		return METHOD_AUTO;
	for (enum method method = METHOD_FENTRY; method <= METHOD_TRACEPOINT; method++)
		if (strcmp(name, method_name(method)) == 0)
			return method;
	arguments_error(state, "--method takes auto, fentry or tracepoint, not '%s'", name);
}

static uint32_t ring_size_of(struct argp_state *state, const char *text)
{
	uint64_t bytes;

	if (!parse_size(text, &bytes) || bytes < (uint64_t)getpagesize() ||
	    bytes > MAX_RING_BYTES || bytes & (bytes - 1))
		arguments_error(state, "--ring-size takes a power of two from %dK to 1G, not '%s'",
				getpagesize() / 1024, text);
	return (uint32_t)bytes;
}

static double overhead_of(struct argp_state *state, const char *text)
{
	char *rest;
	double percent = strtod(text, &rest);

	if (strcmp(text, "off") == 0)
		return 0;
	if (!(percent >= 0.1 && percent <= 50) || (*rest && strcmp(rest, "%") != 0))
		arguments_error(
			state, "--max-overhead takes a percentage from 0.1 to 50, or off, not '%s'",
			text);
	return percent / 100;
}

static uint64_t first_step_of(struct argp_state *state, const char *text)
{
	uint64_t step = 0;

	if (strcmp(text, "-1") != 0 && (!parse_count(text, &step) || step > INT64_MAX / 2))
		arguments_error(state, "--start-step takes a step's number from 0, or -1, not '%s'",
				text);
	return step;
}

static uint64_t gpu_fields_of(struct argp_state *state, const char *list)
{
	uint64_t fields;
	char *fault = gpu_fields_parse(list, &fields);

	if (fault)
		arguments_error(state, "--gpu-fields: %s", fault);
	return fields;
}

static void go_without_target(struct argp_state *state, struct record_options *options)
{
	const struct trace_settings *settings = &options->settings;
	unsigned int of_node = sources_of_node();

	if (settings->named_sources & ~of_node || settings->probe_count || settings->windowed ||
	    (!settings->named_sources && !options->is_daemon))
		arguments_error(state,
				"no target; give -p PID, -a, --cgroup PATH, --container NAME, "
				"--job ID or -- COMMAND. Only -s gpu,host,rdma,fabric need none");
	options->sources &= of_node;
}

static bool target_has_library(const struct target *target)
{
	for (size_t i = 0; i < target->pid_count; i++)
		if (process_has_library(target->pids[i]))
			return true;
	return false;
}

static void check_together(struct argp_state *state, const struct record_options *options)
{
	const struct trace_settings *settings = &options->settings;

	if ((settings->windowed || settings->operators) &&
	    !(options->sources & source_bit(state, "calls")))
		arguments_error(
			state, "--start-step, --steps and ops need the calls source; add it to -s");
	if (options->target.command && options->output && strcmp(options->output, "-") == 0)
		arguments_error(state, "standard output is the command's; give -o a file");
	if (settings->inject && !options->target.command)
		arguments_error(state,
				"--inject is for -- COMMAND, since nothing is put into a running "
				"process; start the job with the variables of 'stepscope env', and "
				"attach without --inject");
	if (options->user && !options->target.command)
		arguments_error(state, "--as-invoker and --user say who runs -- COMMAND; give one, "
				       "or leave them out");
	if (options->start_at_ns && options->target.command)
		arguments_error(state,
				"--start-at would hold the command back; start it, and give -p");
	if (options->start_at_ns && options->is_daemon)
		arguments_error(
			state, "the daemon records from its start; give --start-at to 'ctl start'");
	if (options->settings.probe_count && !(options->sources & source_bit(state, "calls")))
		arguments_error(state,
				"--step, --launch and --range need the calls source; add it to -s");
	if (options->sources == source_bit(state, "counters"))
		arguments_error(state,
				"counters are per step, and need the calls source; add it to -s");
	for (size_t i = 0; i < settings->probe_count; i++)
		if (settings->probes[i].spec.type == SPEC_PYTHON &&
		    !(options->sources & source_bit(state, "python")))
			arguments_error(state, "--step py: needs the python source; add it to -s");
	if (settings->sample_rate && !(options->sources & source_bit(state, "cpu")))
		arguments_error(state, "--sample-rate needs the cpu source; give -s +cpu");
	if (settings->access_by_pmu && !(options->sources & source_bit(state, "access")))
		arguments_error(state, "--access needs the access source; add it to -s");
	if (settings->only_with_job && !(options->sources & sources_of_node()))
		arguments_error(state, "--only-with-job is about the node's counters; add gpu, "
				       "host or rdma to -s");
	if (settings->gpu_fields && !(options->sources & source_bit(state, "gpu")))
		arguments_error(state, "--gpu-fields needs the gpu source; add it to -s");
	if ((settings->fabric_port || settings->fabric_rate) &&
	    !(options->sources & source_bit(state, "fabric")))
		arguments_error(
			state,
			"--fabric-port and --fabric-rate need the fabric source; add it to -s");
	if (!options->sources)
		arguments_error(state, "-s leaves no source; keep at least one");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct record_options *options = state->input;
	struct trace_settings *settings = &options->settings;

	switch (key) {
	case 'p':
		add_pids(state, &options->target, text);
		break;
	case 'a':
		set_target(state, TARGET_ALL);
		break;
	case OPTION_CGROUP:
		set_target(state, TARGET_CGROUP);
		options->target.cgroup = text;
		break;
	case OPTION_CONTAINER:
		set_target(state, TARGET_CGROUP);
		options->target.container = text;
		break;
	case OPTION_JOB:
		set_target(state, TARGET_CGROUP);
		options->target.job = text;
		break;
	case OPTION_AS_INVOKER:
		set_invoker(state, options);
		break;
	case OPTION_USER:
		set_user(state, options, text);
		break;
	case OPTION_ONLY_WITH_JOB:
		settings->only_with_job = true;
		break;
	case OPTION_RANGE:
		add_probe(state, settings, PROBE_RANGE, text);
		break;
	case 'd':
		options->duration_ns = arguments_duration(state, "-d", text);
		break;
	case OPTION_START_AT:
		if (!start_time_parse(text, clock_ns(CLOCK_REALTIME), &options->start_at_ns))
			arguments_error(
				state,
				"--start-at takes a time such as 14:30, 2026-03-12T14:30:00Z, "
				"@1773325800 or +30s, not '%s'",
				text);
		break;
	case 'i':
		options->settings.interval_ns = arguments_duration(state, "-i", text);
		if (options->settings.interval_ns < MIN_INTERVAL_NS)
			arguments_error(state, "-i %s is too short; the least is 10ms", text);
		break;
	case 'o':
		options->output = text;
		break;
	case 's':
		choose_sources(state, options, text);
		break;
	case OPTION_KINDS:
		kind_choice_add(&options->kinds, state, text);
		break;
	case 'v':
		options->verbose = true;
		break;
	case OPTION_STEP:
		add_probe(state, settings, PROBE_STEP, text);
		break;
	case OPTION_LAUNCH:
		add_probe(state, settings, PROBE_LAUNCH, text);
		break;
	case OPTION_START_STEP:
		settings->windowed = true;
		settings->first_step = first_step_of(state, text);
		break;
	case OPTION_STEPS:
		settings->windowed = true;
		settings->steps = count_of(state, "--steps", text, UINT32_MAX);
		break;
	case OPTION_EVENTS:
		settings->events = true;
		break;
	case OPTION_INJECT:
		settings->inject = true;
		break;
	case OPTION_TIME_LAUNCHES:
		settings->time_launches = true;
		break;
	case OPTION_NO_RUNTIMES:
		settings->runtimes = false;
		break;
	case OPTION_INCLUDE:
	case OPTION_EXCLUDE:
		patterns_add(&settings->filter.names, text, key == OPTION_INCLUDE);
		break;
	case OPTION_DOMAIN:
	case OPTION_EXCLUDE_DOMAIN:
		patterns_add(&settings->filter.domains, text, key == OPTION_DOMAIN);
		break;
	case OPTION_GPU_FIELDS:
		settings->gpu_fields |= gpu_fields_of(state, text);
		break;
	case OPTION_FABRIC_PORT:
		settings->fabric_port = text;
		break;
	case OPTION_FABRIC_RATE:
		settings->fabric_rate = count_of(state, "--fabric-rate", text, MAX_FABRIC_RATE);
		break;
	case OPTION_THRESHOLD:
		threshold_options_set(&options->thresholds, state, text);
		break;
	case OPTION_METHOD:
		settings->method = method_of(state, text);
		break;
	case OPTION_ACCESS:
		settings->access_by_pmu = strcmp(text, "pmu") == 0;
		if (!settings->access_by_pmu && strcmp(text, "faults") != 0)
			arguments_error(state, "--access takes faults or pmu, not '%s'", text);
		break;
	case OPTION_RING_SIZE:
		settings->limits.ring_bytes = ring_size_of(state, text);
		break;
	case OPTION_MAX_PROCESSES:
		settings->limits.processes =
			count_of(state, "--max-processes", text, MAX_PROCESSES);
		break;
	case OPTION_MAX_KEYS:
		settings->max_keys = count_of(state, "--max-keys", text, MAX_KEYS);
		break;
	case OPTION_SAMPLE_RATE:
		settings->sample_rate = count_of(state, "--sample-rate", text, MAX_SAMPLE_RATE);
		break;
	case OPTION_MAX_STEP_RATE:
		settings->max_step_rate = count_of(state, "--max-step-rate", text, MAX_STEP_RATE);
		break;
	case OPTION_HEAP_PERIOD:
		settings->heap_period = count_of(state, "--heap-period", text, MAX_BLOCKS);
		break;
	case OPTION_MAX_BLOCKS:
		settings->max_blocks = count_of(state, "--max-blocks", text, MAX_BLOCKS);
		break;
	case OPTION_MAX_OVERHEAD:
		settings->max_overhead = overhead_of(state, text);
		break;
	case OPTION_MAX_STACKS:
		settings->max_stacks = count_of(state, "--max-stacks", text, MAX_STACKS);
		break;
	case ARGP_KEY_ARG:
		if (!state->quoted)
			arguments_error(
				state,
				"unexpected '%s'; a PID follows -p, and a command follows --",
				text);
		set_target(state, TARGET_COMMAND);
		options->target.command = &options->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		if (!options->target.mode && !settings->inject)
			go_without_target(state, options);
		if (settings->inject || target_has_library(&options->target))
			options->sources |= 1U << SOURCE_heap & ~options->decided_sources;
		if (!takes_stacks(options->sources))
			options->sources &= ~(1U << SOURCE_stacks);
		settings->operators = options->sources & OPERATORS_BIT;
		if (!(options->sources & source_bit(state, "calls")))
			options->sources &= ~source_bit(state, "python");
		check_together(state, options);
		if (!(options->sources & source_bit(state, "calls")))
			options->sources &= ~source_bit(state, "counters");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp record_options_argp = { .options = option_table, .parser = parse_option };

void record_options_init(struct record_options *options, int argc, char **argv)
{
	*options = (struct record_options){
		.argc = argc,
		.argv = argv,
		.thresholds = thresholds_usual(),
		.settings = {
			.limits = { .ring_bytes = 8 << 20, .stack_ring_bytes = 8 << 20, .processes = 16384 },
			.interval_ns = NS_PER_S,
			.max_keys = 4096,
			.max_step_rate = 1000,
			.max_stacks = 1000,
			.max_blocks = 3000000,
			.runtimes = true,
		},
	};
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		options->sources |= (unsigned int)!sources[i]->on_request << i;
}

void record_options_parse(struct record_options *options, int argc, char **argv)
{
	struct argp parser = record_options_argp;

	parser.args_doc = "TARGET\n-- COMMAND...";
	parser.doc = "Traces a job as root, and prints a summary on standard error.";
	record_options_init(options, argc, argv);
	arguments_parse(&parser, argc, argv, ARGP_IN_ORDER, options);
}

void record_options_clear(struct record_options *options)
{
	for (size_t i = 0; i < options->settings.probe_count; i++)
		spec_clear(&options->settings.probes[i].spec);
	free(options->settings.probes);
	name_filter_clear(&options->settings.filter);
	login_free(options->user);
	target_close(&options->target);
}
