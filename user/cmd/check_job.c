/* What `record` would find in a job: it makes the same plans for the files, and attaches none. */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/check_files.h"
#include "cmd/check_parts.h"
#include "cmd/requirements.h"
#include "model/alloc.h"
#include "model/text.h"
#include "output/screen.h"
#include "python/objects.h"
#include "runtime/hooks.h"
#include "runtime/vllm.h"
#include "source/calls/bindings.h"
#include "source/calls/plans.h"
#include "source/inject/channels.h"
#include "target/mapped_files.h"

#define PRIVILEGE_ADVICE "run it as root, with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

struct job {
	struct checklist *list;
	struct mapped_files files;
	struct inspector *inspector;
	/* Sets, as the keys of objects. */
	json_t *runtimes, *boundaries[RANK_USER], *candidates;
	bool has_python;
};

static void set_add(json_t *set, const char *text)
{
	char *key = text_to_utf8(text);

	json_object_set_new(set, key, json_true());
	free(key);
}

/* Appends the members to a list for the screen, and to an array. */
static void set_list(json_t *set, const char *separator, char **list, json_t *array)
{
	for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at)) {
		screen_list(list, separator, "%s", json_object_iter_key(at));
		json_array_append_new(array, json_string(json_object_iter_key(at)));
	}
}

static void warn(void *context, char *text)
{
	checklist_add(((struct job *)context)->list->job, "note", CHECK_LIMITED, "%s", text);
	free(text);
}

static void add_boundary(struct job *job, enum step_rank rank, char *spec)
{
	if (rank > RANK_NONE && rank < RANK_USER)
		set_add(job->boundaries[rank], spec);
	free(spec);
}

static void note_binding(struct job *job, const struct binding *binding)
{
	const struct runtime *runtime = binding->runtime;

	if (hook_is_of_library(binding->function))
		return;
	set_add(job->runtimes, runtime->name);
	add_boundary(job, binding->function->step_rank, alloc_string(binding->name));
	for (const struct step_prefix *each = runtime->step_prefixes; each && each->prefix; each++)
		add_boundary(job, each->rank, alloc_printf("range:%s*", each->prefix));
	if (runtime->step_hint)
		set_add(job->candidates, runtime->step_hint);
}

static void note_own_steps(struct job *job, const struct inspected_file *file)
{
	struct near_names near = { 0 };

	inspector_near(job->inspector, file, "step", &near);
	for (size_t i = 0; i < near.count; i++)
		if (strcasestr(near.names[i], "step"))
			set_add(job->candidates, near.names[i]);
	near_names_clear(&near);
}

static void read_files(struct job *job, const struct trace_settings *settings)
{
	struct trace trace = { .settings = settings, .bindings = bindings_new(settings, -1) };
	struct plans *plans = plans_new(&trace, job->inspector, warn, job);

	for (size_t i = 0; i < job->files.count; i++) {
		const struct mapped_file *mapped = &job->files.items[i];
		char *root = alloc_printf("/proc/%d/root", mapped->thread);
		struct inspected_file file = { mapped->code.fd,
					       open(root, O_PATH | O_DIRECTORY | O_CLOEXEC),
					       mapped->code.path };
		const struct plan *plan = plans_for(plans, &mapped->code, file.root_fd);

		for (size_t s = 0; s < plan->count; s++)
			note_binding(job,
				     bindings_get(trace.bindings, plan->sites[s].cookie.probe));
		if (mapped->is_program)
			note_own_steps(job, &file);
		check_file(job->list, job->inspector, &file,
			   mapped->is_program ? "program"
			   : plan->count      ? "runtime"
					      : "library");
		if (file.root_fd >= 0)
			close(file.root_fd);
		free(root);
	}
	plans_free(plans);
	bindings_free(trace.bindings);
}

static void add_python(struct job *job, const struct interpreter *interpreter, bool is_ready)
{
	uint32_t number = interpreter->version;
	/* 3.10 does not say which of its releases it is. */
	char *version = !number ? alloc_string("before 3.10")
				: alloc_printf("%u.%u", number >> 24, number >> 16 & 0xff);
	json_t *item;

	if (is_ready)
		item = checklist_add(
			job->list->job, "python", CHECK_OK,
			"CPython %s: stacks have its lines, and --step takes py:QUALNAME", version);
	else if (interpreter->refusal)
		item = checklist_add(job->list->job, "python", CHECK_LIMITED,
				     "CPython %s is %s, so it gives no lines or steps; use a final "
				     "release from 3.10 to 3.14 with the GIL",
				     version, interpreter->refusal);
	else
		item = checklist_add(job->list->job, "python", CHECK_UNKNOWN,
				     "CPython has not started, or its memory may not be read");
	if (number)
		json_object_set_new(item, "version", json_string(version));
	job->has_python |= is_ready;
	free(version);
}

/* `said` is the set of the builds that have an item. */
static void read_python(struct job *job, struct interpreter_files *known, pid_t thread,
			json_t *said)
{
	struct interpreter interpreter = { 0 };

	if (!interpreter_locate(&interpreter, known, thread, true))
		return;

	char *path = alloc_printf("/proc/%d/mem", thread);
	int memory = open(path, O_RDONLY | O_CLOEXEC);
	struct objects objects = { &interpreter, pages_new() };

	pages_reset(objects.pages, memory);

	bool is_ready = memory >= 0 && interpreter_is_ready(&interpreter, objects.pages);
	char *build = alloc_printf("%x %d", interpreter.version, is_ready);

	if (!json_object_get(said, build))
		add_python(job, &interpreter, is_ready);
	set_add(said, build);
	if (is_ready && objects_has_module(&objects, VLLM_MODULE)) {
		set_add(job->runtimes, VLLM_MODULE);
		add_boundary(job, RANK_SERVING, alloc_string("py:*" VLLM_METHOD));
	}
	pages_free(objects.pages);
	if (memory >= 0)
		close(memory);
	free(build);
	free(path);
}

static void check_python(struct job *job)
{
	struct interpreter_files *known = interpreter_files_new();
	json_t *said = json_object();

	for (size_t i = 0; i < job->files.process_count; i++)
		read_python(job, known, job->files.threads[i], said);
	if (!json_object_size(said) && requirements_has_capability(CAP_SYS_ADMIN))
		checklist_add(job->list->job, "python", CHECK_OFF, "no CPython was found");
	else if (!json_object_size(said))
		checklist_add(job->list->job, "python", CHECK_UNKNOWN,
			      "finding an interpreter takes root; run it with sudo");
	json_decref(said);
	interpreter_files_free(known);
}

static void check_runtimes(struct job *job)
{
	json_t *found = json_array();
	char *names = NULL;

	set_list(job->runtimes, ", ", &names, found);
	json_object_set_new(checklist_add(job->list->job, "runtimes", names ? CHECK_OK : CHECK_OFF,
					  "%s",
					  names ? names
						: "none that is known is loaded; name functions "
						  "with --launch and --range"),
			    "found", found);
	free(names);
}

static void check_steps(struct job *job)
{
	json_t *boundaries = json_array(), *candidates = json_array(), *item;
	char *known = NULL, *hints = NULL;

	for (int rank = RANK_USER - 1; rank > RANK_NONE; rank--)
		set_list(job->boundaries[rank], ", else ", &known, boundaries);
	set_list(job->candidates, " or ", &hints, candidates);
	if (known)
		item = checklist_add(
			job->list->job, "steps", CHECK_OK,
			"at %s, once the job passes it; if it never does, give --step%s%s", known,
			hints ? ", such as " : "", hints ? hints : "");
	else
		item = checklist_add(
			job->list->job, "steps", CHECK_LIMITED,
			"no boundary is known; give --step %s that is called once a step%s%s",
			job->has_python ? "py:QUALNAME, or a function" : "a function",
			hints ? ", such as " : "", hints ? hints : "");
	json_object_set_new(item, "boundaries", boundaries);
	json_object_set_new(item, "candidates", candidates);
	free(known);
	free(hints);
}

static void check_library(struct job *job)
{
	size_t count = 0;
	json_t *item;

	for (size_t i = 0; i < job->files.process_count; i++)
		count += process_has_library(job->files.threads[i]);
	if (count)
		item = checklist_add(job->list->job, "library", CHECK_OK,
				     "libstepscope.so is in %zu of %zu processes", count,
				     job->files.process_count);
	else
		item = checklist_add(
			job->list->job, "library", CHECK_OFF,
			"libstepscope.so is not loaded; for device times and inlined "
			"markers, start the job with the variables of 'stepscope env'");
	json_object_set_new(item, "count", json_integer((json_int_t)count));
}

static void check_processes(struct job *job, const struct target *target)
{
	const struct mapped_files *files = &job->files;
	enum check_state if_hidden = files->count ? CHECK_LIMITED : CHECK_FAILED;
	json_t *item;

	if (files->hidden_processes)
		item = checklist_add(job->list->job, "processes", if_hidden,
				     "%zu of %zu could not be examined; " PRIVILEGE_ADVICE,
				     files->hidden_processes, files->process_count);
	else if (files->hidden_files)
		item = checklist_add(
			job->list->job, "processes", if_hidden,
			"%zu of their mappings could not be examined; " PRIVILEGE_ADVICE,
			files->hidden_files);
	else if (files->has_more)
		item = checklist_add(job->list->job, "processes", CHECK_LIMITED,
				     "only the first %d were examined; give -p one rank",
				     MAX_FAMILY);
	else
		item = checklist_add(job->list->job, "processes", CHECK_OK, "%zu, from %s down",
				     files->process_count, target->description);
	json_object_set_new(item, "count", json_integer((json_int_t)files->process_count));
}

void check_job(struct checklist *list, const struct record_options *options)
{
	struct job job = { .list = list,
			   .inspector = inspector_new(),
			   .runtimes = json_object(),
			   .candidates = json_object() };

	for (size_t i = 0; i < ARRAY_SIZE(job.boundaries); i++)
		job.boundaries[i] = json_object();
	mapped_files_read(&job.files, options->target.pids, options->target.pid_count);
	check_processes(&job, &options->target);
	if (job.files.count) {
		read_files(&job, &options->settings);
		check_python(&job);
		check_runtimes(&job);
		check_steps(&job);
		check_library(&job);
		check_files_sum_up(list);
	}
	for (size_t i = 0; i < ARRAY_SIZE(job.boundaries); i++)
		json_decref(job.boundaries[i]);
	json_decref(job.runtimes);
	json_decref(job.candidates);
	inspector_free(job.inspector);
	mapped_files_clear(&job.files);
}
