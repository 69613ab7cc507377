/* The child that polls the fabric: which port is next, and when to discover anew. */
#include "source/fabric/poller.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "model/clock.h"
#include "model/message.h"
#include "source/fabric/topology.h"

#define FIXED_ARGUMENTS 5

/* Discovery takes at most one part in so many of the time: after a change, and without one. */
#define URGENT_PARTS 4
#define ROUTINE_PARTS 20
#define ROUTINE_NS (60 * NS_PER_S)

#define LONGEST_PAUSE_NS (60 * NS_PER_S)
/* Of an interval, for ports that are known to be silent. */
#define RETRY_PARTS 4
/* A switch that has died costs this much a round, not a timeout for each of its ports. */
#define NODE_PATIENCE_NS NS_PER_S

/* One pass over the ports. */
struct round {
	int64_t lost_ns; /* on ports that were silent before */
	uint64_t guid;	 /* the node at hand, of which the rest tells */
	int64_t node_lost_ns;
	bool is_confirmed; /* it still has its LID */
	struct counter_support support;
};

struct poller {
	struct queries queries;
	struct topology topology;
	struct round round;
	int64_t interval_ns;
	bool has_changed, has_had_last_look;
	int64_t urgent_ns, routine_ns; /* the earliest times for a discovery */
};

/* Returns whether it was time for one. */
static bool discover_if_due(struct poller *poller)
{
	int64_t now_ns = monotonic_ns();
	bool is_ending = poller->queries.board->is_last_order;
	bool is_urgent = poller->has_changed &&
			 (now_ns >= poller->urgent_ns || (is_ending && !poller->has_had_last_look));

	if (!is_urgent && poller->topology.discoveries &&
	    (is_ending || now_ns < poller->routine_ns))
		return false;

	int64_t cost_ns = topology_discover(&poller->topology);

	if (is_urgent)
		poller->urgent_ns = now_ns + URGENT_PARTS * cost_ns;
	poller->routine_ns = now_ns + MAX(ROUTINE_PARTS * cost_ns, ROUTINE_NS);
	poller->has_changed = false;
	poller->has_had_last_look |= is_ending && is_urgent;
	poller->round.guid = 0;
	return true;
}

/* A LID that has passed to another node would bring that node's counters. */
static bool has_its_lid(struct poller *poller, const struct known_port *port, const uint8_t *info)
{
	bool has = ib_field(&poller->queries.ib, info, IB_PORT_LID_F) == port->facts.lid;

	poller->has_changed |= !has;
	return has;
}

/* By directed route, which works whatever the subnet manager has done. */
static bool check_link(struct poller *poller, struct known_port *port)
{
	struct queries *queries = &poller->queries;
	bool is_switch = port->facts.node_type == IB_NODE_SWITCH;
	uint8_t info[IB_SMP_DATA_SIZE] = { 0 };

	/* An earlier child knew the way to it. */
	if (!port->seen_in)
		return false;
	if (is_switch && !poller->round.is_confirmed &&
	    !(queries_port_info(queries, &port->path, 0, info) && has_its_lid(poller, port, info)))
		return false;
	poller->round.is_confirmed = true;
	if (!queries_port_info(queries, &port->path, port->facts.own.address.number, info) ||
	    (!is_switch && !has_its_lid(poller, port, info)))
		return false;
	memcpy(port->end.info, info, sizeof(info));
	poller->has_changed |= known_port_update(port, &queries->ib);
	return true;
}

static bool read_port(struct poller *poller, struct known_port *port)
{
	bool is_switch = port->facts.node_type == IB_NODE_SWITCH;

	if (!check_link(poller, port))
		return false;
	/* A switch answers for all its ports; an adapter only over the port itself. */
	if (!port->facts.lid || (!is_switch && port->facts.state != FABRIC_ACTIVE)) {
		known_port_post(port, port->facts.state);
		return true;
	}

	struct fabric_reading reading = port->facts;

	if (!port->support.known && is_switch)
		port->support = poller->round.support;
	if (!port->support.known && !queries_support(&poller->queries, &reading, &port->support))
		return false;
	poller->round.support = port->support;
	if (!queries_counters(&poller->queries, port->support, &reading))
		return false;
	board_write(port->slot, &reading);
	return true;
}

static void try_port(struct poller *poller, struct known_port *port)
{
	struct round *round = &poller->round;
	int64_t began_ns = monotonic_ns();

	if (round->guid != port->facts.own.address.guid)
		*round = (struct round){ round->lost_ns, .guid = port->facts.own.address.guid };
	if (port->failed_in ? began_ns < port->retry_ns ||
				      round->lost_ns > poller->interval_ns / RETRY_PARTS
			    : round->node_lost_ns > NODE_PATIENCE_NS)
		return;
	if (read_port(poller, port)) {
		port->failed_in = 0;
		port->retry_ns = port->pause_ns = 0;
		return;
	}

	int64_t now_ns = monotonic_ns();

	port->pause_ns = MIN(MAX(2 * port->pause_ns, poller->interval_ns / 2), LONGEST_PAUSE_NS);
	port->retry_ns = now_ns + port->pause_ns;
	if (port->failed_in) {
		round->lost_ns += now_ns - began_ns;
		return;
	}
	round->node_lost_ns += now_ns - began_ns;
	port->failed_in = poller->topology.discoveries;
	poller->has_changed = true;
}

static void serve(struct poller *poller, struct known_port *port)
{
	if (port->facts.state == FABRIC_GONE)
		return;
	try_port(poller, port);
	if (discover_if_due(poller) && port->facts.state == FABRIC_GONE)
		return;
	/* It is called hung only once a discovery has found no other reason, and it fails again. */
	if (!port->failed_in || port->failed_in == poller->topology.discoveries)
		return;
	if (port->slot->reading.state != FABRIC_HUNG) {
		port->retry_ns = 0;
		try_port(poller, port);
		if (!port->retry_ns)
			return;
	}
	known_port_post(port, FABRIC_HUNG);
}

/* A new order goes on from the port at hand, so that all have their turn however slow a round is.
 */
static _Noreturn void follow_orders(struct poller *poller)
{
	struct board *board = poller->queries.board;
	struct known_port *port = NULL;

	for (unsigned int passed = 0, order = board->served;;) {
		if (order != board->ordered) {
			order = board->ordered;
			passed = 0;
			poller->round.guid = 0;
			discover_if_due(poller);
		}
		if (passed >= board->count || order == board->served) {
			board->served = order;
			poller->round = (struct round){ 0 };
			port = NULL;
			queries_listen(-1);
			board->alive_ns = monotonic_ns();
			continue;
		}
		if (port && !port->hh.next)
			poller->round = (struct round){ 0 };
		port = port && port->hh.next ? port->hh.next : poller->topology.ports;
		passed++;
		if (port->served != order)
			serve(poller, port);
		port->served = order;
	}
}

/* The loader reads LD_PRELOAD only at an exec. */
static void run_again_with(char **argv, char **variables)
{
	char *arguments[FIXED_ARGUMENTS + 2] = { "stepscope" };

	memcpy(arguments + 1, argv, FIXED_ARGUMENTS * sizeof(*argv));
	for (; *variables; variables++)
		putenv(*variables);
	execv("/proc/self/exe", arguments);
}

int fabric_poller_main(int argc, char **argv)
{
	static struct poller poller;
	uint32_t rate = argc < FIXED_ARGUMENTS ? 0 : (uint32_t)strtoul(argv[3], NULL, 10);
	struct board *board = !rate ? MAP_FAILED
				    : mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
					   (int)strtol(argv[1], NULL, 10), 0);

	if (board == MAP_FAILED) {
		message("only stepscope itself runs this; use 'stepscope record -s fabric'");
		return EXIT_FAILURE;
	}
	if (argc > FIXED_ARGUMENTS) {
		run_again_with(argv, argv + FIXED_ARGUMENTS);
		return EXIT_FAILURE;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "stepscope-ib");
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	closefrom(STDERR_FILENO + 1);
	poller.interval_ns = strtoll(argv[4], NULL, 10);
	queries_open(&poller.queries, board, argv[2], rate);
	topology_open(&poller.topology, &poller.queries);
	discover_if_due(&poller);
	follow_orders(&poller);
}
