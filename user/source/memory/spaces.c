/* Keeps each traced process's table of regions in step with the kernel's records. */
#include "source/memory/spaces.h"

#include <stdlib.h>
#include <string.h>

#include "bpf/stack.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "source/memory/blocks.h"
#include "source/memory/globals.h"
#include "target/threads.h"

#define CUT_MARK "..."
#define MAX_CODE_LISTS 256 /* for a process, between two sweeps */
#define MAX_LATE_SITES 4096
#define MAX_LOANS 256 /* each may search all that the parent has unmapped since the fork */
#define NAME_SIZE (PATH_BYTES + NAME_BYTES + sizeof(CUT_MARK))

struct space {
	uint32_t key;
	struct process *process;
	struct regions *regions;
	int64_t listed_ns; /* when its mappings were last read from the kernel */
	uint64_t clock;	   /* the layout clock at the latest sweep */
	bool stale;
	/*
	 * Most children soon exec or exit, so a child copies its parent's regions only as it
	 * touches or changes them, until it has done much or outlives a sweep. This is the parent's
	 * key until then.
	 */
	uint32_t lender;
	uint64_t fork_date;
	unsigned int loans;
	bool swept;
	unsigned int code_lists;
	UT_hash_handle hh;
};

/* A region, which is held, whose stack the unwinder had not reached in time. */
struct late_site {
	struct region *region;
	uint32_t ticket;
};

struct spaces {
	struct late_site *late;
	size_t late_count, late_capacity;
	struct trace *trace;
	struct listers listers;
	struct catalog *catalog;
	bool has_unseen_threads;
	struct space *table;
	int64_t attached_ns;
	uint64_t regions_written;
};

const char *backing_name(enum backing backing)
{
	static const char *const names[] = {
		[BACKING_ANON] = "anon",
		[BACKING_SHMEM] = "shmem",
		[BACKING_FILE] = "file",
		[BACKING_HUGETLB] = "hugetlb",
	};

	return names[backing];
}

static struct space *find(const struct spaces *spaces, uint32_t key)
{
	struct space *space;

	HASH_FIND(hh, spaces->table, &key, sizeof(key), space);
	return space;
}

static struct space *completed(struct spaces *spaces, struct space *space)
{
	const struct space *parent = space->lender ? find(spaces, space->lender) : NULL;

	if (parent)
		regions_inherit(space->regions, parent->regions, space->fork_date, 0, UINT64_MAX);
	space->lender = 0;
	return space;
}

/* For one more loan; NULL where the space needs none. */
static const struct regions *lender_of(struct spaces *spaces, struct space *space)
{
	if (space->lender && ++space->loans > MAX_LOANS)
		completed(spaces, space);

	const struct space *parent = space->lender ? find(spaces, space->lender) : NULL;

	return parent ? parent->regions : NULL;
}

/* Builds the path from its end, since the kernel sends the file's name first. */
static const char *name_of(const struct mapping_record *mapping, char buffer[NAME_SIZE])
{
	char *name = buffer + NAME_SIZE - 1;

	if (mapping->flags & (MAPPING_STACK | MAPPING_HEAP))
		return mapping->flags & MAPPING_STACK ? STACK_NAME : HEAP_NAME;
	if (!mapping->path_bytes)
		return NULL;
	*name = '\0';
	for (size_t at = 0, length; at < mapping->path_bytes; at += length + 1) {
		length = strnlen(mapping->path + at, mapping->path_bytes - at - 1);
		name -= length;
		memcpy(name, mapping->path + at, length);
		if (*name != '/')
			*--name = '/';
	}
	if (mapping->flags & MAPPING_PATH_CUT) {
		name -= strlen(CUT_MARK);
		memcpy(name, CUT_MARK, sizeof(CUT_MARK) - 1);
	}
	return name;
}

static struct area area_of(const struct mapping_record *mapping, char buffer[NAME_SIZE])
{
	return (struct area){ .start = mapping->start,
			      .end = mapping->end,
			      .backing = mapping->backing,
			      .name = name_of(mapping, buffer) };
}

/* Unmaps what the table has in the area but the kernel has not. */
static void drop_mismatches(struct regions *regions, const struct area *area, uint64_t clock)
{
	uint64_t end;

	for (uint64_t at = area->start; at < area->end; at = end) {
		struct region *region = regions_find(regions, at, clock, &end);

		if (!region)
			return;
		if (region->backing != area->backing)
			regions_unmap(regions, at, end < area->end ? end : area->end, clock);
	}
}

/* A process's code, which is listed when it is first needed. */
struct code {
	struct code_files files;
	bool listed;
};

static void find_owner(struct spaces *spaces, struct space *space,
		       const struct mapping_record *mapping, uint64_t clock, struct code *code)
{
	if (!(mapping->flags & MAPPING_DATA) || space->process->ended)
		return;

	uint64_t unused;
	struct region *region = regions_find(space->regions, mapping->start, clock, &unused);

	if (!region || region->owner)
		return;
	if (!code->listed && space->code_lists++ < MAX_CODE_LISTS) {
		code_files_list(&code->files, spaces->listers.code, space->process->pid,
				space->key);
		code->listed = true;
	}
	if (code->listed)
		globals_assign(region, &code->files, spaces->catalog);
}

static void code_clear(struct code *code)
{
	if (code->listed)
		code_files_clear(&code->files);
}

/*
 * Records that are still in the ring may describe changes that this has seen already. Applying
 * them again does no harm, since what is listed here counts as older than any call.
 */
static void list_mappings(struct spaces *spaces, struct space *space)
{
	volatile struct traced_process *shared = space->process->shared;
	bool repair = space->listed_ns || space->stale;
	uint64_t clock = shared->layout, listed_end = 0;
	char name[NAME_SIZE], *output;
	struct code code = { 0 };

	completed(spaces, space);
	if (repair)
		blocks_remove_all(space->regions, clock);
	spaces->has_unseen_threads = true;
	space->stale = false;
	shared->layout_stale = 0;
	space->listed_ns = monotonic_ns();

	ssize_t size =
		threads_iterate(spaces->listers.mappings, space->process->pid, (void **)&output);

	for (ssize_t at = 0; at < size;) {
		struct mapping_record mapping;

		memcpy(&mapping, output + at, MAPPING_RECORD_BYTES);
		memcpy(mapping.path, output + at + MAPPING_RECORD_BYTES, mapping.path_bytes);
		at += (ssize_t)(MAPPING_RECORD_BYTES + mapping.path_bytes);
		/* After exec it is another's; and a mapping may come again after it has changed.
		 */
		if (mapping.record.key != space->key || mapping.start < listed_end)
			continue;

		struct area area = area_of(&mapping, name);

		if (repair) {
			regions_unmap(space->regions, listed_end, area.start, clock);
			drop_mismatches(space->regions, &area, clock);
		}
		regions_fill(space->regions, &area);
		find_owner(spaces, space, &mapping, clock, &code);
		listed_end = area.end;
	}
	code_clear(&code);
	free(output);
}

void spaces_add(struct spaces *spaces, struct process *process)
{
	struct space *space = alloc_zeroed(1, sizeof(*space));
	struct space *parent = find(spaces, process->parent_key);
	bool seen = !process->found_late && process->start_ns > spaces->attached_ns;

	space->key = process->key;
	space->process = process;
	space->regions = regions_new(process->key, process->pid);
	HASH_ADD(hh, spaces->table, key, sizeof(space->key), space);

	if (process->origin == ORIGIN_FORK && seen && parent &&
	    parent->listed_ns < process->start_ns) {
		space->lender = completed(spaces, parent)->key;
		space->fork_date = regions_date(parent->regions);
		space->stale = parent->stale;
	} else if (process->origin != ORIGIN_EXEC || !seen) {
		list_mappings(spaces, space);
	}
}

static void remove_space(struct spaces *spaces, struct space *space)
{
	HASH_REMOVE(spaces->table, space);
	regions_free(space->regions);
	free(space);
}

void spaces_remove(struct spaces *spaces, const struct process *process)
{
	struct space *space = find(spaces, process->key);

	if (space)
		remove_space(spaces, space);
}

struct regions *spaces_regions(struct spaces *spaces, const struct process *process)
{
	return completed(spaces, find(spaces, process->key))->regions;
}

struct regions *spaces_regions_at(struct spaces *spaces, const struct process *process,
				  uint64_t start, uint64_t end)
{
	struct space *space = find(spaces, process->key);
	const struct regions *lender = lender_of(spaces, space);

	if (lender)
		regions_inherit(space->regions, lender, space->fork_date, start, end);
	return space->regions;
}

uint64_t spaces_clock(struct spaces *spaces, const struct process *process, uint32_t low_half)
{
	uint64_t near = find(spaces, process->key)->clock;

	return near + (uint64_t)(int64_t)(int32_t)(low_half - (uint32_t)near);
}

/* For the region that was made at that address and date. */
static void expect_site(struct spaces *spaces, struct regions *regions, uint64_t address,
			uint64_t clock, uint32_t ticket)
{
	uint64_t unused;
	struct region *region = regions_find(regions, address, clock, &unused);

	if (region && spaces->late_count < MAX_LATE_SITES)
		*ARRAY_PUSH(spaces->late, spaces->late_count, spaces->late_capacity) =
			(struct late_site){ region_hold(region), ticket };
}

static void take_late_sites(struct spaces *spaces)
{
	size_t kept = 0;

	for (size_t i = 0; i < spaces->late_count; i++) {
		struct late_site late = spaces->late[i];

		if (stacks_is_pending(spaces->trace, late.ticket)) {
			spaces->late[kept++] = late;
			continue;
		}
		late.region->site = stacks_site(spaces->trace, late.ticket);
		late.region->changed = true;
		if (late.region->number)
			spaces_announce(spaces, late.region);
		region_release(late.region);
	}
	spaces->late_count = kept;
}

void spaces_await_sites(struct spaces *spaces, int64_t limit_ns)
{
	int64_t end_ns = monotonic_ns() + limit_ns;

	for (take_late_sites(spaces); spaces->late_count && monotonic_ns() < end_ns;
	     take_late_sites(spaces))
		sleep_ns(NS_PER_MS);
}

void spaces_apply(struct spaces *spaces, struct process *process, const struct mapping_record *call)
{
	struct space *space = find(spaces, process->key);
	const struct regions *lender = lender_of(spaces, space);
	struct regions *regions = space->regions;
	char name[NAME_SIZE];
	struct area area = area_of(call, name);
	struct region *segment;
	struct code code = { 0 };
	uint64_t unused;

	if (call->flags & MAPPING_FAILED)
		return;
	if (lender)
		regions_inherit_for(regions, lender, space->fork_date, call);

	bool is_shared = call->op == OP_BRK || call->flags & MAPPING_RESERVE; /* by many blocks */
	uint32_t ticket = call->ticket && is_shared ? call->ticket | STACK_ESTIMATED : call->ticket;

	area.site = stacks_site(spaces->trace, ticket);
	switch ((enum mapping_op)call->op) {
	case OP_MMAP:
	case OP_SHMAT:
		regions_map(regions, &area, call->exit_clock);
		break;
	case OP_MUNMAP:
		regions_unmap(regions, call->old_start, call->old_end, call->entry_clock);
		break;
	case OP_SHMDT:
		segment = regions_find(regions, call->old_start, call->entry_clock, &unused);
		if (segment)
			regions_unmap(regions, call->old_start, segment->end, call->entry_clock);
		break;
	case OP_MREMAP:
		space->stale |= !regions_remap(regions, call, area.site);
		break;
	case OP_BRK:
		regions_move_break(regions, page_round_up(call->old_start),
				   page_round_up(call->old_end), call->entry_clock,
				   call->exit_clock);
		area.start = page_round_up(call->old_start);
		area.end = page_round_up(call->old_end);
		area.name = HEAP_NAME;
		if (ticket)
			regions_carve(regions, &area, call->exit_clock);
		break;
	case OP_FOUND:
		regions_fill(regions, &area);
		break;
	case OP_THREAD:
		blocks_name_stack(regions, (int)call->record.tid, call->start, call->end,
				  call->exit_clock);
		break;
	}
	if (ticket && !area.site.number &&
	    (call->op != OP_MREMAP || call->start != call->old_start))
		expect_site(spaces, regions, area.start, call->exit_clock, ticket);
	find_owner(spaces, space, call, call->exit_clock, &code);
	code_clear(&code);
}

void spaces_apply_block(struct spaces *spaces, struct process *process,
			const struct allocation_record *block)
{
	struct regions *regions =
		spaces_regions_at(spaces, process, block->start, block->start + block->bytes);

	if (block->freed) {
		blocks_remove(regions, block->start, block->bytes, block->clock);
		return;
	}

	struct site_label site = stacks_site(spaces->trace, block->ticket);

	blocks_add(regions, block->start, block->bytes, site, block->clock);
	if (block->ticket && !site.number)
		expect_site(spaces, regions, page_round_up(block->start), block->clock,
			    block->ticket);
}

void spaces_await_names(struct spaces *spaces, int64_t limit_ns)
{
	if (spaces->has_unseen_threads) {
		spaces->has_unseen_threads = false;
		program_iterate(spaces->listers.stacks, 0, NULL);
		tracker_drain(spaces->trace->tracker);
	}
	catalog_wait(spaces->catalog, limit_ns);
}

void spaces_sweep(struct spaces *spaces)
{
	for (struct space *space = spaces->table; space; space = space->hh.next) {
		volatile struct traced_process *shared = space->process->shared;

		regions_age(space->regions);
		if (shared && space->swept)
			completed(spaces, space);
		space->swept = true;
		space->code_lists = 0;
		if (shared)
			space->clock = shared->layout;
		if (shared && shared->layout_stale)
			space->stale = true;
		if (shared && space->stale)
			list_mappings(spaces, space);
	}
}

static void put_region(struct spaces *spaces, struct region *region, const struct region *source)
{
	struct row row;

	if (!region->number)
		region->number = ++spaces->regions_written;
	region->changed = false;
	row_init(&row, KIND_REGION);
	row_set_process(&row, (struct process_label){ region->key, region->pid });
	row_set_integer(&row, COL_REGION, (int64_t)region->number);
	row_set_hex(&row, COL_START, region->start);
	row_set_hex(&row, COL_END, region->end);
	row_set_text(&row, COL_BACKING, backing_name(region->backing));
	row_set_text(&row, COL_NAME, region->name);
	row_set_text(&row, COL_MODULE, region->module);
	row_set_site(&row, region->site);
	if (source)
		row_set_integer(&row, COL_MOVED_FROM, (int64_t)source->number);
	trace_put_at(spaces->trace, &row, spaces->trace->interval_end_ns);
}

/* The latest of its earlier places that has a row. */
static const struct region *written_source(const struct region *region)
{
	const struct region *source = region->moved_from;

	while (source && !source->number)
		source = source->moved_from;
	return source;
}

int64_t spaces_announce(struct spaces *spaces, struct region *region)
{
	struct region *source = region->moved_from;

	if (source && !source->number)
		put_region(spaces, source, written_source(source));
	if (!region->number || region->changed)
		put_region(spaces, region, source);
	return (int64_t)region->number;
}

struct region *spaces_find(struct spaces *spaces, const struct process *process, uint64_t address,
			   uint64_t clock)
{
	struct regions *regions = spaces_regions_at(spaces, process, address, address + 1);
	uint64_t end;

	return globals_find(regions_find(regions, address, clock, &end), address, &end);
}

struct spaces *spaces_new(struct trace *trace, struct listers listers)
{
	struct spaces *spaces = alloc_zeroed(1, sizeof(*spaces));

	spaces->trace = trace;
	spaces->listers = listers;
	spaces->catalog = catalog_new(trace);
	spaces->attached_ns = monotonic_ns();
	return spaces;
}

void spaces_free(struct spaces *spaces)
{
	if (!spaces)
		return;
	while (spaces->table)
		remove_space(spaces, spaces->table);
	for (size_t i = 0; i < spaces->late_count; i++)
		region_release(spaces->late[i].region);
	free(spaces->late);
	catalog_free(spaces->catalog);
	free(spaces);
}
