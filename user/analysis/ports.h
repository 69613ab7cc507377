/*
 * The InfiniBand and RoCE ports of all recordings, each once however many hosts watched it, and
 * the network that they make. A figure that is not known is NAN. Text is UTF-8, but not yet safe
 * for a terminal.
 */
#pragma once

#include "analysis/thresholds.h"
#include "model/row.h"

#define PORT_BINS 128

/* clang-format off */
#define PORT_SUMS(X) \
	X(XMIT_BYTES) X(RCV_BYTES) X(XMIT_PACKETS) X(RCV_PACKETS) \
	X(LINK_DOWNED) X(LINK_RECOVERIES) X(SYMBOL_ERRORS) X(RCV_ERRORS) \
	X(LINK_INTEGRITY_ERRORS) X(BUFFER_OVERRUNS) X(XMIT_DISCARDS) \
	X(RCV_REMOTE_ERRORS) X(XMIT_CONSTRAINT_ERRORS) X(RCV_CONSTRAINT_ERRORS) X(VL15_DROPPED) \
	X(OUT_OF_BUFFER) X(OUT_OF_SEQUENCE) X(ACK_TIMEOUTS) X(RETRANSMISSIONS) \
	X(XMIT_WAIT) X(ECN_MARKED_PACKETS) X(CNP_SENT) X(CNP_HANDLED) X(CNP_IGNORED)
/* clang-format on */

enum port_sum_id {
#define PORT_SUM_ID(name) PORT_SUM_##name,
	PORT_SUMS(PORT_SUM_ID)
#undef PORT_SUM_ID
	PORT_SUM_COUNT,
	/* Those that count as errors of the port's own link. */
	PORT_FIRST_ERROR = PORT_SUM_LINK_DOWNED,
	PORT_LAST_ERROR = PORT_SUM_XMIT_DISCARDS,
};

extern const enum column_id port_sum_columns[PORT_SUM_COUNT];

enum port_direction {
	PORT_XMIT,
	PORT_RCV,
	PORT_DIRECTIONS,
};

struct port_sum {
	bool known;
	uint64_t amount;
	uint64_t time_ns; /* that it covers */
};

/* Shares of the link, 0 to 1: over time, and in the busiest reading. */
struct port_load {
	double mean, peak;
};

enum network_node_type {
	NETWORK_ADAPTER,
	NETWORK_SWITCH,
	NETWORK_ROUTER,
};

struct network_node {
	size_t index;	   /* in ports->nodes */
	char *name;	   /* "leaf1", "node3 mlx5_0"; with the GUID where others share it */
	char *description; /* the rows' `device` */
	char *host;	   /* of an adapter; NULL where not known */
	char *adapter;	   /* its name on that host, likewise */
	uint64_t guid;	   /* 0 where only the rdma source saw it */
	enum network_node_type type;
	int tier; /* 0 for an adapter; else hops to the nearest one, or 1 where there is none */
	struct port_total **ports; /* by number */
	size_t port_count;
};

struct port_total {
	char *name; /* "leaf1/7", "node3 mlx5_0/1" */
	struct network_node *node;
	int64_t number;
	struct port_total *peer; /* NULL where not known */
	struct cable *cable;	 /* likewise */
	bool observed;		 /* false for one that is only known as another's peer */

	/* The latest that is known; NULL or 0 for none. */
	char *observer; /* the host that read it; its own, if that did */
	char *state, *link_layer, *saturated, *link_speed, *best_link_speed;
	int64_t lid, link_width, best_link_width, link_bytes_per_s;
	bool was_active, was_inactive;

	struct port_sum sums[PORT_SUM_COUNT];
	uint64_t errors;			/* PORT_FIRST_ERROR to PORT_LAST_ERROR */
	struct port_load load;			/* of each reading's busier direction */
	struct port_load ways[PORT_DIRECTIONS]; /* of one direction */

	struct port_history *history; /* private to analysis/fabric */
};

struct cable {
	struct port_total *ends[2]; /* that of the lower tier first */
	struct port_load ways[2];   /* of what ends[i] sent */
	struct port_load load;	    /* the greater of those */
	int64_t bytes_per_s;	    /* 0 where not known */
	bool is_down;		    /* at the end */
};

/* A port in one bin of time. */
struct port_sample {
	double utilization[PORT_DIRECTIONS];
	double wait_per_s, errors_per_s;
};

enum hot_spot_rule {
	HOT_SPOT_ERRORS,
	HOT_SPOT_DEGRADED,
	HOT_SPOT_IMBALANCE,
	HOT_SPOT_HOT,
	HOT_SPOT_CONGESTION,
	HOT_SPOT_RULES,
};

extern const char *const hot_spot_rule_names[HOT_SPOT_RULES]; /* "port_errors", ... */

/* One case of one rule. A cable has at most one for each rule. */
struct hot_spot {
	enum hot_spot_rule rule;
	const struct port_total *port;	  /* the end that shows it best; the other is its peer */
	enum port_direction direction;	  /* hot, imbalance, congestion: as `port` sees it */
	const struct port_total *sibling; /* imbalance */
	int64_t first_ns, last_ns;	  /* when, since the Unix epoch */
	uint64_t duration_ns;		  /* how much of that time it held; 0 for errors */
	/*
	 * Meanwhile. Hot and imbalance: utilisation. Congestion: ticks, or with `is_roce` marks and
	 * notifications, a second. Errors: their number at both ends. Degraded: the link's share
	 * of its best rate.
	 */
	double value;
	double sibling_value; /* imbalance: its utilisation meanwhile */
	bool is_roce;
	bool died, flapped, silent, stuck; /* errors */
};

struct link_rate {
	int64_t bytes_per_s; /* 0 for those whose rate is not known */
	size_t links;
};

struct network_configuration {
	size_t hosts, adapters, switches, routers;
	size_t ports, active_ports; /* of the observed ones; active at some time */
	size_t links;		    /* cables, and active ports whose peer is not known */
	struct link_rate *rates;    /* fastest first */
	size_t rate_count;
	int tiers; /* of switches */
};

/* All but `dropped` is filled in by ports_finish(). */
struct ports {
	struct network_node **nodes; /* by tier, then by name, with numbers in numeric order */
	struct port_total **items;   /* the observed ports, in the order of their nodes */
	struct cable *cables;
	struct hot_spot *hot_spots; /* by rule, then the worst first */
	size_t node_count, count, cable_count, hot_spot_count;

	struct network_configuration configuration;
	double mean_utilization; /* the links' load.mean, averaged */
	double peak_utilization;

	/* The grid of all time series. */
	int64_t start_ns; /* of bin 0, since the Unix epoch */
	int64_t bin_ns;
	size_t bin_count;	   /* at most PORT_BINS */
	int64_t first_ns, last_ns; /* what the readings cover */

	uint64_t dropped;	    /* rows, for want of room */
	struct port_intake *intake; /* private to analysis/fabric */
};

struct ports *ports_new(void);
void ports_free(struct ports *ports);
void ports_add(struct ports *ports, const struct row *row, const struct thresholds *thresholds);
void ports_finish(struct ports *ports, const struct thresholds *thresholds);

struct port_sample ports_sample(const struct ports *ports, const struct port_total *port,
				size_t bin);
double port_per_second(const struct port_total *port, enum port_sum_id id);

/* An array to free() of ports->count ports, ended by NULL: the busiest first. */
const struct port_total **ports_by_load(const struct ports *ports);

const char *network_node_type_name(enum network_node_type type); /* adapter, switch, router */

/* Text to free(): its figures in a few words, such as "96% for 12 s" or "symbol_errors 40". */
char *hot_spot_figures(const struct hot_spot *spot);
