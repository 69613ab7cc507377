/* Reads a local port from its folder in sysfs. That asks the firmware, and so may hang. */
#include "source/rdma/port_files.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"

#define TEXT_SIZE 64
#define MOST_NAMES 3

/* InfiniBand's data and packet counters have 32 or 64 bits, under the same names. */
#define EITHER_WIDTH 0

struct counter_file {
	const char *name;
	uint8_t bits, scale;
};

#define STANDARD(name, bits)              \
	{                                 \
		"counters/" name, bits, 1 \
	}
#define WORDS(name)                               \
	{                                         \
		"counters/" name, EITHER_WIDTH, 4 \
	}
/* Some have only 32 bits, but wrap, and so fall as at a reset. */
#define DRIVER(name)                       \
	{                                  \
		"hw_counters/" name, 64, 1 \
	}

/* The first that exists is read: InfiniBand's own, then those of mlx5, EFA, bnxt_re, irdma, rxe. */
static const struct counter_file files[PORT_COUNTER_COUNT][MOST_NAMES] = {
	[PORT_XMIT_BYTES] = { WORDS("port_xmit_data"), DRIVER("tx_bytes") },
	[PORT_RCV_BYTES] = { WORDS("port_rcv_data"), DRIVER("rx_bytes") },
	[PORT_XMIT_PACKETS] = { STANDARD("port_xmit_packets", EITHER_WIDTH), DRIVER("tx_pkts"),
				DRIVER("sent_pkts") },
	[PORT_RCV_PACKETS] = { STANDARD("port_rcv_packets", EITHER_WIDTH), DRIVER("rx_pkts"),
			       DRIVER("rcvd_pkts") },
	[PORT_XMIT_WAIT] = { STANDARD("port_xmit_wait", 32) },
	[PORT_SYMBOL_ERRORS] = { STANDARD("symbol_error", 16) },
	[PORT_RCV_ERRORS] = { STANDARD("port_rcv_errors", 16) },
	[PORT_XMIT_DISCARDS] = { STANDARD("port_xmit_discards", 16), DRIVER("tx_roce_discards") },
	[PORT_LINK_DOWNED] = { STANDARD("link_downed", 8), DRIVER("link_downed") },
	[PORT_LINK_RECOVERIES] = { STANDARD("link_error_recovery", 8) },
	[PORT_LINK_INTEGRITY_ERRORS] = { STANDARD("local_link_integrity_errors", 4) },
	[PORT_BUFFER_OVERRUNS] = { STANDARD("excessive_buffer_overrun_errors", 4) },
	[PORT_RCV_REMOTE_ERRORS] = { STANDARD("port_rcv_remote_physical_errors", 16) },
	[PORT_XMIT_CONSTRAINT_ERRORS] = { STANDARD("port_xmit_constraint_errors", 8) },
	[PORT_RCV_CONSTRAINT_ERRORS] = { STANDARD("port_rcv_constraint_errors", 8) },
	[PORT_VL15_DROPPED] = { STANDARD("VL15_dropped", 16) },
	[PORT_ECN_MARKED_PACKETS] = { DRIVER("np_ecn_marked_roce_packets"),
				      DRIVER("rx_ecn_marked_pkts"), DRIVER("RxECNMrkd") },
	[PORT_CNP_SENT] = { DRIVER("np_cnp_sent"), DRIVER("tx_cnp_pkts"), DRIVER("cnpSent") },
	[PORT_CNP_HANDLED] = { DRIVER("rp_cnp_handled"), DRIVER("cnpHandled") },
	[PORT_CNP_IGNORED] = { DRIVER("rp_cnp_ignored"), DRIVER("cnpIgnored") },
	[PORT_OUT_OF_BUFFER] = { DRIVER("out_of_buffer"), DRIVER("rx_out_of_buffer"),
				 DRIVER("send_rnr_err") },
	[PORT_OUT_OF_SEQUENCE] = { DRIVER("out_of_sequence"), DRIVER("oos_drop_count"),
				   DRIVER("out_of_seq_request") },
	[PORT_ACK_TIMEOUTS] = { DRIVER("local_ack_timeout_err"), DRIVER("to_retransmits") },
	[PORT_RETRANSMISSIONS] = { DRIVER("roce_adp_retrans") },
};

/* The first line; empty if there is none. */
static const char *read_text(char text[TEXT_SIZE], const char *folder, const char *name)
{
	char *path = alloc_printf("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	if (!file || !fgets(text, TEXT_SIZE, file))
		text[0] = '\0';
	if (file)
		fclose(file);
	free(path);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

static bool exists(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return snprintf(path, sizeof(path), "%s/%s", folder, name) < (int)sizeof(path) &&
	       !access(path, F_OK);
}

static struct port_value read_value(const char *folder, const struct counter_file *file)
{
	char text[TEXT_SIZE], *end;

	if (!isdigit((unsigned char)*read_text(text, folder, file->name)))
		return (struct port_value){ 0 };
	errno = 0;

	struct port_value read = { strtoull(text, &end, 10), file->bits, file->scale };

	if (errno || *end)
		return (struct port_value){ 0 };
	/* A wide counter is hardly ever read at just the value where a narrow one sticks. */
	if (read.bits == EITHER_WIDTH)
		read.bits = read.value == UINT32_MAX ? 32 : 64;
	return read;
}

/* No other file stands in for an unreadable one: the difference of two counters is a spike. */
static struct port_value read_counter(const char *folder, enum port_counter id)
{
	for (size_t i = 0; i < MOST_NAMES && files[id][i].name; i++)
		if (exists(folder, files[id][i].name))
			return read_value(folder, &files[id][i]);
	return (struct port_value){ 0 };
}

static void read_link(const char *folder, struct port_reading *reading)
{
	/* By enum ib_port_state; the last is ACTIVE_DEFER. */
	static const char *const states[] = { NULL, "down", "init", "armed", "active", "active" };
	char text[TEXT_SIZE];
	unsigned long state = strtoul(read_text(text, folder, "state"), NULL, 10);
	bool infiniband = !strcmp(read_text(text, folder, "link_layer"), "InfiniBand");

	if (infiniband)
		reading->link_layer = "InfiniBand";
	else if (!strcmp(text, "Ethernet"))
		reading->link_layer = "Ethernet";
	reading->state = state < ARRAY_SIZE(states) ? states[state] : NULL;
	/* A port that is down shows a default rate. */
	if (reading->state && strcmp(reading->state, "down") != 0)
		reading->link = port_link_parse(read_text(text, folder, "rate"), infiniband);
}

void port_files_read(const char *folder, struct port_reading *reading)
{
	*reading = (struct port_reading){ 0 };
	for (enum port_counter id = 0; id < PORT_COUNTER_COUNT; id++) {
		reading->values[id] = read_counter(folder, id);
		/* Between the two counts of bytes, from which the rates come. */
		if (id == PORT_XMIT_BYTES)
			reading->time_ns = monotonic_ns();
	}
	read_link(folder, reading);
}

uint64_t port_files_guid(const char *folder)
{
	char text[TEXT_SIZE], *end;
	const char *group = read_text(text, folder, "../../node_guid");
	uint64_t guid = 0;

	/* Such as 0c42:a103:0017:5b2e. */
	for (int i = 0; i < 4; i++, group = end + 1) {
		guid = guid << 16 | (strtoul(group, &end, 16) & UINT16_MAX);
		if (end != group + 4 || *end != (i < 3 ? ':' : '\0'))
			return 0;
	}
	return guid;
}
