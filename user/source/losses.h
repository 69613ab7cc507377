/* Turns the kernel's loss counters into `loss` rows. */
#pragma once

#include "source/sources.h"

/* What has been written so far. Start from zeroes. */
struct losses {
	uint64_t counted[UNIT_COUNT][CAUSE_COUNT];
	uint64_t missed[SOURCE_COUNT + 1]; /* the tracker's last */
	uint64_t total;
};

/* Writes the interval's rows. */
void losses_collect(struct losses *losses, struct source_set *set);
