/* The probes that are in place, by process and file. No site is ever attached twice. */
#pragma once

#include "probe/uprobes.h"
#include "source/calls/plans.h"

struct attachments;

/* A process, or with all fields 0 every process. */
struct owner {
	uint32_t key;
	pid_t pid, thread;
	bool with_dear; /* sites that are marked so */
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

/* Detaches a process's probes that hang on another thread, which has exited. */
void attachments_drop_orphans(struct attachments *attachments, uint32_t key, pid_t thread);

/* Readable when a probed file is to be rewritten; the next function then detaches from it, and says
 * if it did. */
int attachments_watch_fd(const struct attachments *attachments);
bool attachments_drop_rewritten(struct attachments *attachments);
