/* The inspector's child: gives up its privileges, and then answers requests about files. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "probe/confine.h"
#include "probe/debug_fetch.h"
#include "probe/debug_file.h"
#include "probe/file_version.h"
#include "probe/inspector.h"
#include "probe/inspector_protocol.h"
#include "probe/packet.h"
#include "probe/symbol_name.h"
#include "stack/module_server.h"

#define PARENT STDIN_FILENO
#define KEPT_FILES 4
/* A runtime's survey asks about one file many times in a row, and a large one is dear to index. */
#define LARGE_FILE_FUNCTIONS 4096
#define LARGE_FILE_KEPT_NS (100 * NS_PER_MS)

struct open_file {
	struct symbols *symbols;
	struct site_finder *finder; /* made at the first use */
	int fd;
	struct file_version version;
};

struct server {
	struct open_file kept[KEPT_FILES]; /* for REQUEST_NAME_AT; the latest first */
	struct open_file large;
	struct module_server modules;
	struct packet request, reply;
};

static void close_file(struct open_file *file)
{
	if (!file->symbols)
		return;
	site_finder_free(file->finder);
	symbols_close(file->symbols);
	close(file->fd);
	*file = (struct open_file){ 0 };
}

static struct site_finder *finder_of(struct open_file *file)
{
	const struct elf_file *elf = symbols_file(file->symbols);

	if (!file->finder)
		file->finder = site_finder_new(elf, elf);
	return file->finder;
}

/* Takes the descriptor, and begins the reply. Returns whether results are to follow. */
static bool open_file(struct open_file *file, int fd, struct packet *reply)
{
	struct elf_file *elf;

	*file = (struct open_file){ .fd = fd, .version = file_version_of(fd) };
	file->symbols = symbols_open(fd);
	if (!file->symbols) {
		packet_put(reply, errno == ENOEXEC ? REPLY_NOT_NATIVE : REPLY_CORRUPT);
		close(fd);
		return false;
	}
	elf = symbols_file(file->symbols);
	if (elf->stripped && !debug_fetch(elf))
		debug_file_adopt_embedded(elf);
	packet_put(reply, REPLY_DONE);
	packet_put(reply, !elf->stripped);
	return true;
}

static void put_match(struct packet *reply, struct site_finder *finder,
		      const struct function *function, bool with_exits)
{
	struct function_sites sites = { 0 };

	sites_find(finder, function->address, function->size, with_exits, &sites);
	packet_put_string(reply, function->name);
	packet_put(reply, sites.entry_offset);
	packet_put(reply, sites.stack_bytes);
	packet_put(reply, sites.entry_repeats);
	packet_put(reply, sites.entry_misread);
	packet_put(reply, sites.refusal);
	packet_put(reply, sites.exit_count);
	for (size_t i = 0; i < sites.exit_count; i++) {
		packet_put(reply, sites.exits[i].offset);
		packet_put(reply, sites.exits[i].kind);
	}
	function_sites_clear(&sites);
}

static void answer_find(struct open_file *file, struct packet *request, struct packet *reply)
{
	size_t count = packet_get(request);
	const char **names = alloc_zeroed(count, sizeof(*names));
	bool *with_exits = alloc_zeroed(count, sizeof(*with_exits));
	struct function_list *found = alloc_zeroed(count, sizeof(*found));

	for (size_t i = 0; i < count; i++) {
		names[i] = packet_get_string(request);
		with_exits[i] = packet_get(request);
	}
	symbols_find_each(file->symbols, names, count, found);
	packet_put_string(reply, elf_file_soname(symbols_file(file->symbols)));
	for (size_t i = 0; i < count; i++) {
		packet_put(reply, found[i].indirect > 0);
		for (size_t j = 0; j < found[i].count; j++) {
			packet_put(reply, true);
			put_match(reply, finder_of(file), &found[i].items[j], with_exits[i]);
		}
		packet_put(reply, false);
		function_list_clear(&found[i]);
	}
	free(found);
	free(with_exits);
	free(names);
}

static void answer_return(struct open_file *file, struct packet *request, struct packet *reply)
{
	packet_put(reply, sites_allow_return(finder_of(file), symbols_file(file->symbols),
					     packet_get(request)));
}

static void answer_near(struct symbols *symbols, struct packet *request, struct packet *reply)
{
	struct near_names near = { 0 };

	symbols_near(symbols, packet_get_string(request), &near);
	packet_put(reply, near.count);
	for (size_t i = 0; i < near.count; i++) {
		packet_put_string(reply, near.names[i]);
		packet_put(reply, near.distances[i]);
	}
	near_names_clear(&near);
}

static void answer_data(struct symbols *symbols, struct packet *request, struct packet *reply)
{
	const struct elf_file *file = symbols_file(symbols);
	const Elf64_Sym *symbol = elf_file_object(file, packet_get_string(request));
	const Elf64_Phdr *first = elf_file_segment(file, PT_LOAD);

	packet_put(reply, symbol && first);
	if (!symbol || !first)
		return;
	packet_put(reply, symbol->st_value);
	packet_put(reply, symbol->st_size);
	packet_put(reply, first->p_vaddr);
	packet_put(reply, first->p_offset);
}

static void answer_variables(struct symbols *symbols, struct packet *request, struct packet *reply)
{
	struct variables found = { 0 };

	variables_find(&found, symbols_file(symbols), packet_get(request));
	packet_put(reply, found.count);
	for (size_t i = 0; i < found.count; i++) {
		packet_put(reply, found.items[i].position);
		packet_put(reply, found.items[i].size);
		packet_put_string(reply, found.items[i].name);
	}
	variables_clear(&found);
}

static void put_demangled(struct packet *reply, const char *symbol)
{
	char *name = symbol ? symbol_name(symbol, NAME_SIGNATURE) : NULL;

	packet_put_string(reply, name ? name : symbol);
	free(name);
}

static void answer_name_at(struct server *server, int fd)
{
	struct file_version version = file_version_of(fd);
	struct open_file file, *kept = server->kept;
	size_t place = 0;

	while (place < KEPT_FILES - 1 && !file_version_equal(&kept[place].version, &version))
		place++;
	if (kept[place].symbols && file_version_equal(&kept[place].version, &version)) {
		file = kept[place];
		close(fd);
		packet_put(&server->reply, REPLY_DONE);
		packet_put(&server->reply, false);
	} else if (open_file(&file, fd, &server->reply)) {
		close_file(&kept[place]);
	} else {
		return;
	}
	memmove(kept + 1, kept, place * sizeof(*kept));
	kept[0] = file;
	put_demangled(&server->reply, symbols_at(file.symbols, packet_get(&server->request)));
}

/* As open_file(). */
static bool open_or_take_file(struct server *server, struct open_file *file, int fd)
{
	struct file_version version = file_version_of(fd);

	if (!server->large.symbols || !file_version_equal(&server->large.version, &version)) {
		close_file(&server->large);
		return open_file(file, fd, &server->reply);
	}
	*file = server->large;
	server->large = (struct open_file){ 0 };
	close(fd);
	packet_put(&server->reply, REPLY_DONE);
	packet_put(&server->reply, false);
	return true;
}

static void answer(struct server *server, int fd)
{
	struct packet *request = &server->request, *reply = &server->reply;
	enum request kind = packet_get(request);
	struct open_file file;

	if (kind == REQUEST_DEMANGLE) {
		packet_put(reply, REPLY_DONE);
		packet_put(reply, false);
		put_demangled(reply, packet_get_string(request));
	} else if (kind == REQUEST_RULES || kind == REQUEST_SOURCE || kind == REQUEST_CONTENTS) {
		module_server_answer(&server->modules, kind, fd, request, reply);
	} else if (kind == REQUEST_NAME_AT) {
		answer_name_at(server, fd);
	} else if (open_or_take_file(server, &file, fd)) {
		if (kind == REQUEST_FIND)
			answer_find(&file, request, reply);
		else if (kind == REQUEST_NEAR)
			answer_near(file.symbols, request, reply);
		else if (kind == REQUEST_VARIABLES)
			answer_variables(file.symbols, request, reply);
		else if (kind == REQUEST_RETURN)
			answer_return(&file, request, reply);
		else
			answer_data(file.symbols, request, reply);
		if (symbols_file(file.symbols)->count >= LARGE_FILE_FUNCTIONS)
			server->large = file;
		else
			close_file(&file);
	}
}

int inspector_main(int argc __attribute__((unused)), char **argv __attribute__((unused)))
{
	struct server server = { 0 };
	struct stat input;
	int fd;

	if (fstat(PARENT, &input) != 0 || !S_ISSOCK(input.st_mode)) {
		message("'" INSPECTOR_VERB "' is for stepscope's own use; see 'stepscope --help'");
		return EXIT_FAILURE;
	}
	prctl(PR_SET_NAME, "stepscope-elf");
	debug_file_load_decompressor();
	/* _exit(), because exit handlers such as a leak checker's need what has been given up. */
	if (!confine_self())
		_exit(EXIT_UNCONFINED);
	while (packet_receive(PARENT, &server.request, &fd, PACKET_NO_DEADLINE) == 0) {
		answer(&server, fd);
		if (packet_send(PARENT, &server.reply, -1, PACKET_NO_DEADLINE) != 0)
			_exit(EXIT_FAILURE);
		packet_clear(&server.reply);
		if (server.large.symbols &&
		    ppoll(&(struct pollfd){ .fd = PARENT, .events = POLLIN }, 1,
			  &(struct timespec){ .tv_nsec = LARGE_FILE_KEPT_NS }, NULL) <= 0)
			close_file(&server.large);
		module_server_idle(&server.modules, PARENT);
	}
	_exit(EXIT_SUCCESS);
}
