/* Everything that is sent into the fabric, at a set pace. Each query is a Get. */
#pragma once

#include "source/fabric/board.h"
#include "source/fabric/library.h"

struct queries {
	struct ib_library ib;
	struct board *board;
	char adapter[UMAD_CA_NAME_LEN];
	int adapter_port;
	struct ibmad_port *channel;
	int64_t gap_ns, next_ns;
};

/* What a node's performance agent offers. Start from zeroes. */
struct counter_support {
	bool known, wait, wide_traffic, wide_errors;
};

/* `local` is ADAPTER[:PORT], or empty. Here and below, a local failure ends the process. */
void queries_open(struct queries *queries, struct board *board, const char *local, uint32_t rate);

/* Sleeps until the source calls, or for that long unless it is negative. */
void queries_listen(int64_t duration_ns);

/* `cost_ns` is the time that it took, or the time that its queries are worth if that is more. */
ibnd_fabric_t *queries_discover(struct queries *queries, int64_t *cost_ns);

/* These return whether the port answered. */
bool queries_port_info(struct queries *queries, const ib_dr_path_t *path, unsigned int number,
		       uint8_t info[IB_SMP_DATA_SIZE]);
bool queries_support(struct queries *queries, const struct fabric_reading *port,
		     struct counter_support *support);
/* Sets the reading's values, counter_bits and time. */
bool queries_counters(struct queries *queries, struct counter_support support,
		      struct fabric_reading *reading);
