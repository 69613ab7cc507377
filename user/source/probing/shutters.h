/*
 * Takes bundles of probes off a process, and puts them back, for a while or for good.
 *
 * Each such job has a thread of its own: detaching waits for the kernel, and the prober may be
 * reading a large file just when a window has to close.
 */
#pragma once

#include "probe/uprobes.h"
#include "source/probing/plan.h"

#define BUNDLE_EXACT 0 /* of the probes that never come off */

struct shutters;
struct shutter; /* of one bundle of one process */
struct shutter_part;

struct shutters_setup {
	struct uprobe_programs programs;
	bool file_wide; /* one shutter, of key 0, serves every process */
	void *context;
	/* Runs in the prober's thread. */
	uint32_t (*bundle_of)(void *context, union cookie cookie);
	/* The cookie for an opening, which are numbered from 1. Runs in any thread. */
	union cookie (*reopened)(union cookie cookie, uint32_t opening, bool is_window);
};

struct shutters *shutters_new(struct shutters_setup setup);
/* When every shutter is released, and every part removed. */
void shutters_free(struct shutters *shutters);

/* For the prober's thread. */

/* Also notes what a hit on the site costs. */
uint32_t shutters_classify(struct shutters *shutters, int file_fd, const struct site *site);
/* Attaches, unless the bundle is off just now. Returns NULL with errno set on failure. */
struct shutter_part *shutters_add(struct shutters *shutters, uint32_t key, uint32_t bundle,
				  const struct uprobe_request *request);
/* Waits for a job that is under way. Returns the probes that are left to detach, or NULL. */
struct uprobes *shutters_remove(struct shutter_part *part);

/* For the main thread. */

enum shutter_event_type {
	SHUTTER_OPENED, /* all probes are on */
	SHUTTER_CLOSED, /* the first may be off */
	SHUTTER_DONE,	/* the job has ended, well or not */
};

struct shutter_event {
	enum shutter_event_type type;
	uint32_t key, bundle;
	int64_t time_ns;
	bool is_window;
	int64_t lingered_ns; /* for which probes may have trapped after they had stopped counting */
};

bool shutters_is_stepped(const struct shutters *shutters, uint16_t probe, enum action action);

struct shutter *shutters_hold(struct shutters *shutters, uint32_t key, uint32_t bundle);
void shutter_release(struct shutter *shutter);

/* One job at a time, which ends with SHUTTER_DONE. */
void shutter_close(struct shutter *shutter);
void shutter_expose(struct shutter *shutter, int64_t start_ns, int64_t length_ns);
void shutter_open(struct shutter *shutter);

/* Takes the oldest event, if that is no later than `until_ns`, which must have passed. */
bool shutters_take_event(struct shutters *shutters, int64_t until_ns, struct shutter_event *event);
