/*
 * What ctl asks of the daemon: words that each end in NUL, since paths and symbols may hold any
 * other byte. The daemon answers with a JSON object per line: "trace" with perhaps "log", and at
 * last "done" or "error".
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REQUEST_MAX_BYTES (128 << 10)
#define REQUEST_MAX_ARGUMENTS 4096

enum request_verb {
	REQUEST_START,
	REQUEST_STOP,
	REQUEST_STATUS,
	REQUEST_VERB_COUNT,
};

/* The descriptors that come with a start's first byte; the second only if it has a path. */
enum {
	FOLDER_CURRENT,
	FOLDER_OF_PATH,
	FOLDER_COUNT,
};

struct request {
	enum request_verb verb;
	uint64_t trace; /* to stop; 0 for all */
	bool wait, names_pids;
	uint64_t pid_namespace, mount_namespace;
	const char *sudo_uid, *sudo_gid; /* empty without sudo */
	const char *path;		 /* absolute, or empty for the daemon's choice */
	size_t argument_count;
	const char *arguments[REQUEST_MAX_ARGUMENTS]; /* of record */
};

extern const char *const request_verbs[REQUEST_VERB_COUNT];

/* Returns bytes to free(). */
char *request_format(const struct request *request, size_t *size);

/* Returns NULL, or what is wrong. The request borrows from `bytes`, which may be anything. */
const char *request_parse(struct request *request, const char *bytes, size_t size);

/* Tells this process's namespace of that name ("pid", "mnt") from others; 0 if unknown. */
uint64_t request_namespace(const char *name);
