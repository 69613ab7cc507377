/* One vendor's devices as stepscope sees them: keeps their reader running, and judges its answers.
 */
#include "source/gpu/fleet.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"
#include "probe/own_child.h"
#include "source/gpu/device.h"
#include "source/gpu/fields.h"

/* A driver that is not kept loaded first brings up each device. */
#define OPEN_PATIENCE_NS (10 * NS_PER_S)
#define LEAST_PAUSE_NS NS_PER_S
#define MOST_PAUSE_NS (300 * NS_PER_S)
#define NOTE_AGAIN_NS (3600 * NS_PER_S)
#define DEATH_PATIENCE_NS (500 * NS_PER_MS)
#define MAX_REMARKS 16

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

struct member {
	struct gpu_device device;
	bool named;
	int64_t due_ns; /* of the oldest order that it has not answered; 0 for none */
	bool lost;
	char why[GPU_WHY_SIZE];
	int64_t hang_noted_ns, loss_noted_ns;
};

struct fleet {
	struct trace *trace;
	const struct gpu_vendor *vendor;
	uint64_t fields;

	pid_t pid;  /* 0 once it is reaped */
	int socket; /* -1 once it is given up */
	int64_t started_ns, pause_ns, restart_ns;
	unsigned int listed; /* devices that this reader has announced */
	struct gpu_order order;
	char failure[GPU_WHY_SIZE];

	struct member *members;
	size_t count, capacity;
	char *remarks[MAX_REMARKS]; /* those that have been noted */
	size_t remark_count;
};

static bool reap(struct fleet *fleet)
{
	if (fleet->pid && waitpid(fleet->pid, NULL, WNOHANG) != 0)
		fleet->pid = 0;
	return !fleet->pid;
}

static void end_reader(struct fleet *fleet)
{
	int64_t now = monotonic_ns();

	if (fleet->socket >= 0)
		close(fleet->socket);
	fleet->socket = -1;
	if (!reap(fleet))
		kill(fleet->pid, SIGKILL);
	if (now - fleet->started_ns > 2 * MOST_PAUSE_NS)
		fleet->pause_ns = LEAST_PAUSE_NS;
	fleet->restart_ns = now + fleet->pause_ns;
	fleet->pause_ns = MIN(2 * fleet->pause_ns, MOST_PAUSE_NS);
}

static void fail(struct fleet *fleet, const char *why)
{
	snprintf(fleet->failure, sizeof(fleet->failure), "%s", why);
	end_reader(fleet);
}

static void start_reader(struct fleet *fleet)
{
	const struct trace_settings *settings = fleet->trace->settings;
	char wanted[24], interval[24], why[GPU_WHY_SIZE];
	char *arguments[] = { "stepscope", GPU_READER_VERB, (char *)fleet->vendor->name,
			      wanted,	   interval,	    settings->gpu_fields ? "1" : "0",
			      NULL };

	snprintf(wanted, sizeof(wanted), "%" PRIu64, gpu_fields_needed(fleet->fields));
	snprintf(interval, sizeof(interval), "%" PRId64, settings->interval_ns);
	fleet->started_ns = monotonic_ns();
	fleet->order = (struct gpu_order){ 0, fleet->started_ns };
	fleet->listed = 0;
	fleet->socket = own_child_start(&fleet->pid, arguments, SOCK_SEQPACKET);
	if (fleet->socket >= 0)
		return;
	snprintf(why, sizeof(why),
		 "cannot start a process: %s; raise the limits on processes and "
		 "open files",
		 strerror(-fleet->socket));
	fail(fleet, why);
}

struct fleet *fleet_new(struct trace *trace, const struct gpu_vendor *vendor)
{
	struct fleet *fleet = alloc_zeroed(1, sizeof(*fleet));

	fleet->trace = trace;
	fleet->vendor = vendor;
	fleet->fields = trace->settings->gpu_fields ? trace->settings->gpu_fields : GPU_ALL_FIELDS;
	fleet->pause_ns = LEAST_PAUSE_NS;
	start_reader(fleet);
	return fleet;
}

void fleet_free(struct fleet *fleet)
{
	int64_t deadline_ns = monotonic_ns() + DEATH_PATIENCE_NS;

	if (!fleet)
		return;
	end_reader(fleet);
	/* One that is stuck in the driver dies when it comes out. */
	while (!reap(fleet) && monotonic_ns() < deadline_ns)
		sleep_ns(NS_PER_MS);
	for (size_t i = 0; i < fleet->remark_count; i++)
		free(fleet->remarks[i]);
	free(fleet->members);
	free(fleet);
}

/* As after a reload of the driver, which a library outlives only by starting anew. */
static bool are_all_lost(const struct fleet *fleet)
{
	for (size_t i = 0; i < fleet->listed; i++)
		if (!fleet->members[i].lost)
			return false;
	return fleet->listed;
}

void fleet_order(struct fleet *fleet, int64_t due_ns)
{
	int64_t now = monotonic_ns();

	if (fleet->socket >= 0 && are_all_lost(fleet) && now - fleet->started_ns > fleet->pause_ns)
		end_reader(fleet);
	if (fleet->socket < 0 && reap(fleet) && now >= fleet->restart_ns)
		start_reader(fleet);
	if (fleet->socket < 0)
		return;
	fleet->order = (struct gpu_order){ fleet->order.serial + 1, due_ns };
	/* If it is not taken, the devices show as hung, or the socket as closed. */
	send(fleet->socket, &fleet->order, sizeof(fleet->order), MSG_DONTWAIT | MSG_NOSIGNAL);
	for (struct member *each = fleet->members; each < fleet->members + fleet->listed; each++)
		if (!each->due_ns || each->due_ns > due_ns)
			each->due_ns = due_ns;
}

static void take_count(struct fleet *fleet, const struct gpu_report *report)
{
	while (fleet->count < report->index) {
		struct gpu_identity *identity =
			&ARRAY_PUSH(fleet->members, fleet->count, fleet->capacity)->device.identity;

		snprintf(identity->device, sizeof(identity->device), "%s#%zu", fleet->vendor->name,
			 fleet->count - 1);
		identity->index = -1;
	}
	for (; fleet->listed < report->index; fleet->listed++) {
		fleet->members[fleet->listed].due_ns = report->time_ns;
		fleet->members[fleet->listed].lost = false;
	}
	for (size_t i = fleet->listed; i < fleet->count; i++) {
		fleet->members[i].lost = true;
		strcpy(fleet->members[i].why, "its driver no longer lists it; look in dmesg");
	}
	fleet->failure[0] = '\0';
}

static void take_name(struct member *member, struct gpu_report *report)
{
	struct gpu_identity *identity = &report->identity;

	TERMINATE(identity->device);
	TERMINATE(identity->uuid);
	TERMINATE(identity->pci_address);
	TERMINATE(identity->name);
	/* Another device may have taken its place in the list. */
	if (strcmp(identity->uuid, member->device.identity.uuid) != 0)
		memset(&member->device, 0, sizeof(member->device));
	member->device.identity = *identity;
	member->named = true;
}

static void take_answer(struct fleet *fleet, struct member *member, struct gpu_report *report)
{
	if (report->type == GPU_REPORT_NAME || (!member->named && report->identity.device[0]))
		take_name(member, report);
	if (report->type == GPU_REPORT_NAME)
		return;
	TERMINATE(report->reading.throttle_reasons);
	TERMINATE(report->reading.remark);
	report->reading.process_count = MIN(report->reading.process_count, MAX_GPU_PROCESSES);
	gpu_device_take(&member->device, report);
	member->lost = report->type == GPU_REPORT_LOSS;
	memcpy(member->why, report->why, sizeof(member->why));
	member->due_ns = report->serial == fleet->order.serial
				 ? 0
				 : MAX(fleet->order.due_ns, report->time_ns);
}

void fleet_receive(struct fleet *fleet)
{
	while (fleet->socket >= 0) {
		struct gpu_report report = { 0 };
		ssize_t size = recv(fleet->socket, &report, sizeof(report), MSG_DONTWAIT);

		/* A reader that ends with an order unread leaves this error before its last words.
		 */
		if (size < 0 && errno == ECONNRESET)
			continue;
		if (size < 0 && errno == EAGAIN)
			return;
		TERMINATE(report.why);
		if (size < (ssize_t)offsetof(struct gpu_report, reading.processes))
			fail(fleet, "the process that reads them crashed or was killed, and is "
				    "started again; look in dmesg, and check that the driver and "
				    "its library match");
		else if (report.type == GPU_REPORT_FAILURE)
			fail(fleet, report.why);
		else if (report.type == GPU_REPORT_COUNT && report.index <= MAX_GPUS)
			take_count(fleet, &report);
		else if (report.index < fleet->listed)
			take_answer(fleet, &fleet->members[report.index], &report);
	}
}

int64_t fleet_deadline_ns(const struct fleet *fleet)
{
	/* Later, a driver that is still opening would give a baseline and no row. */
	bool is_starting = !fleet->listed && !fleet->order.serial;
	int64_t deadline_ns = is_starting ? fleet->started_ns + OPEN_PATIENCE_NS : 0;

	for (size_t i = 0; i < fleet->listed; i++)
		if (fleet->members[i].due_ns)
			deadline_ns = MAX(deadline_ns, fleet->members[i].due_ns + GPU_PATIENCE_NS);
	return fleet->socket < 0 ? 0 : deadline_ns;
}

struct pollfd fleet_pollfd(const struct fleet *fleet)
{
	return (struct pollfd){ .fd = fleet->socket, .events = POLLIN };
}

const char *fleet_failure(const struct fleet *fleet)
{
	return fleet->socket < 0 && fleet->failure[0] ? fleet->failure : NULL;
}

static bool is_new_remark(struct fleet *fleet, const char *text)
{
	if (!*text || fleet->remark_count == MAX_REMARKS)
		return false;
	for (size_t i = 0; i < fleet->remark_count; i++)
		if (strcmp(fleet->remarks[i], text) == 0)
			return false;
	fleet->remarks[fleet->remark_count++] = alloc_string(text);
	return true;
}

/* A state is noted when it begins, unless it has been seen within the hour. */
static bool is_new_state(int64_t *seen_ns, int64_t now)
{
	bool is_new = !*seen_ns || now - *seen_ns > NOTE_AGAIN_NS;

	*seen_ns = now;
	return is_new;
}

static void collect_member(struct fleet *fleet, struct member *member, int64_t now)
{
	const char *name = member->device.identity.device, *vendor = fleet->vendor->name;
	const char *state = NULL, *remark = member->device.latest.remark;

	if (fleet->socket < 0 || !fleet->listed) {
		state = "lost";
	} else if (member->lost) {
		state = "lost";
		if (is_new_state(&member->loss_noted_ns, now))
			trace_note(fleet->trace, "gpu", "%s is lost: %s", name, member->why);
	} else if (member->due_ns && now - member->due_ns >= GPU_PATIENCE_NS) {
		state = "hung";
		if (is_new_state(&member->hang_noted_ns, now))
			trace_note(fleet->trace, "gpu",
				   "%s is hung: its driver has not answered for %lld s; look in "
				   "dmesg, and reset the device or the node",
				   name, GPU_PATIENCE_NS / NS_PER_S);
	}
	if (is_new_remark(fleet, remark))
		trace_remark(fleet->trace, "gpu", "%s", remark);
	gpu_device_write(&member->device, fleet->trace, vendor, fleet->fields);
	if (state)
		gpu_device_write_state(&member->device, fleet->trace, vendor, fleet->fields, state);
}

void fleet_collect(struct fleet *fleet)
{
	int64_t now = monotonic_ns();
	const char *why = fleet->failure;

	if (fleet->socket >= 0 && !fleet->listed && now - fleet->started_ns >= OPEN_PATIENCE_NS)
		why = "the driver does not answer; look in dmesg, and reset the devices or the "
		      "node";
	if (is_new_remark(fleet, why))
		trace_note(fleet->trace, "gpu", "cannot read the %s devices: %s",
			   fleet->vendor->name, why);
	for (size_t i = 0; i < fleet->count; i++)
		collect_member(fleet, &fleet->members[i], now);
}
