/* Tells the user about the functions that were asked for and not found. */
#include "source/calls/unmatched.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/message.h"

struct seen {
	uint64_t *inodes;
	size_t count, capacity;
};

static bool see_first(struct seen *seen, uint64_t inode)
{
	for (size_t i = 0; i < seen->count; i++)
		if (seen->inodes[i] == inode)
			return false;
	*ARRAY_PUSH(seen->inodes, seen->count, seen->capacity) = inode;
	return true;
}

static void find_near(struct trace *trace, struct inspector *inspector, struct bpf_program *lister,
		      const struct spec *spec, struct near_names *near)
{
	struct seen seen = { 0 };

	for (struct process *each = tracker_processes(trace->tracker); each; each = each->hh.next) {
		struct code_files files;

		code_files_list(&files, lister, each->pid, each->key);
		for (struct code_file *file = files.items; file < files.items + files.count;
		     file++) {
			if (!spec_covers_file(spec, file->path) ||
			    !see_first(&seen, file->identity.inode))
				continue;
			inspector_near(
				inspector,
				&(struct inspected_file){ file->fd, files.root_fd, file->path },
				spec->symbol, near);
		}
		code_files_clear(&files);
	}
	free(seen.inodes);
}

static char *remedy_for(struct trace *trace, struct inspector *inspector,
			struct bpf_program *lister, const struct spec *spec)
{
	struct near_names near = { 0 };

	find_near(trace, inspector, lister, spec, &near);
	if (!near.count)
		return alloc_string(spec->file
					    ? "nm -DC lists a file's functions"
					    : "for a file that is loaded later, write FILE:SYMBOL");

	char *remedy =
		alloc_printf("did you mean %s%s%s%s%s?", near.names[0], near.count > 1 ? ", " : "",
			     near.count > 1 ? near.names[1] : "", near.count > 2 ? ", " : "",
			     near.count > 2 ? near.names[2] : "");

	near_names_clear(&near);
	return remedy;
}

/* A process loses its mappings well before it counts as ended. */
static bool has_died(struct trace *trace, struct bpf_program *lister)
{
	size_t count = 0;

	if (trace->target->mode != TARGET_PIDS)
		return false;
	for (struct process *each = tracker_processes(trace->tracker); each && !count;
	     each = each->hh.next) {
		struct code_files files;

		code_files_list(&files, lister, each->pid, each->key);
		count = files.count;
		code_files_clear(&files);
	}
	return !count;
}

bool unmatched_check(struct trace *trace, const struct plans *plans, struct inspector *inspector,
		     struct bpf_program *lister)
{
	const struct trace_settings *settings = trace->settings;

	for (size_t i = 0; i < settings->probe_count; i++) {
		const struct probe_outcome *outcome = plans_outcome(plans, i);
		const struct spec *spec = &settings->probes[i].spec;

		if (spec->type != SPEC_SYMBOL || outcome->found ||
		    (spec->file && !outcome->searched))
			continue;
		if (has_died(trace, lister)) {
			message("the target has ended during the attach; to trace a short job, "
				"start it as -- COMMAND");
			return false;
		}
		if (outcome->refusal) {
			message("cannot probe %s: %s", spec->symbol, outcome->refusal);
			return false;
		}
		if (outcome->unread) {
			message("cannot look for %s, since reading %s took too long; try again, or "
				"leave stepscope a free CPU",
				spec->symbol, outcome->unread);
			return false;
		}

		char *remedy = remedy_for(trace, inspector, lister, spec);

		message("%s has no function %s; %s", spec->file ? outcome->searched : "the target",
			spec->symbol, remedy);
		free(remedy);
		return false;
	}
	for (size_t i = 0; i < settings->probe_count; i++)
		if (settings->probes[i].spec.file && !plans_outcome(plans, i)->found)
			trace_note(trace, "calls",
				   "%s is not mapped yet; waiting for it to probe %s",
				   settings->probes[i].spec.file, settings->probes[i].spec.symbol);
	return true;
}

void unmatched_report(struct trace *trace, const struct plans *plans)
{
	for (size_t i = 0; i < trace->settings->probe_count; i++) {
		const struct probe_outcome *outcome = plans_outcome(plans, i);
		const struct spec *spec = &trace->settings->probes[i].spec;

		if (outcome->found && outcome->refusal)
			trace_note(trace, "calls", "one function named %s was left out: %s",
				   spec->symbol, outcome->refusal);
		if (outcome->found || spec->type != SPEC_SYMBOL)
			continue;
		if (outcome->refusal)
			trace_note(trace, "calls", "%s never matched: %s", spec->text,
				   outcome->refusal);
		else if (outcome->unread)
			trace_note(trace, "calls", "%s never matched: reading %s took too long",
				   spec->text, outcome->unread);
		else if (outcome->searched)
			trace_note(trace, "calls", "%s never matched: %s has no such function",
				   spec->text, outcome->searched);
		else
			trace_note(trace, "calls",
				   "%s never matched: the target did not map that file; check its "
				   "name",
				   spec->text);
	}
}

static void list_candidate(char **list, const char *spec)
{
	char *before = *list;

	*list = alloc_printf("%s%s'%s'", before, *before ? ", " : "; candidates are ", spec);
	free(before);
}

/* A program's own functions whose names have "step" in them. */
static void list_own_steps(struct trace *trace, struct inspector *inspector,
			   struct bpf_program *lister, char **list)
{
	struct process *process = tracker_processes(trace->tracker);
	struct near_names near = { 0 };
	struct code_files files;

	while (process && process->ended)
		process = process->hh.next;
	if (!process || trace->target->mode == TARGET_ALL)
		return;
	code_files_list(&files, lister, process->pid, process->key);
	if (files.count)
		inspector_near(inspector,
			       &(struct inspected_file){ files.items[0].fd, files.root_fd,
							 files.items[0].path },
			       "step", &near);
	for (size_t i = 0; i < near.count; i++)
		if (strcasestr(near.names[i], "step"))
			list_candidate(list, near.names[i]);
	near_names_clear(&near);
	code_files_clear(&files);
}

void unmatched_steps(struct trace *trace, struct inspector *inspector, struct bpf_program *lister,
		     const char *const *hints)
{
	char *list = alloc_string("");

	for (size_t i = 0; hints[i]; i++)
		list_candidate(&list, hints[i]);
	if (!*list)
		list_own_steps(trace, inspector, lister, &list);
	trace_remark(trace, "calls", "no step boundary was passed; name %s with --step%s",
		     trace_has_step_probe(trace) ? "another" : "one", list);
	free(list);
}
