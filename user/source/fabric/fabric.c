/* The fabric source: a row for each linked port of an InfiniBand subnet, from its child's readings.
 */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/text.h"
#include "source/fabric/supervisor.h"
#include "source/source.h"

/* For the first and the last round. A job is kept waiting less than a mere look at the fabric. */
#define PATIENCE_NS (10 * NS_PER_S)
#define PATIENCE_WITH_TARGET_NS (3 * NS_PER_S)
#define MOST_SILENT_NOTES 8
#define MOST_LATE_ORDERS 10

struct fabric_port {
	struct port port;
	unsigned int version;
	int64_t written_ns;
	uint8_t counter_bits;
	bool is_noted;
};

struct fabric {
	struct trace *trace;
	struct supervisor supervisor;
	struct fabric_port *ports; /* by slot */
	size_t count, capacity;
	int64_t alive_ns; /* the child's, an interval ago */
	unsigned int silent_notes, late_orders;
	bool is_crowded, is_slow;
};

/* What start() found, for absence(), which is given no state. */
static char waiting_for[FABRIC_WHY_SIZE];

static const char *const states[] = {
	[FABRIC_DOWN] = "down",	    [FABRIC_INIT] = "init", [FABRIC_ARMED] = "armed",
	[FABRIC_ACTIVE] = "active", [FABRIC_HUNG] = "hung", [FABRIC_GONE] = "gone",
};
static const char *const node_types[] = { NULL, "adapter", "switch", "router" };

static const char *name_of(struct fabric_end *end)
{
	end->description[DESCRIPTION_SIZE - 1] = '\0';
	if (!end->description[0])
		snprintf(end->description, DESCRIPTION_SIZE, "0x%" PRIx64, end->address.guid);
	return end->description;
}

static void set_rate(struct row *row, struct link_rate rate, enum column_id width,
		     enum column_id speed)
{
	if (rate.width)
		row_set_integer(row, width, rate.width);
	row_set_text(row, speed, link_speed_name(rate.speed));
}

static void describe(struct row *row, struct fabric_reading *reading)
{
	row_set_text(row, COL_DEVICE, name_of(&reading->own));
	row_set_hex(row, COL_GUID, reading->own.address.guid);
	row_set_integer(row, COL_PORT, (int64_t)reading->own.address.number);
	if (reading->node_type < ARRAY_SIZE(node_types))
		row_set_text(row, COL_NODE_TYPE, node_types[reading->node_type]);
	if (reading->lid)
		row_set_integer(row, COL_LID, reading->lid);
	if (reading->peer.address.guid) {
		row_set_text(row, COL_PEER_DEVICE, name_of(&reading->peer));
		row_set_hex(row, COL_PEER_GUID, reading->peer.address.guid);
		row_set_integer(row, COL_PEER_PORT, (int64_t)reading->peer.address.number);
	}
	set_rate(row, reading->rate, COL_LINK_WIDTH, COL_LINK_SPEED);
	set_rate(row, reading->best, COL_BEST_LINK_WIDTH, COL_BEST_LINK_SPEED);
	if (reading->counter_bits)
		row_set_integer(row, COL_COUNTER_BITS, reading->counter_bits);
}

static void note_silence(struct fabric *fabric, struct fabric_reading *reading)
{
	char *name = text_for_terminal(name_of(&reading->own));

	if (++fabric->silent_notes <= MOST_SILENT_NOTES)
		trace_note(fabric->trace, "fabric",
			   "%s port %" PRIu64 " does not answer, and has the state hung until it "
			   "does; try 'perfquery %u %" PRIu64 "'",
			   name, reading->own.address.number, reading->lid,
			   reading->own.address.number);
	else if (fabric->silent_notes == MOST_SILENT_NOTES + 1)
		trace_note(fabric->trace, "fabric",
			   "more ports do not answer, and have the state hung; check the subnet "
			   "manager");
	free(name);
}

static void take_reading(struct fabric *fabric, struct fabric_port *port,
			 struct fabric_reading *reading)
{
	struct port_reading counts = {
		.time_ns = reading->time_ns,
		.link_layer = "InfiniBand",
		.state = reading->state < ARRAY_SIZE(states) ? states[reading->state] : NULL,
		.link = link_capacity(reading->rate),
	};
	int64_t since_ns = port->written_ns;
	struct row row;

	/* The narrow and the wide counters are two sets, whose difference means nothing. */
	if (reading->counter_bits != port->counter_bits)
		port->port = (struct port){ 0 };
	port->counter_bits = reading->counter_bits;
	memcpy(counts.values, reading->values, sizeof(counts.values));
	port_advance(&port->port, &counts, &row);
	describe(&row, reading);
	port->written_ns = reading->time_ns;
	if (since_ns)
		trace_put_node(fabric->trace, &row, since_ns, reading->time_ns);
	if (reading->state == FABRIC_HUNG && !port->is_noted) {
		note_silence(fabric, reading);
		port->is_noted = true;
	}
}

static void take_readings(struct fabric *fabric)
{
	struct board *board = fabric->supervisor.board;
	struct fabric_reading reading;

	while (fabric->count < board->count && fabric->count < MOST_FABRIC_PORTS)
		*ARRAY_PUSH(fabric->ports, fabric->count, fabric->capacity) =
			(struct fabric_port){ 0 };
	for (size_t i = 0; i < fabric->count; i++)
		if (board_read(&board->slots[i], &fabric->ports[i].version, &reading))
			take_reading(fabric, &fabric->ports[i], &reading);
	if (board->crowded && !fabric->is_crowded) {
		trace_remark(fabric->trace, "fabric", "only the first %d ports are read",
			     MOST_FABRIC_PORTS);
		fabric->is_crowded = true;
	}
}

/* Returns whether the child is done, or gone. */
static bool await_round(struct fabric *fabric, bool is_first)
{
	struct tracker *tracker = fabric->trace->tracker;
	int64_t deadline_ns = monotonic_ns() + (tracker ? PATIENCE_WITH_TARGET_NS : PATIENCE_NS);

	while (supervisor_is_busy(&fabric->supervisor)) {
		if (monotonic_ns() >= deadline_ns)
			return false;
		if (tracker && is_first)
			tracker_drain(tracker);
		sleep_ns(2 * NS_PER_MS);
	}
	return true;
}

static bool has_infiniband(void)
{
	glob_t found = { 0 };
	bool has = false;

	glob("/sys/class/infiniband/*/ports/*/link_layer", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && !has; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char layer[16];

		has = file && fgets(layer, sizeof(layer), file) && !strcmp(layer, "InfiniBand\n");
		if (file)
			fclose(file);
	}
	globfree(&found);
	return has;
}

static const char *check(const struct trace_settings *settings)
{
	if (settings->named_sources >> SOURCE_fabric & 1 || has_infiniband())
		return NULL;
	return "this host has no InfiniBand port";
}

static const char *absence(void)
{
	return waiting_for[0] ? waiting_for : NULL;
}

static void stop(void *state)
{
	struct fabric *fabric = state;

	supervisor_stop(&fabric->supervisor);
	free(fabric->ports);
	free(fabric);
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct fabric *fabric = alloc_zeroed(1, sizeof(*fabric));

	(void)method;
	fabric->trace = trace;
	supervisor_start(&fabric->supervisor, trace);
	if (!fabric->supervisor.pid && !fabric->supervisor.may_pass) {
		trace->refusal = alloc_string(fabric->supervisor.why);
		stop(fabric);
		return NULL;
	}
	memcpy(waiting_for, fabric->supervisor.why, sizeof(waiting_for));
	status->method = "libibmad";
	return fabric;
}

/* A launcher numbers the copies that it starts. */
static void warn_of_other_copies(struct trace *trace)
{
	static const char *const numbers[] = { "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK" };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const char *number = getenv(numbers[i]);

		if (number && !strcmp(number, "1")) {
			trace_note(trace, "fabric",
				   "%s is 1, so other copies may be polling the same fabric; "
				   "give -s +fabric on one host only",
				   numbers[i]);
			return;
		}
	}
}

static void sweep(void *state)
{
	struct fabric *fabric = state;

	supervisor_tend(&fabric->supervisor);
}

static void begin(void *state)
{
	struct fabric *fabric = state;

	warn_of_other_copies(fabric->trace);
	supervisor_order(&fabric->supervisor);
	await_round(fabric, true);
	take_readings(fabric);
	sweep(fabric);
}

static void finish(void *state)
{
	struct fabric *fabric = state;

	take_readings(fabric);
	fabric->supervisor.board->is_last_order = true;
	supervisor_order(&fabric->supervisor);
	if (!await_round(fabric, false))
		trace_remark(fabric->trace, "fabric",
			     "some ports lack their last interval, since the end does not wait "
			     "for a whole round; record for longer, or raise --fabric-rate");
	sweep(fabric);
}

/* A child that gives no sign of life is not slow but hung, which is the supervisor's to say. */
static void note_slow_rounds(struct fabric *fabric)
{
	int64_t alive_ns = fabric->supervisor.board->alive_ns;

	if (!supervisor_is_busy(&fabric->supervisor))
		fabric->late_orders = 0;
	else if (alive_ns != fabric->alive_ns)
		fabric->late_orders++;
	fabric->alive_ns = alive_ns;
	if (fabric->late_orders <= MOST_LATE_ORDERS || fabric->is_slow)
		return;
	trace_remark(fabric->trace, "fabric",
		     "a round of its %zu ports takes longer than an interval, and so do their "
		     "rows; raise -i or --fabric-rate",
		     fabric->count);
	fabric->is_slow = true;
}

static void collect(void *state)
{
	struct fabric *fabric = state;

	take_readings(fabric);
	if (fabric->supervisor.board->is_last_order)
		return;
	note_slow_rounds(fabric);
	supervisor_order(&fabric->supervisor);
}

const struct source fabric_source = {
	.name = "fabric",
	.on_request = true,
	.of_node = true,
	.check = check,
	.absence = absence,
	.start = start,
	.begin = begin,
	.sweep = sweep,
	.collect = collect,
	.finish = finish,
	.stop = stop,
};
