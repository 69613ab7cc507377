/* Makes regions of an allocator's large blocks, and names those that are threads' stacks. */
#include "source/memory/blocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"

#define THREAD_BLOCK_BYTES (16 << 10) /* what libc keeps above the thread pointer, at most */

/* A header and the alignment may precede a block in its own mapping. */
static bool fills(const struct region *region, uint64_t start, uint64_t bytes)
{
	uint64_t page = (uint64_t)getpagesize(), head = start - region->start;
	uint64_t alignment = head ? start & -start : 0;

	return !region->whole && !region->named_once && !region->name && start >= region->start &&
	       head <= page + alignment && start + bytes <= region->end &&
	       region->end - start - bytes <= page + alignment;
}

void blocks_add(struct regions *regions, uint64_t start, uint64_t bytes, struct site_label site,
		uint64_t clock)
{
	struct area area = { .start = page_round_up(start),
			     .end = page_round_down(start + bytes),
			     .site = site };
	uint64_t unused;
	struct region *region = regions_find(regions, area.start, clock, &unused);

	if (!region || area.start >= area.end)
		return;
	if (fills(region, start, bytes)) {
		region->named_once = true;
		if (site.number && (!site.estimated || !region->site.number)) {
			region->site = site;
			region->changed = true;
		}
		return;
	}
	area.backing = region->backing;
	regions_carve(regions, &area, clock);
}

void blocks_remove(struct regions *regions, uint64_t start, uint64_t bytes, uint64_t clock)
{
	uint64_t first = page_round_up(start), unused;
	struct region *block = regions_find(regions, first, clock, &unused);

	if (block && block->whole && !block->name && block->start == first &&
	    block->end == page_round_down(start + bytes))
		regions_give_back(regions, block, clock);
}

struct block_list {
	struct region **items;
	size_t count, capacity;
};

static void list_block(void *context, struct region *region, uint64_t start, uint64_t end)
{
	struct block_list *list = context;

	(void)start;
	(void)end;
	if (!region->whole || region->name)
		return;
	list->items =
		alloc_grow(list->items, list->count, &list->capacity, sizeof(struct region *));
	list->items[list->count++] = region_hold(region);
}

void blocks_remove_all(struct regions *regions, uint64_t clock)
{
	struct block_list list = { 0 };

	regions_visit(regions, list_block, &list);
	for (size_t i = 0; i < list.count; i++) {
		regions_give_back(regions, list.items[i], clock);
		region_release(list.items[i]);
	}
	free(list.items);
}

void blocks_name_stack(struct regions *regions, int tid, uint64_t stack_pointer,
		       uint64_t thread_pointer, uint64_t clock)
{
	uint64_t end;
	struct region *region = regions_find(regions, stack_pointer, clock, &end);
	char name[48];

	if (!region || region->whole || region->thread == tid ||
	    (region->name && !region->thread) || end != region->end ||
	    thread_pointer < stack_pointer || end - thread_pointer > THREAD_BLOCK_BYTES)
		return;
	snprintf(name, sizeof(name), "[stack of thread %d]", tid);
	if (region->thread) {
		/* libc keeps the stack of a thread that has ended, for the next. */
		struct area area = { region->start, region->end, region->backing, name,
				     region->site };

		regions_map(regions, &area, clock);
		region = regions_find(regions, stack_pointer, clock, &end);
	} else {
		region->name = alloc_string(name);
		region->changed = true;
	}
	if (region)
		region->thread = tid;
}
