/* The probes that are in place, by process and file. No site is ever attached twice. */
#pragma once

#include "probe/uprobes.h"
#include "source/calls/plans.h"

struct attachments;

/* A process, or with all fields 0 every process. */
struct owner {
	uint32_t key;
	pid_t pid, thread;
};

struct attachments *attachments_new(struct uprobe_programs programs);
void attachments_free(struct attachments *attachments);

/*
 * Attaches those of the sites that neither the owner nor everyone has yet; for everyone, not those
 * marked per_process. Returns how many, or a negative errno, after which they are not tried again.
 */
ssize_t attachments_add(struct attachments *attachments, struct owner owner,
			const struct code_file *file, const struct site *sites, size_t count);

bool attachments_exist(const struct attachments *attachments, uint32_t key);
void attachments_drop(struct attachments *attachments, uint32_t key);

/* Detaches a process's probes that hang on a thread which is not among those of `files`. */
void attachments_drop_orphans(struct attachments *attachments, uint32_t key,
			      const struct code_files *files);

/*
 * A probe on a file that is rewritten in place would land inside the new instructions. This is
 * readable when that has happened; the next function then detaches them, and says if there were
 * any.
 */
int attachments_watch_fd(const struct attachments *attachments);
bool attachments_drop_rewritten(struct attachments *attachments);
