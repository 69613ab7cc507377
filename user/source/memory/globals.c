/* Divides the data of a program or library among its large variables, each a region of its own. */
#include "source/memory/globals.h"

#include <sys/param.h>

#include "model/alloc.h"

void globals_assign(struct region *region, const struct code_files *files, struct catalog *catalog)
{
	const struct code_range *below = NULL, *first = NULL;
	const struct code_range *end = files->ranges + files->range_count;

	for (const struct code_range *each = files->ranges; each < end; each++)
		if (each->start <= region->start && (!below || each->start > below->start))
			below = each;
	if (!below)
		return;

	/* Positions count from a file's first code, and a file may be loaded more than once. */
	for (const struct code_range *each = files->ranges; each < end; each++)
		if (each->file == below->file && each->start <= below->start &&
		    (!first || each->offset < first->offset ||
		     (each->offset == first->offset && each->start > first->start)))
			first = each;
	first = first ? first : below;
	region->owner = catalog_request(catalog, &files->items[first->file], files->root_fd);
	region->origin = first->start - first->offset;
}

bool globals_are_pending(const struct region *region)
{
	return region && region->owner && !region->owner->ready;
}

/* The pages that it has to itself. */
static struct area area_of(const struct region *region, const struct variable *variable)
{
	uint64_t start = region->origin + variable->position;

	return (struct area){ .start = page_round_up(start),
			      .end = page_round_down(start + variable->size),
			      .backing = region->backing,
			      .name = variable->name };
}

struct region *globals_find(struct region *region, uint64_t address, uint64_t *end)
{
	if (!region || !region->owner || !region->owner->ready)
		return region;

	const struct variables *variables = &region->owner->variables;
	size_t low = 0, high = variables->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (area_of(region, &variables->items[middle]).end > address)
			high = middle;
		else
			low = middle + 1;
	}
	if (low == variables->count)
		return region;

	struct area area = area_of(region, &variables->items[low]);

	*end = MIN(*end, address < area.start ? area.start : area.end);
	if (address < area.start)
		return region;
	if (!region->parts) {
		region->part_count = variables->count;
		region->parts = alloc_zeroed(region->part_count, sizeof(struct region *));
	}
	if (!region->parts[low]) {
		region->parts[low] = region_new(region->key, region->pid, &area);
		region->parts[low]->module = region->owner->file.path;
	}
	return region->parts[low];
}
