/* Feeds totals with the readings of made-up ports. */
#pragma once

#include "analysis/ports.h"
#include "model/clock.h"
#include "rows.h"

#define EPOCH_NS (1800000000 * (int64_t)NS_PER_S)
#define LINK_BYTES 12500000000.0

/* Whose row is fed next, and the second since EPOCH_NS at which it ends. */
static struct feeder {
	struct totals *totals;
	const char *host;
	double second;
} feeder;

static inline void put_stamped(void *context, const struct row *row)
{
	struct row stamped = *row;

	(void)context;
	stamped.host = feeder.host;
	stamped.timestamp_ns = EPOCH_NS + (int64_t)(feeder.second * NS_PER_S);
	totals_add(feeder.totals, &stamped);
}

#define stamp(...) feed_sink((struct row_sink){ put_stamped, NULL }, __VA_ARGS__)

static inline void begin_recording(const char *host, const char *name)
{
	if (!feeder.totals)
		feeder.totals = totals_new();
	feeder.host = host;
	feeder.second = 0;
	stamp(KIND_HEADER, "'recording':'%s'", name);
}

/* The second that ends at `second`. `place` has the device and the port; `more` starts with a
 * comma. */
static inline void reading(const char *place, int second, double sent, double received,
			   const char *more)
{
	feeder.second = second;
	stamp(KIND_PORT,
	      "%s,'state':'active','interval_ns':1000000000,'link_bytes_per_s':%.0f,"
	      "'xmit_bytes':%.0f,'rcv_bytes':%.0f,'utilization':%f%s",
	      place, LINK_BYTES, sent * LINK_BYTES, received * LINK_BYTES,
	      sent > received ? sent : received, more);
}

/* Seconds `first` to `last`, all alike. */
static inline void readings(const char *place, int first, int last, double sent, const char *more)
{
	for (int second = first; second <= last; second++)
		reading(place, second, sent, 0, more);
}

static inline void without_counters(const char *place, int second, const char *state)
{
	feeder.second = second;
	stamp(KIND_PORT, "%s,'state':'%s','interval_ns':1000000000", place, state);
}

#define LOCAL(device) "'device':'" device "','port':1"
#define LINKED(type, device, guid, port, peer, peer_guid, peer_port)                      \
	"'node_type':'" type "','device':'" device "','guid':'0x" #guid "','port':" #port \
	",'peer_device':'" peer "','peer_guid':'0x" #peer_guid "','peer_port':" #peer_port

#define HOST_UP LINKED("adapter", "n1 mlx5_0", a1, 1, "leaf", b1, 1)
#define HOST_DOWN LINKED("switch", "leaf", b1, 1, "n1 mlx5_0", a1, 1)
#define OTHER_HOST_DOWN LINKED("switch", "leaf", b1, 2, "n2 mlx5_0", a2, 1)
#define UPLINK LINKED("switch", "leaf", b1, 17, "spine1", c1, 3)
#define OTHER_UPLINK LINKED("switch", "leaf", b1, 19, "spine2", c2, 3)
#define DOWNLINK LINKED("switch", "spine1", c1, 3, "leaf", b1, 17)

static inline const struct ports *finish_ports(void)
{
	totals_finish(feeder.totals);
	return feeder.totals->ports;
}

static inline int forget_ports(void **state)
{
	(void)state;
	totals_free(feeder.totals);
	feeder.totals = NULL;
	return 0;
}
