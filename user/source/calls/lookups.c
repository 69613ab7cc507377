/* What runtimes' decoders may ask about a process. */
#include "source/calls/lookups.h"

#include <stdlib.h>
#include <sys/uio.h>

#include "model/alloc.h"
#include "probe/inspector.h"

struct process_files {
	uint32_t key;
	struct code_files *files;
	UT_hash_handle hh;
};

struct lookups {
	struct trace *trace;
	struct subject_services services;
	struct texts *texts, *notes;
	struct inspector *inspector;
	struct process_files *processes;
};

static struct process_files *files_of(const struct lookups *lookups, uint32_t key)
{
	struct process_files *found;

	HASH_FIND(hh, lookups->processes, &key, sizeof(key), found);
	return found;
}

static struct process_files *own_or_inherited_files(const struct lookups *lookups, uint32_t key)
{
	struct process_files *found;

	while (!(found = files_of(lookups, key))) {
		const struct process *process = tracker_find(lookups->trace->tracker, key);

		if (!process || process->origin != ORIGIN_FORK)
			break;
		key = process->parent_key;
	}
	return found;
}

static const char *keep(void *context, const char *text)
{
	return texts_keep(((struct lookups *)context)->texts, text);
}

static const char *keep_and_free(struct lookups *lookups, char *text)
{
	const char *kept = text ? keep(lookups, text) : NULL;

	free(text);
	return kept;
}

static const char *demangle(void *context, const char *symbol)
{
	struct lookups *lookups = context;
	const char *kept = keep(lookups, symbol);

	if (!kept || strncmp(kept, "_Z", 2) != 0)
		return kept;
	if (!*text_derived(kept))
		*text_derived(kept) =
			keep_and_free(lookups, inspector_demangle(lookups->inspector, kept));
	return *text_derived(kept);
}

static const char *function_at(void *context, uint32_t key, uint64_t address)
{
	struct lookups *lookups = context;
	const struct process_files *process = own_or_inherited_files(lookups, key);
	uint64_t offset = 0;
	const struct code_file *file =
		process ? code_files_at(process->files, address, &offset) : NULL;

	if (!file)
		return NULL;

	struct inspected_file inspected = { file->fd, process->files->root_fd, file->path };

	return keep_and_free(lookups, inspector_name_at(lookups->inspector, &inspected, offset));
}

static bool read_memory(void *context, uint32_t key, uint64_t address, void *buffer, size_t size)
{
	struct lookups *lookups = context;
	const struct process *process = tracker_find(lookups->trace->tracker, key);
	const struct process_files *known = files_of(lookups, key);
	struct iovec local = { buffer, size }, remote = { (void *)(uintptr_t)address, size };

	if (!process || !process->shared)
		return false;

	pid_t thread = known ? known->files->thread : process->pid;

	/* The state comes last: once the process has ended, the PID may be another's. */
	return process_vm_readv(thread, &local, 1, &remote, 1, 0) == (ssize_t)size &&
	       process->shared->state == PROCESS_LIVE;
}

static void note(void *context, const char *text)
{
	struct lookups *lookups = context;

	if (!texts_find(lookups->notes, text_hash(text)) && texts_keep(lookups->notes, text))
		trace_note(lookups->trace, "calls", "%s", text);
}

const struct code_files *lookups_files(const struct lookups *lookups, uint32_t key)
{
	const struct process_files *process = files_of(lookups, key);

	return process ? process->files : NULL;
}

void lookups_set_files(struct lookups *lookups, uint32_t key, struct code_files *files)
{
	struct process_files *process = files_of(lookups, key);

	if (process) {
		HASH_REMOVE(lookups->processes, process);
		code_files_clear(process->files);
		free(process->files);
		free(process);
	}
	if (!files)
		return;
	process = alloc_zeroed(1, sizeof(*process));
	process->key = key;
	process->files = files;
	HASH_ADD(hh, lookups->processes, key, sizeof(key), process);
}

const struct subject_services *lookups_services(const struct lookups *lookups)
{
	return &lookups->services;
}

struct texts *lookups_texts(const struct lookups *lookups)
{
	return lookups->texts;
}

struct lookups *lookups_new(struct trace *trace)
{
	struct lookups *lookups = alloc_zeroed(1, sizeof(*lookups));

	*lookups = (struct lookups){
		.trace = trace,
		.services = { lookups, keep, demangle, function_at, read_memory, note },
		.texts = texts_new(),
		.notes = texts_new(),
		.inspector = inspector_new(),
	};
	return lookups;
}

void lookups_free(struct lookups *lookups)
{
	if (!lookups)
		return;

	struct process_files *process = lookups->processes, *next;

	HASH_CLEAR(hh, lookups->processes);
	for (; process; process = next) {
		next = process->hh.next;
		code_files_clear(process->files);
		free(process->files);
		free(process);
	}
	inspector_free(lookups->inspector);
	texts_free(lookups->notes);
	texts_free(lookups->texts);
	free(lookups);
}
