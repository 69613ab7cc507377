/* Cuts the time for which a process's devices were busy at the boundaries of its steps. */
#pragma once

#include "source/device/occupancy.h"

#define MAX_DEVICES 64 /* more are timed, but not counted */

/* A row of steps; or with epoch 0, the time after a window of steps. */
struct timed_step {
	uint32_t epoch;
	int64_t number; /* negative where unknown */
	int64_t start_ns, end_ns;
	struct device_figures figures;
	int devices;
	bool is_spoilt;
};

/* Start from zeroes. */
struct step_shares {
	struct timed_step *items; /* in order of time; the last has no end yet */
	size_t count, capacity;
	size_t reached; /* those whose start has been passed; all but the last have figures */
	struct occupancy occupancy;
	struct device_figures at_boundary;
	struct {
		uint32_t number;
		int64_t reach_ns;
	} devices[MAX_DEVICES];
	size_t device_count;
};

void step_shares_clear(struct step_shares *steps);

void step_shares_begin(struct step_shares *steps, uint32_t epoch, int64_t number, int64_t time_ns);

/* Work comes in order of `start_ns`, and after the boundaries before it. */
void step_shares_add(struct step_shares *steps, const struct work *work, int64_t start_ns);
/* All work that started before this time has been added. */
void step_shares_reach(struct step_shares *steps, int64_t time_ns);
/* Work may be missing between these times. */
void step_shares_spoil(struct step_shares *steps, int64_t since_ns, int64_t until_ns);

/* NULL before the first that is still kept. */
const struct timed_step *step_shares_at(const struct step_shares *steps, int64_t time_ns);
/* NULL unless the figures of exactly this step are known. */
const struct timed_step *step_shares_known(const struct step_shares *steps, int64_t start_ns,
					   int64_t end_ns);
