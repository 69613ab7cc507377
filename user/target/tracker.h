/* The kernel's filter and the ring: who is traced right now, and their records. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "probe/programs.h"
#include "target/roster.h"
#include "target/target.h"

struct tracker;

struct tracker_limits {
	uint32_t ring_bytes;	   /* a power of two */
	uint32_t stack_ring_bytes; /* likewise, or 0 where no stacks are taken */
	uint32_t processes;
};

/* Prints the cause and returns NULL on failure. */
struct tracker *tracker_open(const struct target *target, struct tracker_limits limits,
			     struct tracker_listener listener);
/* The same, but leaves the cause in `refusal`, to free(). */
struct tracker *tracker_try(const struct target *target, struct tracker_limits limits,
			    struct tracker_listener listener, char **refusal);
void tracker_close(struct tracker *tracker);

/* The sources that are loaded from now on can take stacks. */
void tracker_allow_stacks(struct tracker *tracker);

/* Loads and attaches a source's programs for one method, on the tracker's maps. */
int tracker_load_source(struct tracker *tracker, struct bpf_object_skeleton *skeleton,
			enum method method);

/* Where the sources' programs for system calls are. */
struct dispatch *tracker_dispatch(struct tracker *tracker);

/* The settings that all programs read, and the map of struct step_state by key. */
volatile struct control *tracker_control(const struct tracker *tracker);
int tracker_steps_fd(const struct tracker *tracker);

/* Any of the maps named ss_*. */
struct bpf_map *tracker_map(const struct tracker *tracker, const char *name);
/* The memory of one that is an array; NULL with errno set on failure. Unmapping NULL does nothing.
 */
void *tracker_map_array(const struct tracker *tracker, const char *name);
void tracker_unmap_array(const struct tracker *tracker, const char *name, volatile void *memory);

/* The index in ss_processes of a process that has not ended. */
uint32_t tracker_slot(const struct tracker *tracker, const struct process *process);

/* Has a process traced from its next exec. */
int tracker_arm(struct tracker *tracker, pid_t pid);

/* Admits the target's existing processes and threads. */
int tracker_admit(struct tracker *tracker);

/* Starts or stops the counting of all sources at once. The latter returns its time. */
void tracker_start(struct tracker *tracker);
int64_t tracker_stop(struct tracker *tracker);
/* That time again, and INT64_MAX before it. */
int64_t tracker_stopped_ns(const struct tracker *tracker);

/* Readable when the ring wants draining. */
int tracker_fd(const struct tracker *tracker);
void tracker_drain(struct tracker *tracker);

/* Hands the listener all that has happened up to now, the news in sleeping threads included. */
int tracker_sweep(struct tracker *tracker);

/* To be called after each periodic sweep. Forgets processes that ended two ticks ago. */
void tracker_tick(struct tracker *tracker);

/* After the stop: ends every process that is still traced, as of then. */
void tracker_end_all(struct tracker *tracker);

/* Whether any traced process is still running. */
bool tracker_has_processes(struct tracker *tracker);
/* The living ones, with those of which the listener has yet to hear. */
size_t tracker_count_admitted(const struct tracker *tracker);

/* The first process that is known; hh.next leads to the others. */
struct process *tracker_processes(const struct tracker *tracker);
struct process *tracker_find(const struct tracker *tracker, uint32_t key);

/* Since the start. */
uint64_t tracker_lost(const struct tracker *tracker, enum unit unit, enum cause cause);
uint64_t tracker_missed(const struct tracker *tracker);
