/* What is kept of a port's readings, and the steps that make struct ports of them. */
#pragma once

#include "analysis/interner.h"
#include "analysis/ports.h"

/* One row, in the terms of the analysis. */
struct port_reading_figures {
	int64_t start_ns, end_ns;
	double utilization, ways[PORT_DIRECTIONS];
	double wait, marks, errors;
	double link_share; /* of its best rate */
	bool is_silent;
};

/* Those with a direction are followed by the same for PORT_RCV. */
enum port_condition {
	PORT_IS_HOT,
	PORT_IS_HIGH = PORT_IS_HOT + PORT_DIRECTIONS,
	PORT_IS_LOW = PORT_IS_HIGH + PORT_DIRECTIONS,
	PORT_IS_WAITING = PORT_IS_LOW + PORT_DIRECTIONS,
	PORT_IS_MARKED,
	PORT_IS_ERRING,
	PORT_IS_DEGRADED,
	PORT_IS_SILENT,
	PORT_CONDITIONS,
};

/* Readings that met a condition. */
struct port_stretch {
	int64_t first_ns, last_ns;
	double time_ns, weighted; /* the latter is their values times their lengths */
	uint64_t readings;
};

struct port_episode {
	struct port_stretch all, longest;
	bool is_sustained;
};

struct port_link_state {
	int64_t width, best_width;
	char speed[8], best_speed[8];
	double share;
};

struct port_history {
	struct port_view *views; /* one for each recording */
	size_t view_count;
	struct port_bin *bins; /* PORT_BINS of them, or NULL */

	int64_t first_ns, last_ns;
	int64_t first_active_ns, last_active_ns, last_down_ns; /* 0 for never */
	int64_t state_ns, peer_ns, saturated_ns;	       /* when each was last told */
	struct port_total *named_peer;
	struct port_link_state worst_link; /* its width is 0 if it was never below its best */

	struct port_episode episodes[PORT_CONDITIONS]; /* from port_views_finish() */
};

struct node_slot {
	struct network_node node;
	int64_t described_ns; /* by a row of its own; 0 for one that is only a peer */
	uint64_t local_guid;  /* as its own host tells it; 0 where not known */
	size_t port_capacity;
	unsigned int host_hash; /* of the host's short name */
	bool is_merged;		/* into the fabric's node for the same adapter */
};

struct port_intake {
	struct interner nodes; /* struct node_slot */
	struct interner ports; /* struct port_total, then its history */
	size_t view_count;
	double reading_ns, readings;
	bool is_finished;
};

/* The fabric's node with that GUID, or NULL. */
struct network_node *ports_find_node(struct ports *ports, uint64_t guid);

/* NULL where there is no room. */
struct port_total *ports_port_of(struct ports *ports, struct network_node *node, int64_t number);

/* Moves all that is known of `from`, the same port as its own host saw it, to `into`. */
void ports_absorb(struct port_total *into, struct port_total *from);

/* Returns false where there is no room for another recording's view. */
bool port_views_add(struct ports *ports, struct port_history *history, const struct row *row,
		    const struct port_reading_figures *figures,
		    const struct thresholds *thresholds);
void port_views_move(struct port_history *into, struct port_history *from);
void port_views_finish(struct port_total *port);

void port_series_add(struct ports *ports, struct port_history *history,
		     const struct port_reading_figures *figures,
		     const struct thresholds *thresholds);
void port_series_move(struct port_history *into, struct port_history *from);
void port_series_finish(struct ports *ports);

/* When `low` was surely below the low threshold while `high` was above the high one. */
struct port_stretch port_series_contrast(const struct ports *ports, const struct port_total *high,
					 const struct port_total *low,
					 enum port_direction direction);

void topology_build(struct ports *ports);

/* Whether both are adapters of one host. */
bool topology_share_host(const struct network_node *a, const struct network_node *b);

/* Whether they are equal, or one is the other's short form. */
bool topology_same_host_name(const char *a, const char *b);

void hot_spots_find(struct ports *ports, const struct thresholds *thresholds);

/* Whether that counter is at its largest value. */
bool port_is_stuck(const struct port_total *port, enum port_sum_id id);

static inline double port_stretch_mean(const struct port_stretch *stretch)
{
	return stretch->time_ns > 0 ? stretch->weighted / stretch->time_ns : 0;
}
