/* The totals of sampled accesses. The methods' samples mean different things, and are kept apart.
 */
#pragma once

#include "analysis/sites.h"
#include "analysis/tally.h"

enum access_method {
	ACCESS_HINTING_FAULTS,
	ACCESS_PMU,
	ACCESS_METHODS
};

extern const char *const access_method_names[ACCESS_METHODS];

/* Each entry has samples and remote_samples. */
struct accesses_total {
	uint64_t samples, remote_samples;
	struct tally matrix;  /* cpu_node, page_node */
	struct tally threads; /* recording, key, tid: pid */
	struct tally regions; /* recording, region: key, pid */
	struct tally sites;   /* recording, site: site_estimated */
};

void accesses_init(struct accesses_total totals[ACCESS_METHODS]);
void accesses_clear(struct accesses_total totals[ACCESS_METHODS]);

/* Takes an access row, which must carry its header's `recording`. */
void accesses_add(struct accesses_total totals[ACCESS_METHODS], const struct row *row);

bool accesses_are_truncated(const struct accesses_total totals[ACCESS_METHODS]);

/*
 * The sites merged by the user's own line, over all recordings; to tally_clear(). An entry has
 * name (the line in words), and function, file, line and module where they are known.
 */
struct tally accesses_by_line(const struct accesses_total *total, const struct site_table *sites);

/* As tally_by_weight(), but those with the most remote samples come first. */
const struct entry **accesses_ranked(const struct tally *tally);
