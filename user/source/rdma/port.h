/* The arithmetic of a port, wherever its counters were read: two readings make a row. */
#pragma once

#include "source/node/counter.h"

/* X(name), each of which is also a column. */
/* clang-format off */
#define PORT_COUNTERS(X) \
	X(XMIT_BYTES) X(RCV_BYTES) X(XMIT_PACKETS) X(RCV_PACKETS) X(XMIT_WAIT) \
	X(SYMBOL_ERRORS) X(RCV_ERRORS) X(XMIT_DISCARDS) X(LINK_DOWNED) X(LINK_RECOVERIES) \
	X(LINK_INTEGRITY_ERRORS) X(BUFFER_OVERRUNS) X(RCV_REMOTE_ERRORS) \
	X(XMIT_CONSTRAINT_ERRORS) X(RCV_CONSTRAINT_ERRORS) X(VL15_DROPPED) \
	X(ECN_MARKED_PACKETS) X(CNP_SENT) X(CNP_HANDLED) X(CNP_IGNORED) \
	X(OUT_OF_BUFFER) X(OUT_OF_SEQUENCE) X(ACK_TIMEOUTS) X(RETRANSMISSIONS)
/* clang-format on */

#define PORT_COUNTER_ID(name) PORT_##name,
enum port_counter {
	PORT_COUNTERS(PORT_COUNTER_ID) PORT_COUNTER_COUNT
};

struct port_value {
	uint64_t value;
	uint8_t bits;  /* 0 where it was not read */
	uint8_t scale; /* what one count stands for: InfiniBand counts data in words of 4 bytes */
};

struct port_link {
	int64_t bytes_per_s; /* as advertised; 0 where unknown */
	double efficiency;   /* the share of that which the line code leaves for packets */
};

struct port_reading {
	int64_t time_ns;
	const char *link_layer, *state; /* constants, or NULL */
	struct port_link link;
	struct port_value values[PORT_COUNTER_COUNT];
};

/* Start from zeroes; zero it again to forget the last reading. */
struct port {
	int64_t time_ns;
	struct port_link link;
	struct counter counters[PORT_COUNTER_COUNT];
	char saturated[PORT_COUNTER_COUNT * 24];
};

/* From text such as "200 Gb/sec (4X HDR)". All 0 if it is no rate. */
struct port_link port_link_parse(const char *rate, bool infiniband);

/*
 * Takes a reading, and fills in `row` but for its device, port and times. The row borrows text
 * from `port`. Returns the time of the reading before, or 0 if there is none and so no row.
 */
int64_t port_advance(struct port *port, const struct port_reading *reading, struct row *row);
