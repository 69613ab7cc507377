/*
 * The tracer's end of libstepscope.so: finds each traced process's channel, and hands what is in it
 * to the sources that listen. `channels` is trace->channels; it may be NULL, and then has none.
 */
#pragma once

#include "inject/records.h"
#include "source/trace.h"

struct channels;
struct channel; /* of one process image: fork and exec each give a new one */

/* Every function may be NULL. Notes and drops of the topic become rows without the listener. */
struct channel_listener {
	void *context;
	const char *source, *unit; /* for those rows: "device", "device_work" */
	/* After the source's process_began(), and before the topic is asked for unless is_whole. */
	void (*opened)(void *context, struct channel *channel);
	/*
	 * A private, aligned copy with a zero byte after it. Type, size and content are untrusted.
	 * Records come at any time, and all that were put before a sweep come before its swept().
	 */
	void (*record)(void *context, struct channel *channel, unsigned int type,
		       const void *record, size_t size);
	/* Whether the end of the trace should wait for more records; it does so for up to 1 s. */
	bool (*is_owed)(void *context, struct channel *channel);
	/*
	 * The last call, with all records passed on and the heap's area still readable: before the
	 * source's process_ended(), or at the end of a trace before its finish().
	 */
	void (*closed)(void *context, struct channel *channel);
};

/* In a source's start(). The topic is asked for while the trace counts. One listener a topic. */
void channels_listen(struct channels *channels, enum inject_topic topic,
		     struct channel_listener listener);

/* Whether the command is started with --inject, or a process named with -p has the library. */
bool channels_expected(const struct channels *channels);

/* NULL unless it is open: between opened() and closed(). */
struct channel *channels_find(const struct channels *channels, const struct process *process);

/* Looks once more for a channel. Whether it has opened now, or the library has yet to start. */
bool channels_await(struct channels *channels, const struct process *process);

/* Whether a running process has the library mapped now, channel or not. Reads /proc. */
bool process_has_library(pid_t pid);

struct process *channel_process(const struct channel *channel);

/* Whether it has been recording for this trace since the process began, so has no earlier counts.
 */
bool channel_is_whole(const struct channel *channel);

/* Grows whenever records of the topic were lost. Up to date in swept() and closed(). */
uint64_t channel_drops(const struct channel *channel, enum inject_topic topic);

/* INJECT_HEAP_AREA_SIZE bytes, writable, which the job can change at any moment. */
volatile void *channel_heap_area(const struct channel *channel);

/* A thread's ID in the job's PID namespace as rows have it; 0 where it is unknown. */
int channel_tid(struct channel *channel, int32_t job_tid);

/* A time of the job's as the tracer's CLOCK_MONOTONIC has it; 0 stays 0. */
int64_t channel_time_ns(const struct channel *channel, int64_t job_ns);

/* A pointer that is the topic's listener's to use; NULL at first. */
void **channel_slot(struct channel *channel, enum inject_topic topic);

/* For the recorder. */

struct channels *channels_new(struct trace *trace);
void channels_free(struct channels *channels);

/* Readable when a process hands over its channel; or -1. */
int channels_fd(const struct channels *channels);
/* NAME=VALUE, to free(), by which the command's processes do so from their start; or NULL. */
char *channels_variable(const struct channels *channels);

void channels_begin(struct channels *channels);
void channels_process_began(struct channels *channels, struct process *process);
void channels_process_ended(struct channels *channels, struct process *process);

/* Does what is due, and returns by when it wants to be called again. */
int64_t channels_serve(struct channels *channels);
/* Passes on all that has been put. */
void channels_sweep(struct channels *channels);
/* Closes all, and leaves the library idle. */
void channels_finish(struct channels *channels);
/* Writes the interval's loss rows, and returns their sum. */
uint64_t channels_collect(struct channels *channels);
