/*
 * A number that chooses a question, and then the reply of a confined child that a job's file has
 * taken over. The linker puts the functions __wrap_*() in the place of starting that child.
 */
#include <sys/socket.h>

#include "fuzz.h"
#include "probe/debug_search.h"
#include "probe/inspector_process.h"
#include "probe/packet.h"
#include "stack/namer.h"

#define FILE_BYTES 4096
#define LONGEST_REPLY 16384 /* two fit in a socket's buffer */

static struct packet reply;
static int child_socket;

int start_child(struct inspector_process *process) __asm__("__wrap_inspector_process_ensure");
int end_child(struct inspector_process *process) __asm__("__wrap_inspector_process_end");
int find_no_debug_file(struct debug_search *search) __asm__("__wrap_debug_search_next");

int end_child(struct inspector_process *process)
{
	if (process->pid) {
		close(process->socket);
		close(child_socket);
	}
	process->pid = 0;
	return 0;
}

int start_child(struct inspector_process *process)
{
	int ends[2];

	end_child(process);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
	*process = (struct inspector_process){ .pid = getpid(), .socket = ends[0] };
	child_socket = ends[1];
	for (int i = 0; i < 2; i++)
		REQUIRE(packet_send(child_socket, &reply, -1, PACKET_NO_DEADLINE) == 0);
	return shutdown(child_socket, SHUT_WR);
}

int find_no_debug_file(struct debug_search *search)
{
	(void)search;
	return -1;
}

/* No probe may be put outside the file. */
static void find(struct inspector *inspector, const struct inspected_file *file)
{
	struct inspection result;

	inspector_find(inspector, file, &(struct query){ "f", true }, 1, &result);
	for (const struct match *match = result.matches;
	     result.count && match < result.matches + result.count; match++) {
		REQUIRE(match->sites.entry_offset < FILE_BYTES);
		for (size_t i = 0; i < match->sites.exit_count; i++)
			REQUIRE(match->sites.exits[i].offset < FILE_BYTES);
	}
	inspection_clear(&result);
}

static void name_frames(const struct inspected_file *file)
{
	struct namer *namer = namer_new();
	struct frames frames = { 0 };

	namer_name(namer, &(struct module){ 1, *file }, 1, &frames);
	REQUIRE(frames.count > 0);
	frames_clear(&frames);
	namer_free(namer);
}

static void ask(uint8_t question, const struct inspected_file *file)
{
	struct inspector *inspector = inspector_new();
	struct variables variables = { 0 };
	struct near_names near = { 0 };

	if (question == 0)
		find(inspector, file);
	else if (question == 1)
		inspector_near(inspector, file, "f", &near);
	else if (question == 2)
		free(inspector_name_at(inspector, file, 1));
	else if (question == 3)
		inspector_data_symbol(inspector, file, "table", &(struct data_symbol){ 0 });
	else if (question == 4)
		free(inspector_variables(inspector, file, 1, &variables));
	else
		name_frames(file);
	variables_clear(&variables);
	near_names_clear(&near);
	inspector_free(inspector);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char zeroes[FILE_BYTES];

	if (size < sizeof(uint64_t) || size > LONGEST_REPLY)
		return 0;

	struct inspected_file file = { fuzz_file(zeroes, sizeof(zeroes)), -1, "/job/library.so" };

	reply = (struct packet){ .bytes = (char *)data + sizeof(uint64_t),
				 .size = size - sizeof(uint64_t) };
	ask(*data, &file);
	close(file.fd);
	return 0;
}
