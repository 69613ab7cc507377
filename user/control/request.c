/* Writes and reads a request. */
#include "control/request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/quantities.h"
#include "model/alloc.h"

#define PROTOCOL "stepscope-ctl-1"

/* The words before the arguments. Their count tells a whole request from one cut short. */
enum {
	VERSION,
	VERB,
	TRACE,
	WAIT,
	NAMES_PIDS,
	PID_NS,
	MOUNT_NS,
	COUNT,
	UID,
	GID,
	PATH,
	FIXED
};

const char *const request_verbs[REQUEST_VERB_COUNT] = { "start", "stop", "status" };

struct bytes {
	char *start;
	size_t size, capacity;
};

static void add_word(struct bytes *bytes, const char *word)
{
	do
		*ARRAY_PUSH(bytes->start, bytes->size, bytes->capacity) = *word;
	while (*word++);
}

char *request_format(const struct request *request, size_t *size)
{
	const uint64_t numbers[] = { request->trace,	       request->wait,
				     request->names_pids,      request->pid_namespace,
				     request->mount_namespace, request->argument_count };
	struct bytes bytes = { 0 };
	char digits[24];

	add_word(&bytes, PROTOCOL);
	add_word(&bytes, request_verbs[request->verb]);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		snprintf(digits, sizeof(digits), "%" PRIu64, numbers[i]);
		add_word(&bytes, digits);
	}
	add_word(&bytes, request->sudo_uid);
	add_word(&bytes, request->sudo_gid);
	add_word(&bytes, request->path);
	for (size_t i = 0; i < request->argument_count; i++)
		add_word(&bytes, request->arguments[i]);
	*size = bytes.size;
	return bytes.start;
}

const char *request_parse(struct request *request, const char *bytes, size_t size)
{
	const char *words[FIXED], *at = bytes, *end = bytes + size;
	uint64_t numbers[FIXED];

	if (size < sizeof(PROTOCOL) || memcmp(bytes, PROTOCOL, sizeof(PROTOCOL)) != 0)
		return "is not in this daemon's protocol";
	for (size_t i = 0; i < FIXED; i++, at += strlen(at) + 1) {
		if (at == end || end[-1])
			return "is cut short";
		words[i] = at;
		if (i >= TRACE && i <= COUNT && !parse_count(at, &numbers[i]))
			return "has text in a number's place";
	}
	*request = (struct request){
		.trace = numbers[TRACE],
		.wait = numbers[WAIT],
		.names_pids = numbers[NAMES_PIDS],
		.pid_namespace = numbers[PID_NS],
		.mount_namespace = numbers[MOUNT_NS],
		.sudo_uid = words[UID],
		.sudo_gid = words[GID],
		.path = words[PATH],
	};
	for (; at < end && request->argument_count < REQUEST_MAX_ARGUMENTS; at += strlen(at) + 1) {
		if (strcmp(at, "--") == 0)
			return "holds a command";
		request->arguments[request->argument_count++] = at;
	}
	if (at < end || request->argument_count != numbers[COUNT])
		return "has the wrong number of arguments";
	if (*request->path && *request->path != '/')
		return "has a relative path";
	for (; request->verb < REQUEST_VERB_COUNT; request->verb++)
		if (strcmp(words[VERB], request_verbs[request->verb]) == 0)
			return NULL;
	return "has an unknown verb";
}

uint64_t request_namespace(const char *name)
{
	char *path = alloc_printf("/proc/self/ns/%s", name);
	struct stat status;
	uint64_t inode = stat(path, &status) == 0 ? status.st_ino : 0;

	free(path);
	return inode;
}
