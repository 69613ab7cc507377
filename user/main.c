/* The table of verbs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"
#include "probe/inspector.h"
#include "source/fabric/poller.h"
#include "source/gpu/reader.h"

static const struct verb {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *help;
} verbs[] = {
	{ "record", record_main, "Trace a job, print a summary and, with -o, write a recording" },
	{ "top", top_main, "Trace a job and show its processes, GPUs and ports live" },
	{ "report", report_main, "Turn recordings into a summary, a page, a timeline or tables" },
	{ "diff", diff_main, "Compare two runs, tell a change from noise, and fail on a limit" },
	{ "check", check_main, "Say what works here and for a job, what does not, and the remedy" },
	{ "daemon", daemon_main, "Record continuously, serve metrics, and run traces on demand" },
	{ "ctl", ctl_main, "Start, stop and list the daemon's on-demand traces" },
	{ "env", env_main, "Print the variables that load the in-process library into a job" },
	{ "schema", schema_main, "Print the JSON Schema of a recording's line" },
};

static void print_help(void)
{
	puts("Usage: stepscope VERB [OPTION...]\n"
	     "Attaches to a running HPC or AI job and says, per step, where its memory landed\n"
	     "and what its devices did.\n");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		printf("  %-8s %s\n", verbs[i].name, verbs[i].help);
	puts("\n  sudo stepscope record -p PID -d 10s -o job.jsonl\n"
	     "  stepscope report job.jsonl\n\n"
	     "'stepscope VERB --help' lists a verb's options; --version prints the version.");
}

static int finish_output(void)
{
	if (!fflush(stdout) && !ferror(stdout))
		return EXIT_SUCCESS;
	message("cannot write to standard output: %s; send it elsewhere", strerror(errno));
	return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		message("no verb given; see 'stepscope --help'");
		return EXIT_USAGE;
	}

	const char *word = argv[1];

	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(word, verbs[i].name))
			return verbs[i].main(argc - 1, argv + 1);
	if (!strcmp(word, INSPECTOR_VERB))
		return inspector_main(argc - 1, argv + 1);
	if (!strcmp(word, GPU_READER_VERB))
		return gpu_reader_main(argc - 1, argv + 1);
	if (!strcmp(word, FABRIC_POLLER_VERB))
		return fabric_poller_main(argc - 1, argv + 1);
	if (!strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help")) {
		print_help();
		return finish_output();
	}
	if (!strcmp(word, "--version") || !strcmp(word, "-V")) {
		puts("stepscope " STEPSCOPE_VERSION);
		return finish_output();
	}
	message("'%s' is not a verb; see 'stepscope --help'", word);
	return EXIT_USAGE;
}
