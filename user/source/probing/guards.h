/*
 * Keeps probed files from being rewritten under their probes.
 *
 * A uprobe stays with its inode, and the kernel sets it in each new mapping: after a rewrite, in
 * the middle of some other instruction. A read lease makes a writer's open() wait until the probes
 * are off. Where a file system grants none, inotify tells of the write just after it.
 */
#pragma once

#include "target/code.h"

struct guards;

/* Blocks SIGIO, so it must come before any thread is started. One thread holds and polls. */
struct guards *guards_new(void);
void guards_free(struct guards *guards);

/*
 * Returns 0, or holds nothing: -ESTALE if the file has changed already, and -ETXTBSY while a writer
 * for whom the probes came off has it open.
 */
int guards_hold(struct guards *guards, const struct code_file *file);
void guards_release(struct guards *guards, uint64_t inode);

size_t guards_holds(const struct guards *guards, uint64_t inode);
bool guards_file_is_deleted(const struct guards *guards, uint64_t inode);

/* Readable when there may be a threat. */
int guards_fd(const struct guards *guards);

/* A file that is or will be written, or 0. It is named again until all its holds are released. */
uint64_t guards_next_threatened(struct guards *guards);
