/* Starts the `record` of an on-demand trace, and lets that tell when it is tracing. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "control/request.h"

/* How record reaches, and so names, a folder that is mounted only for the client. */
#define LAUNCH_PATH_FOLDER "/proc/self/fd/4/"

struct launched {
	pid_t pid;
	int pidfd;
	int log;   /* its standard error */
	int ready; /* yields a struct launch_ready once it is tracing, or waits for its time */
};

/* A pipe carries this much in one piece. */
struct launch_ready {
	int64_t start_at_ns;			 /* since the Unix epoch, or 0 */
	char target[PIPE_BUF - sizeof(int64_t)]; /* in words */
};

/* `folders` are the request's. Returns 0 or a negative errno, and never waits for a file. */
int launch_record(struct launched *launched, const struct request *request,
		  const int folders[FOLDER_COUNT], const char *path);

/* In `record`: whether a daemon launched it. If so, it takes its name and its descriptors. */
bool launch_adopt(void);
void launch_report_ready(const char *target, int64_t start_at_ns);
