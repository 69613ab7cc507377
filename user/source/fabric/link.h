/* A link's width and speed, from the PortInfo of its ends. */
#pragma once

#include "source/rdma/port.h"

struct ib_library;

/* X(name, gigabits a second on a lane, as advertised), the slowest first. */
/* clang-format off */
#define LINK_SPEEDS(X) \
	X(SDR, 2.5) X(DDR, 5) X(QDR, 10) X(FDR10, 10) X(FDR, 14) X(EDR, 25) X(HDR, 50) X(NDR, 100) \
	X(XDR, 200)
/* clang-format on */

#define LINK_SPEED_ID(name, gigabits) LINK_##name,
enum link_speed {
	LINK_UNKNOWN,
	LINK_SPEEDS(LINK_SPEED_ID) LINK_SPEED_COUNT
};

/* Each is 0 where it is unknown. */
struct link_rate {
	uint8_t width, speed;
};

struct link_end {
	uint8_t info[64];	 /* PortInfo */
	uint8_t vendor_info[64]; /* Mellanox's ExtendedPortInfo, which alone tells of FDR10 */
	uint32_t capabilities, capabilities2; /* a switch has them in its port 0 */
};

struct link_rate link_active(const struct ib_library *ib, const struct link_end *end);

/* The most that both ends support and that at least one of them has enabled. */
struct link_rate link_best(const struct ib_library *ib, const struct link_end *one,
			   const struct link_end *other);

/* NULL where it is unknown. */
const char *link_speed_name(enum link_speed speed);

struct port_link link_capacity(struct link_rate rate);
