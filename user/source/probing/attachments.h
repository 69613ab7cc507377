/* The probes that are in place, by process and file. No site is ever attached twice. */
#pragma once

#include "probe/uprobes.h"
#include "source/probing/shutters.h"
#include "target/code.h"

struct attachments;

/* A process, or with all fields 0 every process. */
struct owner {
	uint32_t key;
	pid_t pid, thread;
	bool with_dear; /* sites that are marked so */
};

/* `shutters` is NULL where no probe is ever thinned. */
struct attachments *attachments_new(struct uprobe_programs programs, struct shutters *shutters);
void attachments_free(struct attachments *attachments);

/*
 * Attaches those of the sites that neither the owner nor everyone has yet; for everyone, not those
 * marked per_process. Returns how many, or a negative errno, after which they are not tried again;
 * but after -ETXTBSY, for a file that a writer has open, they may be.
 */
ssize_t attachments_add(struct attachments *attachments, struct owner owner,
			const struct code_file *file, const struct site *sites, size_t count);

/* Whether the process maps a file that is probed. */
bool attachments_exist(const struct attachments *attachments, uint32_t key);
void attachments_drop(struct attachments *attachments, uint32_t key);

/*
 * Detaches a process's probes that hang on a thread which has exited, or on a deleted file that it
 * maps no more.
 */
void attachments_prune(struct attachments *attachments, uint32_t key,
		       const struct code_files *files);

/* While there is attaching to do, detaching waits. */
void attachments_set_busy(struct attachments *attachments, bool busy);

/*
 * Readable when a probed file is to be rewritten. The next function then detaches from it, and
 * names each process that maps it, with the time from which that has no probes.
 */
int attachments_watch_fd(const struct attachments *attachments);
void attachments_drop_rewritten(struct attachments *attachments,
				void (*bared)(void *context, uint32_t key, pid_t pid,
					      int64_t since_ns),
				void *context);
