/* Each process's last signs of life: its calls, and its pending rows. */
#pragma once

#include "analysis/tally.h"

/* Times are by the recording's own clock, and 0 where there was no such row. */
struct hang_signs {
	struct entry entry; /* recording, key */
	int64_t active_ns;  /* the end of the last interval in which a call began or returned */
	int64_t pending_ns;
};

void hang_signs_init(struct tally *signs);
void hang_signs_add(struct tally *signs, const struct row *row);

/* Never NULL. */
const struct hang_signs *hang_signs_of(const struct tally *signs, const char *recording,
				       int64_t key);
