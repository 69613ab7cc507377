/* Everything that is sent into the fabric, at a set pace. Each query is a Get. */
#include "source/fabric/queries.h"

#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"

#define TIMEOUT_MS 200
#define TRIES 2
/* Queries may catch up on this much, since a sleep lasts longer than it was asked to. */
#define BURST_NS (10 * NS_PER_MS)
/* After a slower answer it is too uncertain when the counters were read. */
#define PROMPT_NS (20 * NS_PER_MS)

/* The performance agent's ClassPortInfo. */
#define HAS_WIDE_TRAFFIC (1U << 9 | 1U << 10)
#define HAS_XMIT_WAIT (1U << 12)
#define HAS_WIDE_ERRORS (1U << 1) /* in the second mask */

#define BYTES_PER_WORD 4

static const struct {
	enum MAD_FIELDS narrow, wide;
	uint8_t narrow_bits;
} counters[] = {
#define COUNTER(name, field, bits) \
	[PORT_##name] = { IB_PC_##field##_F, IB_PC_EXT_##field##_F, bits }
	COUNTER(XMIT_BYTES, XMT_BYTES, 32),
	COUNTER(RCV_BYTES, RCV_BYTES, 32),
	COUNTER(XMIT_PACKETS, XMT_PKTS, 32),
	COUNTER(RCV_PACKETS, RCV_PKTS, 32),
	COUNTER(XMIT_WAIT, XMT_WAIT, 32),
	COUNTER(SYMBOL_ERRORS, ERR_SYM, 16),
	COUNTER(RCV_ERRORS, ERR_RCV, 16),
	COUNTER(XMIT_DISCARDS, XMT_DISCARDS, 16),
	COUNTER(LINK_DOWNED, LINK_DOWNED, 8),
	COUNTER(LINK_RECOVERIES, LINK_RECOVERS, 8),
	COUNTER(LINK_INTEGRITY_ERRORS, ERR_LOCALINTEG, 4),
	COUNTER(BUFFER_OVERRUNS, ERR_EXCESS_OVR, 4),
	COUNTER(RCV_REMOTE_ERRORS, ERR_PHYSRCV, 16),
	COUNTER(XMIT_CONSTRAINT_ERRORS, ERR_XMTCONSTR, 8),
	COUNTER(RCV_CONSTRAINT_ERRORS, ERR_RCVCONSTR, 8),
	COUNTER(VL15_DROPPED, VL15_DROPPED, 16),
};

static _Noreturn __attribute__((format(printf, 3, 4))) void
give_up(struct queries *queries, enum poller_phase phase, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(queries->board->why, sizeof(queries->board->why), format, arguments);
	va_end(arguments);
	queries->board->phase = phase;
	exit(EXIT_FAILURE);
}

void queries_listen(int64_t duration_ns)
{
	struct pollfd source = { .fd = STDIN_FILENO, .events = POLLIN };
	struct timespec duration = timespec_of(duration_ns);
	char calls[64];

	if (ppoll(&source, 1, duration_ns < 0 ? NULL : &duration, NULL) > 0 &&
	    read(STDIN_FILENO, calls, sizeof(calls)) <= 0)
		exit(EXIT_SUCCESS);
}

static void await_turn(struct queries *queries)
{
	int64_t now_ns = monotonic_ns();

	queries->board->alive_ns = now_ns;
	while (now_ns < queries->next_ns) {
		queries_listen(MIN(queries->next_ns - now_ns, NS_PER_S));
		now_ns = monotonic_ns();
		queries->board->alive_ns = now_ns;
	}
	queries->next_ns = MAX(queries->next_ns, now_ns - BURST_NS) + queries->gap_ns;
}

static void open_channel(struct queries *queries)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS, IB_PERFORMANCE_CLASS };

	queries->channel = queries->ib.mad_rpc_open_port(queries->adapter, queries->adapter_port,
							 classes, ARRAY_SIZE(classes));
	if (!queries->channel)
		give_up(queries, POLLER_FAILED,
			"cannot open the management device of %s:%d; run as root, load the "
			"ib_umad module, and give a container /dev/infiniband",
			queries->adapter, queries->adapter_port);
	queries->ib.mad_rpc_set_timeout(queries->channel, TIMEOUT_MS);
	queries->ib.mad_rpc_set_retries(queries->channel, TRIES);
}

static void choose_port(struct queries *queries, const char *local)
{
	size_t length = strcspn(local, ":");
	char *rest = "";
	long number = local[length] ? strtol(local + length + 1, &rest, 10) : 0;
	umad_port_t port;

	snprintf(queries->adapter, sizeof(queries->adapter), "%.*s", (int)length, local);
	if (*rest || length >= sizeof(queries->adapter) ||
	    (local[length] && (number < 1 || number > UINT8_MAX)))
		give_up(queries, POLLER_FAILED,
			"'%.64s' is not ADAPTER[:PORT]; give --fabric-port such as mlx5_0:1",
			local);
	if (queries->ib.umad_get_port(length ? queries->adapter : NULL, (int)number, &port) < 0) {
		if (*local)
			give_up(queries, POLLER_FAILED,
				"this host has no InfiniBand port '%s'; give --fabric-port one "
				"that ibstat lists",
				local);
		give_up(queries, POLLER_FAILED,
			"this host has no InfiniBand port; run it on a host of the fabric, with "
			"the adapter's driver loaded");
	}
	memcpy(queries->adapter, port.ca_name, sizeof(queries->adapter));
	queries->adapter_port = port.portnum;
	if (!strcmp(port.link_layer, "Ethernet"))
		give_up(queries, POLLER_FAILED,
			"%s:%d is an Ethernet port, whose switches cannot be queried; use -s rdma, "
			"or name an InfiniBand port with --fabric-port",
			port.ca_name, port.portnum);
	if (port.state != FABRIC_ACTIVE)
		give_up(queries, POLLER_TOO_EARLY,
			"%s:%d is not active; check its cable and the subnet manager, or name "
			"another port with --fabric-port",
			port.ca_name, port.portnum);
	queries->ib.umad_release_port(&port);
}

void queries_open(struct queries *queries, struct board *board, const char *local, uint32_t rate)
{
	*queries = (struct queries){ .board = board, .gap_ns = NS_PER_S / rate };

	const char *complaint = ib_library_load(&queries->ib);

	if (complaint)
		give_up(queries, POLLER_FAILED, "%.180s; install rdma-core's libibnetdisc5",
			complaint);
	choose_port(queries, local);
	open_channel(queries);
}

ibnd_fabric_t *queries_discover(struct queries *queries, int64_t *cost_ns)
{
	struct ibnd_config config = { .max_smps = 1,
				      .timeout_ms = TIMEOUT_MS,
				      .retries = TRIES - 1,
				      .flags = IBND_CONFIG_MLX_EPI };

	await_turn(queries);
	queries->board->phase = POLLER_DISCOVERING;
	/* It opens the device itself, and ibsim gives a process only one channel. */
	queries->ib.mad_rpc_close_port(queries->channel);

	int64_t began_ns = monotonic_ns();
	ibnd_fabric_t *fabric = queries->ib.ibnd_discover_fabric(
		queries->adapter, queries->adapter_port, NULL, &config);

	if (!fabric || !fabric->nodes)
		give_up(queries, POLLER_TOO_EARLY,
			"the fabric cannot be discovered from %s:%d; see what ibnetdiscover says",
			queries->adapter, queries->adapter_port);
	open_channel(queries);
	/* The library cannot be paced, so the queries that follow wait for it. */
	queries->next_ns += fabric->total_mads_used * queries->gap_ns;
	queries->board->alive_ns = monotonic_ns();
	*cost_ns = MAX(queries->next_ns, queries->board->alive_ns) - began_ns;
	queries->board->phase = POLLER_POLLING;
	return fabric;
}

bool queries_port_info(struct queries *queries, const ib_dr_path_t *path, unsigned int number,
		       uint8_t info[IB_SMP_DATA_SIZE])
{
	ib_portid_t to = { .drpath = *path };

	await_turn(queries);
	return queries->ib.smp_query_via(info, &to, IB_ATTR_PORT_INFO, number, 0, queries->channel);
}

/* Returns the time for which the answer had to be waited, or -1 if none came. */
static int64_t ask_agent(struct queries *queries, const struct fabric_reading *port,
			 unsigned int attribute, uint8_t answer[IB_MAD_SIZE])
{
	ib_portid_t to = { .lid = port->lid };

	/* The buffer is also the query. */
	memset(answer, 0, IB_MAD_SIZE);
	await_turn(queries);

	int64_t began_ns = monotonic_ns();

	if (!queries->ib.pma_query_via(answer, &to, (int)port->own.address.number, 0, attribute,
				       queries->channel))
		return -1;
	return monotonic_ns() - began_ns;
}

bool queries_support(struct queries *queries, const struct fabric_reading *port,
		     struct counter_support *support)
{
	uint8_t answer[IB_MAD_SIZE];

	if (ask_agent(queries, port, CLASS_PORT_INFO, answer) < 0)
		return false;

	unsigned int mask = ib_field(&queries->ib, answer, IB_CPI_CAPMASK_F);
	unsigned int mask2 = ib_field(&queries->ib, answer, IB_CPI_CAPMASK2_F);

	*support = (struct counter_support){
		.known = true,
		.wait = mask & HAS_XMIT_WAIT,
		.wide_traffic = mask & HAS_WIDE_TRAFFIC,
		.wide_errors = mask & HAS_WIDE_TRAFFIC && mask2 & HAS_WIDE_ERRORS,
	};
	return true;
}

bool queries_counters(struct queries *queries, struct counter_support support,
		      struct fabric_reading *reading)
{
	uint8_t narrow[IB_MAD_SIZE], wide[IB_MAD_SIZE];
	int64_t took_ns = INT64_MAX;

	if (support.wide_traffic && !support.wide_errors &&
	    ask_agent(queries, reading, IB_GSI_PORT_COUNTERS, narrow) < 0)
		return false;
	for (int tries = 0; tries < TRIES && took_ns > PROMPT_NS; tries++)
		took_ns = support.wide_traffic
				  ? ask_agent(queries, reading, IB_GSI_PORT_COUNTERS_EXT, wide)
				  : ask_agent(queries, reading, IB_GSI_PORT_COUNTERS, narrow);
	if (took_ns < 0)
		return false;
	reading->time_ns = monotonic_ns() - took_ns / 2;
	reading->counter_bits = support.wide_traffic ? 64 : 32;
	for (enum port_counter id = 0; id < ARRAY_SIZE(counters); id++) {
		struct port_value *value = &reading->values[id];

		if (id == PORT_XMIT_WAIT && !support.wait)
			continue;
		value->scale = id <= PORT_RCV_BYTES ? BYTES_PER_WORD : 1;
		if (id <= PORT_RCV_PACKETS ? support.wide_traffic : support.wide_errors) {
			value->value = queries->ib.mad_get_field64(wide, 0, counters[id].wide);
			value->bits = 64;
		} else {
			value->value = ib_field(&queries->ib, narrow, counters[id].narrow);
			value->bits = counters[id].narrow_bits;
		}
	}
	return true;
}
