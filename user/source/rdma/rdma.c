/* The rdma source: follows the host's ports as they come and go, each read on its own thread. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/node/worker.h"
#include "source/rdma/port_files.h"
#include "source/source.h"

#define ADAPTERS "/sys/class/infiniband/"
#define PORTS ADAPTERS "*/ports/[0-9]*"
#define MOST_PORTS 256

/* A reading that takes longer is written at a later sweep, with its own times. */
#define PATIENCE_NS (20 * NS_PER_MS)
/* Only the first and the last reading are waited for this long. */
#define HUNG_NS (2 * NS_PER_S)

/* The worker's. */
struct request {
	struct port_reading reading;
	char folder[];
};

struct local_port {
	char *device;
	long number;
	uint64_t guid;
	ino_t inode; /* an adapter that comes back has a new one, and new counters */
	bool listed, reading, hung;
	int64_t written_ns; /* the end of its last row, or its first reading */
	struct request *request;
	struct worker *worker;
	struct port port;
};

struct rdma {
	struct trace *trace;
	struct local_port *ports;
	size_t count, capacity;
	bool finishing, crowded;
};

static void read_port(void *data)
{
	struct request *request = data;

	port_files_read(request->folder, &request->reading);
}

static void put(struct rdma *rdma, struct local_port *local, struct row *row, int64_t since_ns,
		int64_t until_ns)
{
	row_set_text(row, COL_DEVICE, local->device);
	row_set_integer(row, COL_PORT, local->number);
	if (local->guid)
		row_set_hex(row, COL_GUID, local->guid);
	trace_put_node(rdma->trace, row, since_ns, until_ns);
	local->written_ns = until_ns;
}

static void put_state(struct rdma *rdma, struct local_port *local, const char *state)
{
	struct row row;

	row_init(&row, KIND_PORT);
	row_set_text(&row, COL_STATE, state);
	put(rdma, local, &row, local->written_ns, monotonic_ns());
}

static void take_reading(struct rdma *rdma, struct local_port *local, int64_t patience_ns)
{
	struct row row;

	if (!local->reading || !worker_wait(local->worker, patience_ns))
		return;
	local->reading = false;
	/* Its counters were read at times too far apart to be the start of an interval. */
	if (local->hung) {
		local->hung = false;
		local->port = (struct port){ 0 };
		return;
	}

	int64_t since_ns = port_advance(&local->port, &local->request->reading, &row);

	local->written_ns = local->port.time_ns;
	if (since_ns)
		put(rdma, local, &row, since_ns, local->port.time_ns);
}

static void take_readings(struct rdma *rdma, int64_t patience_ns)
{
	for (size_t i = 0; i < rdma->count; i++)
		take_reading(rdma, &rdma->ports[i], patience_ns);
}

static void release(struct local_port *local)
{
	worker_free(local->worker);
	free(local->device);
}

static void add_port(struct rdma *rdma, const char *folder, ino_t inode)
{
	const char *device = folder + strlen(ADAPTERS);
	size_t size = strlen(folder) + 1;

	if (rdma->count == MOST_PORTS) {
		if (!rdma->crowded)
			trace_remark(rdma->trace, "rdma", "only the first %d ports are read",
				     MOST_PORTS);
		rdma->crowded = true;
		return;
	}

	struct request *request = alloc_zeroed(1, sizeof(*request) + size);

	memcpy(request->folder, folder, size);
	*ARRAY_PUSH(rdma->ports, rdma->count, rdma->capacity) = (struct local_port){
		.device = alloc_printf("%.*s", (int)strcspn(device, "/"), device),
		.number = strtol(strrchr(folder, '/') + 1, NULL, 10),
		.guid = port_files_guid(folder),
		.inode = inode,
		.listed = true,
		.written_ns = monotonic_ns(),
		.request = request,
		.worker = worker_new(read_port, free, request),
	};
}

static void list_port(struct rdma *rdma, const char *folder)
{
	struct stat status;

	if (stat(folder, &status))
		return;
	for (size_t i = 0; i < rdma->count; i++) {
		struct local_port *local = &rdma->ports[i];

		if (local->inode == status.st_ino && !strcmp(local->request->folder, folder)) {
			local->listed = true;
			return;
		}
	}
	add_port(rdma, folder, status.st_ino);
}

/* Listing the folders does not ask the firmware. */
static void list_ports(struct rdma *rdma)
{
	glob_t found = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < rdma->count; i++)
		rdma->ports[i].listed = false;
	glob(PORTS, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		list_port(rdma, found.gl_pathv[i]);
	globfree(&found);
	for (size_t i = 0; i < rdma->count; i++) {
		if (rdma->ports[i].listed) {
			rdma->ports[kept++] = rdma->ports[i];
		} else {
			put_state(rdma, &rdma->ports[i], "gone");
			release(&rdma->ports[i]);
		}
	}
	rdma->count = kept;
}

static void read_ports(struct rdma *rdma, int64_t patience_ns)
{
	list_ports(rdma);
	for (size_t i = 0; i < rdma->count; i++)
		if (!rdma->ports[i].reading)
			rdma->ports[i].reading = worker_start(rdma->ports[i].worker);
	take_readings(rdma, patience_ns);
}

static const char *absence(void)
{
	glob_t found = { 0 };
	bool none = glob(PORTS, GLOB_NOSORT, NULL, &found);

	globfree(&found);
	return none ? "this host has no InfiniBand or RoCE port" : NULL;
}

static const char *check(const struct trace_settings *settings)
{
	/* Who asks for it by name may be waiting for an adapter. */
	return settings->named_sources >> SOURCE_rdma & 1 ? NULL : absence();
}

static void *start(struct trace *trace, enum method method, struct source_status *status)
{
	struct rdma *rdma = alloc_zeroed(1, sizeof(*rdma));

	(void)method;
	rdma->trace = trace;
	status->method = "sysfs";
	return rdma;
}

static void begin(void *state)
{
	struct rdma *rdma = state;

	read_ports(rdma, HUNG_NS);
	if (!rdma->count)
		trace_note(rdma->trace, "rdma",
			   "there is no port in " ADAPTERS " yet; is the adapter's driver loaded?");
}

static void sweep(void *state)
{
	take_readings(state, 0);
}

static void finish(void *state)
{
	struct rdma *rdma = state;

	rdma->finishing = true;
	take_readings(rdma, HUNG_NS);
}

static void collect(void *state)
{
	struct rdma *rdma = state;

	take_readings(rdma, 0);
	read_ports(rdma, rdma->finishing ? HUNG_NS : PATIENCE_NS);
	for (size_t i = 0; i < rdma->count; i++) {
		struct local_port *local = &rdma->ports[i];

		if (local->reading &&
		    monotonic_ns() - worker_started_ns(local->worker) >= HUNG_NS) {
			local->hung = true;
			put_state(rdma, local, "hung");
		}
	}
}

static void stop(void *state)
{
	struct rdma *rdma = state;

	for (size_t i = 0; i < rdma->count; i++)
		release(&rdma->ports[i]);
	free(rdma->ports);
	free(rdma);
}

const struct source rdma_source = {
	.name = "rdma",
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
