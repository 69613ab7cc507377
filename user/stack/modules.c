/* Keeps the files that stacks lead through open, once each, for as long as anything needs them. */
#include "stack/modules.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/table.h"
#include "stack/vdso.h"

/* Beyond so many, code that has been unmapped is forgotten. */
#define MAX_RANGES 4096

struct open_module {
	struct module module;
	struct code_file file;
	_Atomic unsigned int holds;
	UT_hash_handle hh;
};

struct modules {
	struct open_module *open;
	struct code_file vdso;
	uint64_t last_module, last_layout;
};

static struct open_module *opened(const struct module *module)
{
	return (struct open_module *)module;
}

void module_hold(const struct module *module)
{
	opened(module)->holds++;
}

void module_release(const struct module *module)
{
	opened(module)->holds--;
}

bool module_is_unchanged(const struct module *module)
{
	return !opened(module)->file.identity.inode ||
	       code_file_is_unchanged(&opened(module)->file);
}

static int duplicate(int fd)
{
	return fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static const struct module *module_of(struct modules *modules, const struct code_file *file,
				      int root_fd)
{
	struct open_module *open;

	HASH_FIND(hh, modules->open, &file->identity, sizeof(file->identity), open);
	if (open)
		return &open->module;

	int fd = duplicate(file->fd);

	if (fd < 0)
		return NULL;
	open = alloc_zeroed(1, sizeof(*open));
	open->file = (struct code_file){ fd, alloc_string(file->path), file->identity };
	open->module = (struct module){ ++modules->last_module,
					{ fd, duplicate(root_fd), open->file.path } };
	HASH_ADD(hh, modules->open, file.identity, sizeof(file->identity), open);
	return &open->module;
}

void modules_prune(struct modules *modules)
{
	struct open_module *open, *next;

	HASH_ITER(hh, modules->open, open, next) {
		if (open->holds)
			continue;
		HASH_REMOVE(modules->open, open);
		close(open->file.fd);
		if (open->module.file.root_fd >= 0)
			close(open->module.file.root_fd);
		free(open->file.path);
		free(open);
	}
}

static int by_start(const void *left, const void *right)
{
	const struct module_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static int by_overlap(const void *left, const void *right)
{
	const struct module_range *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static const struct module_range *overlap(const struct module_range *ranges, size_t count,
					  const struct module_range *wanted)
{
	return count ? bsearch(wanted, ranges, count, sizeof(*ranges), by_overlap) : NULL;
}

const struct module *modules_at(const struct module_layout *layout, uint64_t address,
				uint64_t *offset)
{
	const struct module_range *range =
		overlap(layout->ranges, layout->count,
			&(struct module_range){ .start = address, .end = address + 1 });

	*offset = range ? range->offset + (address - range->start) : address;
	return range ? range->module : NULL;
}

void modules_clear(struct module_layout *layout)
{
	for (size_t i = 0; i < layout->count; i++)
		module_release(layout->ranges[i].module);
	free((void *)layout->ranges);
	*layout = (struct module_layout){ 0 };
}

void modules_copy(struct module_layout *layout, const struct module_layout *from)
{
	struct module_range *ranges = alloc_zeroed(from->count + 1, sizeof(*ranges));

	for (size_t i = 0; i < from->count; i++) {
		ranges[i] = from->ranges[i];
		module_hold(ranges[i].module);
	}
	modules_clear(layout);
	*layout = (struct module_layout){ from->number, ranges, from->count };
}

void modules_drop(struct modules *modules, struct module_layout *layout, uint64_t start,
		  uint64_t end)
{
	struct module_range unwanted = { .start = start, .end = end }, *range;

	while ((range = (struct module_range *)overlap(layout->ranges, layout->count, &unwanted))) {
		module_release(range->module);
		layout->count--;
		memmove(range, range + 1,
			(size_t)(layout->ranges + layout->count - range) * sizeof(*range));
		layout->number = ++modules->last_layout;
	}
}

static size_t list_ranges(struct modules *modules, const struct code_files *files,
			  struct module_range *ranges)
{
	uint64_t vdso = modules->vdso.fd < 0 ? 0 : vdso_address(files->thread);
	size_t count = 0;

	for (size_t i = 0; i < files->range_count; i++) {
		const struct code_range *range = &files->ranges[i];

		ranges[count] =
			(struct module_range){ range->start, range->end, range->offset,
					       module_of(modules, &files->items[range->file],
							 files->root_fd) };
		count += !!ranges[count].module;
	}
	if (vdso) {
		ranges[count] = (struct module_range){ vdso, vdso + modules->vdso.identity.size, 0,
						       module_of(modules, &modules->vdso, -1) };
		count += !!ranges[count].module;
	}
	qsort(ranges, count, sizeof(*ranges), by_start);
	return count;
}

bool modules_update(struct modules *modules, struct module_layout *layout,
		    const struct code_files *files)
{
	struct module_range *ranges =
		alloc_zeroed(files->range_count + layout->count + 1, sizeof(*ranges));
	size_t listed = list_ranges(modules, files, ranges), count = listed;

	for (size_t i = 0; i < layout->count && layout->count < MAX_RANGES; i++)
		if (!overlap(ranges, listed, &layout->ranges[i]))
			ranges[count++] = layout->ranges[i];
	qsort(ranges, count, sizeof(*ranges), by_start);

	bool changed = count != layout->count ||
		       (count && memcmp(ranges, layout->ranges, count * sizeof(*ranges)) != 0);

	if (changed)
		modules_copy(layout,
			     &(struct module_layout){ ++modules->last_layout, ranges, count });
	free(ranges);
	return changed;
}

struct modules *modules_new(void)
{
	struct modules *modules = alloc_zeroed(1, sizeof(*modules));

	modules->vdso.path = alloc_string("[vdso]");
	modules->vdso.fd = vdso_copy(&modules->vdso.identity.size);
	return modules;
}

void modules_free(struct modules *modules)
{
	if (!modules)
		return;
	modules_prune(modules);
	if (modules->vdso.fd >= 0)
		close(modules->vdso.fd);
	free(modules->vdso.path);
	free(modules);
}
