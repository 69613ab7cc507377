/* Sets of ranks, told as ranges. */
#pragma once

#include <jansson.h>

#include "analysis/cluster/cluster.h"

/* All zeros is empty. */
struct hang_set {
	uint64_t *mask; /* of global ranks */
	size_t words;
	size_t count;	/* with those whose global rank is unknown */
	size_t unnamed; /* those */
	int64_t pid;	/* of the first of those, or 0 */
};

/* `rank` may be CLUSTER_UNKNOWN. */
void hang_set_add_number(struct hang_set *set, int64_t rank);
void hang_set_add(struct hang_set *set, const struct cluster_rank *rank);
void hang_set_add_unnamed(struct hang_set *set, size_t count);
void hang_set_clear(struct hang_set *set);

/* Whether they share a rank whose number is known. */
bool hang_set_meets(const struct hang_set *set, const struct hang_set *other);

/* Text to free(): "ranks 0-5,7", cut short where it is long. */
char *hang_set_words(const struct hang_set *set);
/* {"count": 7, "ranks": "0-5,7"} */
json_t *hang_set_json(const struct hang_set *set);
