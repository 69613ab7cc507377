/* Puts questions about a job's files to the child, and checks its replies as foreign data. */
#include "probe/inspector.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "probe/debug_search.h"
#include "probe/file_version.h"
#include "probe/inspector_place.h"
#include "probe/inspector_process.h"
#include "probe/inspector_protocol.h"
#include "probe/name_distance.h"
#include "probe/packet.h"
#include "probe/reopen.h"

#define TIME_LIMIT_NS (10 * NS_PER_S)
#define FAILED_FILES 16
#define DEBUG_SEARCHES                                                            \
	2 /* in a request: for a debug file, and for what that shares with others \
	   */
#define ADDRESS_LIMIT (1ULL << 57)
#define VARIABLE_NAME_LIMIT 256

struct inspector {
	struct inspector_process child;
	int64_t time_limit_ns;
	/* Those that inspector_name_at() gave up last, so that each costs the time limit once. */
	struct file_version failed[FAILED_FILES];
	size_t failures;
};

/* One request and its reply. */
struct call {
	struct inspector *inspector;
	const struct inspected_file *file; /* NULL for REQUEST_DEMANGLE */
	struct file_version version;
	struct packet packet;
	struct debug_search debug;
	char *failure; /* completes "cannot read FILE: " */
	bool timed_out;
};

struct inspector *inspector_new(void)
{
	struct inspector *inspector = alloc_zeroed(1, sizeof(*inspector));

	inspector->time_limit_ns = TIME_LIMIT_NS;
	return inspector;
}

void inspector_free(struct inspector *inspector)
{
	if (!inspector)
		return;
	inspector_process_end(&inspector->child);
	free(inspector);
}

void inspector_set_time_limit(struct inspector *inspector, int64_t limit_ns)
{
	inspector->time_limit_ns = limit_ns;
}

pid_t inspector_pid(const struct inspector *inspector)
{
	return inspector->child.pid;
}

static struct call call_begin(struct inspector *inspector, const struct inspected_file *file,
			      enum request request)
{
	struct call call = { .inspector = inspector, .file = file };

	if (file)
		call.version = file_version_of(file->fd);
	packet_put(&call.packet, request);
	return call;
}

static void call_end(struct call *call)
{
	packet_clear(&call->packet);
	debug_search_clear(&call->debug);
	free(call->failure);
}

static bool has_changed(const struct call *call)
{
	struct file_version now = call->file ? file_version_of(call->file->fd) : call->version;

	return !file_version_equal(&now, &call->version);
}

/* Ends the child, which may be in any state after `error`, and says why. */
static void call_fail(struct call *call, int error)
{
	int status = inspector_process_end(&call->inspector->child);

	call->timed_out = error == -ETIMEDOUT;
	if (call->timed_out)
		call->failure = alloc_printf("it took more than %g s",
					     (double)call->inspector->time_limit_ns / NS_PER_S);
	else if (error != -EPIPE && has_changed(call))
		call->failure = alloc_string("it changed while it was read");
	else if (error != -EPIPE)
		call->failure = alloc_string("its parser gave a senseless answer");
	else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS)
		call->failure = alloc_string("it was cut short while it was read");
	else if (WIFSIGNALED(status))
		call->failure = alloc_printf("its parser died of signal %d", WTERMSIG(status));
	else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_UNCONFINED)
		call->failure = alloc_string("its parser could not give up its privileges");
	else
		call->failure = alloc_string("its parser failed or reached a limit");
}

/* Sends the packet and replaces it by the reply. Returns an enum reply, or a negative errno. */
static int exchange(struct call *call, int fd, int64_t deadline)
{
	int socket = call->inspector->child.socket;
	int error = packet_send(socket, &call->packet, fd, deadline);
	int reply;

	if (!error)
		error = packet_receive(socket, &call->packet, NULL, deadline);
	if (error)
		return error;
	reply = packet_get_below(&call->packet, REPLY_COUNT);
	return call->packet.bad ? -EPROTO : reply;
}

/* Hands over one candidate after another, until the child's reply is about the request. */
static int offer_debug_files(struct call *call, enum reply wanted, int64_t deadline)
{
	const char *build_id = packet_get_string(&call->packet);
	const char *link = packet_get_string(&call->packet);
	int fd, reply;

	debug_search_clear(&call->debug);
	if (wanted == REPLY_WANT_SHARED)
		debug_search_start_shared(&call->debug, call->file, build_id, link);
	else
		debug_search_start(&call->debug, call->file, build_id, link);
	do {
		fd = debug_search_next(&call->debug);
		packet_clear(&call->packet);
		reply = exchange(call, fd, deadline);
		if (fd < 0)
			break;
		close(fd);
		if (reply == REPLY_DEBUG_MISMATCH)
			debug_search_reject(&call->debug, "belongs to another build");
		else if (reply == REPLY_DEBUG_CORRUPT)
			debug_search_reject(&call->debug, "is corrupt");
	} while (reply > REPLY_WANT_DEBUG);
	return reply;
}

/* A copy through which the child can read, and only read; or -1. */
static int share(int fd)
{
	if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH)) == O_RDONLY)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return reopen_to_read(fd);
}

static int converse(struct call *call, int fd)
{
	struct inspector *inspector = call->inspector;
	int64_t start = monotonic_ns(), deadline = start + inspector->time_limit_ns;
	int reply = exchange(call, fd, deadline);

	for (int i = 0; i < DEBUG_SEARCHES && call->file; i++)
		if (reply == REPLY_WANT_DEBUG || reply == REPLY_WANT_SHARED)
			reply = offer_debug_files(call, reply, deadline);
	inspector->child.busy_ns += monotonic_ns() - start;
	return reply >= REPLY_WANT_SHARED ? -EPROTO : reply;
}

/* Returns whether the packet now holds results. */
static bool call_run(struct call *call)
{
	int error = inspector_process_ensure(&call->inspector->child);
	int reply, fd = -1;

	if (error) {
		call->failure = alloc_printf("its parser does not start (%s)", strerror(-error));
		return false;
	}
	if (call->file && (fd = share(call->file->fd)) < 0) {
		call->failure = alloc_string(strerror(errno));
		return false;
	}
	reply = converse(call, fd);
	if (fd >= 0)
		close(fd);
	if (reply < 0)
		call_fail(call, reply);
	else if (reply == REPLY_CORRUPT)
		call->failure = alloc_string("it is corrupt");
	else if (reply == REPLY_DONE && packet_get(&call->packet))
		debug_search_clear(&call->debug); /* what was rejected before had no effect */
	return reply == REPLY_DONE;
}

/* Whether the results, now read, were in bounds and all that the packet held. */
static bool call_check(struct call *call)
{
	if (!call->packet.bad && call->packet.read == call->packet.size)
		return true;
	call_fail(call, -EPROTO);
	return false;
}

static void get_sites(struct packet *packet, uint64_t file_size, struct function_sites *sites)
{
	sites->entry_offset = packet_get_below(packet, file_size);
	sites->stack_bytes = packet_get_below(packet, UINT32_MAX);
	sites->entry_repeats = packet_get(packet);
	sites->entry_misread = packet_get(packet);
	sites->refusal = packet_get_below(packet, SITES_REFUSAL_COUNT);
	for (uint64_t left = packet_get(packet); left > 0 && !packet->bad; left--) {
		struct exit_site *site =
			ARRAY_PUSH(sites->exits, sites->exit_count, sites->exit_capacity);

		site->offset = packet_get_below(packet, file_size);
		site->kind = packet_get_below(packet, EXIT_RETURN_SITE + 1);
	}
}

static void get_inspection(struct call *call, size_t queries, struct inspection *result)
{
	struct packet *packet = &call->packet;
	const char *soname = packet_get_string(packet);

	result->soname = *soname ? alloc_string(soname) : NULL;
	for (size_t i = 0; i < queries; i++) {
		result->indirect[i] = packet_get(packet);
		while (packet_get(packet)) {
			struct match *match =
				ARRAY_PUSH(result->matches, result->count, result->capacity);

			match->query = i;
			match->name = alloc_string(packet_get_string(packet));
			get_sites(packet, call->version.size, &match->sites);
		}
	}
}

void inspector_find(struct inspector *inspector, const struct inspected_file *file,
		    const struct query *queries, size_t count, struct inspection *result)
{
	struct call call = call_begin(inspector, file, REQUEST_FIND);

	packet_put(&call.packet, count);
	for (size_t i = 0; i < count; i++) {
		packet_put_string(&call.packet, queries[i].symbol);
		packet_put(&call.packet, queries[i].with_exits);
	}
	*result = (struct inspection){ .indirect = alloc_zeroed(count, sizeof(bool)) };
	if (call_run(&call)) {
		get_inspection(&call, count, result);
		if (!call_check(&call)) {
			inspection_clear(result);
			result->indirect = alloc_zeroed(count, sizeof(bool));
		}
	}
	result->timed_out = call.timed_out;
	if (call.failure)
		result->warning =
			alloc_printf("cannot read %s: %s, so its functions are not probed",
				     file->path, call.failure);
	else if (call.debug.warning)
		result->warning =
			alloc_printf("%s, so the functions stripped from %s cannot be found",
				     call.debug.warning, file->path);
	call_end(&call);
}

void inspection_clear(struct inspection *inspection)
{
	for (size_t i = 0; i < inspection->count; i++) {
		free(inspection->matches[i].name);
		function_sites_clear(&inspection->matches[i].sites);
	}
	free(inspection->matches);
	free(inspection->indirect);
	free(inspection->soname);
	free(inspection->warning);
	*inspection = (struct inspection){ 0 };
}

void inspector_near(struct inspector *inspector, const struct inspected_file *file,
		    const char *name, struct near_names *near)
{
	struct call call = call_begin(inspector, file, REQUEST_NEAR);

	packet_put_string(&call.packet, name);
	if (call_run(&call)) {
		size_t count = packet_get_below(&call.packet, NEAR_NAMES + 1);
		const char *names[NEAR_NAMES];
		unsigned int distances[NEAR_NAMES];

		for (size_t i = 0; i < count; i++) {
			names[i] = packet_get_string(&call.packet);
			distances[i] = packet_get_below(&call.packet, NAME_FAR);
		}
		if (call_check(&call))
			for (size_t i = 0; i < count; i++)
				near_names_offer(near, names[i], distances[i]);
	}
	call_end(&call);
}

static char *call_for_name(struct call *call)
{
	const char *name;

	if (!call_run(call))
		return NULL;
	name = packet_get_string(&call->packet);
	return call_check(call) && *name ? alloc_string(name) : NULL;
}

static bool has_failed(const struct inspector *inspector, const struct file_version *version)
{
	for (size_t i = 0; i < FAILED_FILES; i++)
		if (file_version_equal(&inspector->failed[i], version))
			return true;
	return false;
}

char *inspector_name_at(struct inspector *inspector, const struct inspected_file *file,
			uint64_t offset)
{
	struct call call = call_begin(inspector, file, REQUEST_NAME_AT);
	char *name;

	packet_put(&call.packet, offset);
	name = has_failed(inspector, &call.version) ? NULL : call_for_name(&call);
	if (call.failure)
		inspector->failed[inspector->failures++ % FAILED_FILES] = call.version;
	call_end(&call);
	return name;
}

bool inspector_allows_return(struct inspector *inspector, const struct inspected_file *file,
			     uint64_t offset)
{
	struct call call = call_begin(inspector, file, REQUEST_RETURN);

	packet_put(&call.packet, offset);

	bool allowed = call_run(&call) && packet_get(&call.packet) && call_check(&call);

	call_end(&call);
	return allowed;
}

bool inspector_data_symbol(struct inspector *inspector, const struct inspected_file *file,
			   const char *name, struct data_symbol *symbol)
{
	struct call call = call_begin(inspector, file, REQUEST_DATA);
	bool found;

	packet_put_string(&call.packet, name);
	found = call_run(&call) && packet_get(&call.packet);
	if (found) {
		symbol->address = packet_get(&call.packet);
		symbol->size = packet_get(&call.packet);
		symbol->load_address = packet_get(&call.packet);
		symbol->load_offset = packet_get_below(&call.packet, call.version.size);
		found = call_check(&call);
	}
	call_end(&call);
	return found;
}

enum place_outcome inspector_ask(struct inspector *inspector, const struct inspected_file *file,
				 const struct place_question *question, char **fault)
{
	struct call call = call_begin(inspector, file, question->request);
	enum place_outcome outcome = PLACE_FOREIGN;

	packet_put(&call.packet, question->number);
	packet_put(&call.packet, question->offset);
	if (call_run(&call)) {
		question->read(&call.packet, question->answer);
		if (call_check(&call))
			outcome = PLACE_ANSWERED;
	}
	if (call.failure)
		outcome = call.timed_out ? PLACE_TIMED_OUT : PLACE_FAILED;

	const char *text = call.failure ? call.failure : call.debug.warning;

	*fault = text ? alloc_string(text) : NULL;
	call_end(&call);
	return outcome;
}

char *inspector_variables(struct inspector *inspector, const struct inspected_file *file,
			  uint64_t min_size, struct variables *variables)
{
	struct call call = call_begin(inspector, file, REQUEST_VARIABLES);
	struct packet *packet = &call.packet;
	char *warning = NULL;

	packet_put(packet, min_size);
	if (call_run(&call)) {
		uint64_t taken = 0;

		for (size_t left = packet_get_below(packet, MAX_VARIABLES + 1); left; left--) {
			struct variable *each =
				ARRAY_PUSH(variables->items, variables->count, variables->capacity);

			each->position = packet_get_below(packet, ADDRESS_LIMIT);
			each->size = packet_get_below(packet, ADDRESS_LIMIT);
			each->name = alloc_printf("%.*s", VARIABLE_NAME_LIMIT,
						  packet_get_string(packet));
			packet->bad |= each->position < taken || each->size < min_size;
			taken = each->position + each->size;
		}
		if (!call_check(&call))
			variables_clear(variables);
	}
	if (call.failure)
		warning = alloc_printf("cannot read %s: %s, so its global arrays have no names",
				       file->path, call.failure);
	call_end(&call);
	return warning;
}

char *inspector_demangle(struct inspector *inspector, const char *symbol)
{
	char *name = NULL;

	if (strncmp(symbol, "_Z", 2) == 0 || strncmp(symbol, "_R", 2) == 0) {
		struct call call = call_begin(inspector, NULL, REQUEST_DEMANGLE);

		packet_put_string(&call.packet, symbol);
		name = call_for_name(&call);
		call_end(&call);
	}
	return name ? name : alloc_string(symbol);
}
