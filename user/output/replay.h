/* Follows rows that are read again, and tells what the finished totals know about each. */
#pragma once

#include "analysis/cluster/cluster.h"
#include "analysis/totals.h"

/* Start with { totals }. */
struct replay {
	const struct totals *totals;
	char *recording;    /* of the last header */
	struct parts parts; /* only its origin and offset mean something */
};

void replay_clear(struct replay *replay);

/* Copies `row`, with its `recording`, and with a `start_ns` that counts from parts.origin_ns. */
void replay_scope(struct replay *replay, const struct row *row, struct row *scoped);

/* These take a scoped row. The first two give NULL, and the last CLUSTER_UNKNOWN, for none. */
const struct row *replay_process(const struct replay *replay, const struct row *row);
const struct cluster_rank *replay_member(const struct replay *replay, const struct row *row);
int64_t replay_rank(const struct replay *replay, const struct row *row);

/* A hex, histogram or array column as ASCII text, to free(). The last two are JSON. */
char *replay_spell(const struct row *row, enum column_id column);
