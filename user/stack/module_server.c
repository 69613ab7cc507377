/* In the inspector's child: opens modules and their DWARF on demand, in bounded memory. */
#include "stack/module_server.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/alloc.h"
#include "probe/debug_fetch.h"
#include "probe/image.h"
#include "probe/symbols.h"
#include "stack/rules_reader.h"
#include "stack/source_reader.h"

/* Beyond this, modules are closed to leave the next one most of what the child may have. */
#define KEPT_BYTES (256 << 20)
/* A mapping keeps a deleted file on its disk, and its file system mounted. */
#define IDLE_SECONDS 30

struct open_module {
	uint64_t number;
	struct symbols *symbols;
	struct elf_file *file;
	struct image image;
	Dwarf_CFI *eh_frame;
	bool sought_debug_file, sought_dwarf;
	Dwarf *dwarf, *shared;
	Elf *shared_file;
	struct source_reader *source;
};

static void close_module(struct open_module *module)
{
	source_reader_free(module->source);
	dwarf_end(module->dwarf);
	dwarf_end(module->shared);
	elf_end(module->shared_file);
	dwarf_cfi_end(module->eh_frame);
	image_clear(&module->image);
	symbols_close(module->symbols);
	free(module);
}

/* Returns NULL with errno set, as symbols_open() does. */
static struct open_module *open_module(uint64_t number, int fd)
{
	struct symbols *symbols = symbols_open(fd);
	struct open_module *module;

	if (!symbols)
		return NULL;
	module = alloc_zeroed(1, sizeof(*module));
	module->number = number;
	module->symbols = symbols;
	module->file = symbols_file(symbols);
	/* It is mapped, and the child has fewer descriptors than modules. */
	elf_cntl(module->file->elf, ELF_C_FDDONE);
	image_init(&module->image, module->file);
	module->eh_frame = dwarf_getcfi_elf(module->file->elf);
	return module;
}

static struct open_module *take_module(struct module_server *server, size_t place)
{
	struct open_module *module = server->modules[place];

	for (server->count--; place < server->count; place++)
		server->modules[place] = server->modules[place + 1];
	return module;
}

static bool is_full(const struct module_server *server)
{

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	/* its int holds the child's limit, and mallinfo2() needs glibc 2.33 */
	struct mallinfo heap = mallinfo();
#pragma GCC diagnostic pop
	return server->count == KEPT_MODULES || (int64_t)heap.uordblks + heap.hblkhd > KEPT_BYTES;
}

static struct open_module *find_module(struct module_server *server, uint64_t number, int fd)
{
	struct open_module *module = NULL;

	for (size_t i = server->count; !module && i-- > 0;)
		if (server->modules[i]->number == number)
			module = take_module(server, i);
	if (!module) {
		while (server->count > 0 && is_full(server))
			close_module(take_module(server, 0));
		module = open_module(number, fd);
	}
	if (module)
		server->modules[server->count++] = module;
	return module;
}

/* The module itself, if it has such a section; else its debug file, or NULL. */
static Elf *file_with(struct open_module *module, const char *section, const char *compressed)
{
	if (elf_section(module->file->elf, section) || elf_section(module->file->elf, compressed))
		return module->file->elf;
	if (!module->sought_debug_file && !debug_fetch(module->file) && module->file->stripped)
		debug_file_adopt_embedded(module->file);
	module->sought_debug_file = true;
	return module->file->debug;
}

static Dwarf *dwarf_in(struct open_module *module, Elf *elf)
{
	if (!module->sought_dwarf && elf)
		module->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	module->sought_dwarf = true;
	return module->dwarf;
}

/* Opening DWARF unpacks all of it, which is too dear just to learn that it has no rules. */
static Dwarf_CFI *debug_frame(struct open_module *module)
{
	Elf *elf = file_with(module, ".debug_frame", ".zdebug_frame");

	if (!elf_section(elf, ".debug_frame") && !elf_section(elf, ".zdebug_frame"))
		return NULL;
	return dwarf_getcfi(dwarf_in(module, elf));
}

static void put_rules(struct open_module *module, uint64_t address, struct packet *reply)
{
	Dwarf_Frame *frame = NULL;

	if (address && dwarf_cfi_addrframe(module->eh_frame, address, &frame) != 0 &&
	    dwarf_cfi_addrframe(debug_frame(module), address, &frame) != 0)
		frame = NULL;
	rules_reader_put(reply, frame, &module->image, address);
	free(frame);
}

static void open_source(struct open_module *module)
{
	Dwarf *dwarf = dwarf_in(module, file_with(module, ".debug_info", ".zdebug_info"));

	if (dwarf)
		module->shared_file = debug_fetch_shared(dwarf);
	if (module->shared_file)
		module->shared = dwarf_begin_elf(module->shared_file, DWARF_C_READ, NULL);
	if (module->shared)
		dwarf_setalt(dwarf, module->shared);
	module->source = source_reader_new(dwarf, &module->image);
}

static void put_source(struct open_module *module, uint64_t address, uint64_t offset,
		       struct packet *reply)
{
	struct frames frames = { 0 };

	if (!module->source)
		open_source(module);
	source_reader_name(module->source, address, symbols_at(module->symbols, offset), &frames);
	packet_put(reply, frames.count);
	for (size_t i = 0; i < frames.count; i++) {
		packet_put_string(reply, frames.items[i].function);
		packet_put_string(reply, frames.items[i].file);
		packet_put(reply, frames.items[i].line);
	}
	frames_clear(&frames);
}

static void put_contents(struct open_module *module, struct packet *reply)
{
	Elf *elf = file_with(module, ".debug_info", ".zdebug_info");
	char *build_id = debug_file_build_id(module->file);

	packet_put(reply, !module->file->stripped);
	packet_put(reply, elf_section(elf, ".debug_line") || elf_section(elf, ".zdebug_line"));
	packet_put_string(reply, build_id);
	free(build_id);
}

/* As linked; 0 for an offset that is not in the code. */
static uint64_t code_address(const struct elf_file *file, uint64_t offset)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const Elf64_Phdr *segment = &file->segments[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    offset - segment->p_offset < segment->p_filesz)
			return offset - segment->p_offset + segment->p_vaddr;
	}
	return 0;
}

static bool has_all_dwarf(const struct open_module *module)
{
	const char *link;
	char *shared_id = module->dwarf ? debug_file_shared_id(module->dwarf, &link) : NULL;
	bool complete = shared_id ? module->shared != NULL : module->file->debug != NULL;

	free(shared_id);
	return complete;
}

void module_server_answer(struct module_server *server, enum request kind, int fd,
			  struct packet *request, struct packet *reply)
{
	struct open_module *module = find_module(server, packet_get(request), fd);
	enum reply status = module	       ? REPLY_DONE
			    : errno == ENOEXEC ? REPLY_NOT_NATIVE
					       : REPLY_CORRUPT;
	uint64_t offset = packet_get(request);
	struct packet results = { 0 };

	close(fd);
	packet_put(reply, status);
	if (!module)
		return;
	if (kind == REQUEST_RULES)
		put_rules(module, code_address(module->file, offset), &results);
	else if (kind == REQUEST_CONTENTS)
		put_contents(module, &results);
	else
		put_source(module, code_address(module->file, offset), offset, &results);
	/* The namer alone speaks of a bad debug file, unless a good one came after it. */
	packet_put(reply, kind == REQUEST_RULES || has_all_dwarf(module));
	packet_append(reply, &results);
	packet_clear(&results);
}

void module_server_idle(struct module_server *server, int socket)
{
	struct pollfd request = { .fd = socket, .events = POLLIN };

	if (server->count == 0 ||
	    ppoll(&request, 1, &(struct timespec){ .tv_sec = IDLE_SECONDS }, NULL) != 0)
		return;
	while (server->count > 0)
		close_module(take_module(server, 0));
	malloc_trim(0);
}
