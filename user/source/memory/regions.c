/* A process's address space as regions, with its recent past. */
#include "source/memory/regions.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/table.h"

#define STACK_REACH (128ULL << 20) /* the kernel maps nothing this close below a stack */
#define MAX_PAST (1 << 18)
#define MAX_MOVES 1024
#define NEVER UINT64_MAX

/* Addresses that belonged to a region from `born` up to `died`. */
struct piece {
	uint64_t start, end;
	uint64_t born, died;
	struct region *region;
};

/* A parent's region, which is held so that its address stays its own, and the child's. */
struct copy {
	struct region *original, *region;
	UT_hash_handle hh;
};

struct regions {
	struct copy *copies;
	/* The addresses taken from the parent: a tree as `present`, without regions. */
	void *inherited;
	uint64_t date;
	uint32_t key;
	int pid;
	void *present;	    /* a tsearch() tree of pieces that do not overlap */
	struct piece *past; /* in rising order of `died` */
	size_t past_count, past_capacity;
	size_t aged[2]; /* the length of the past at the last two sweeps */
	struct region *stack, *heap;
};

struct region *region_hold(struct region *region)
{
	region->references++;
	return region;
}

/* For a region that holds no other. */
static void release_part(struct region *part)
{
	if (part && --part->references == 0) {
		free(part->name);
		free(part);
	}
}

void region_release(struct region *region)
{
	while (region && --region->references == 0) {
		/* No region has both. */
		struct region *source = region->whole ? region->whole : region->moved_from;

		for (size_t i = 0; i < region->part_count; i++)
			release_part(region->parts[i]);
		free(region->parts);
		free(region->name);
		free(region);
		region = source;
	}
}

void region_keep(struct region *region, bool held)
{
	if (region && held)
		region_hold(region);
	else
		region_release(region);
}

static bool is_named(const struct region *region, const char *name)
{
	return region->name && strcmp(region->name, name) == 0;
}

struct region *region_new(uint32_t key, int pid, const struct area *area)
{
	struct region *region = alloc_zeroed(1, sizeof(*region));

	*region = (struct region){
		.start = area->start,
		.end = area->end,
		.backing = area->backing,
		.name = area->name ? alloc_string(area->name) : NULL,
		.site = area->site,
		.references = 1,
		.key = key,
		.pid = pid,
	};
	return region;
}

/* The caller holds the result. */
static struct region *add_region(struct regions *regions, const struct area *area)
{
	struct region *region = region_new(regions->key, regions->pid, area);

	if (is_named(region, STACK_NAME) && !regions->stack)
		regions->stack = region_hold(region);
	if (is_named(region, HEAP_NAME) && !regions->heap)
		regions->heap = region_hold(region);
	return region;
}

static int compare(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

static struct piece *any_in_tree(void *const *tree, uint64_t start, uint64_t end)
{
	struct piece range = { .start = start, .end = end };
	struct piece **found = start < end ? tfind(&range, tree, compare) : NULL;

	return found ? *found : NULL;
}

static struct piece *first_in_tree(void *const *tree, uint64_t start, uint64_t end)
{
	struct piece *first = NULL;

	for (struct piece *piece; (piece = any_in_tree(tree, start, end)); end = piece->start)
		first = piece;
	return first;
}

static struct piece *any_within(const struct regions *regions, uint64_t start, uint64_t end)
{
	return any_in_tree(&regions->present, start, end);
}

static struct piece *first_within(const struct regions *regions, uint64_t start, uint64_t end)
{
	return first_in_tree(&regions->present, start, end);
}

static void add_present(struct regions *regions, struct piece value)
{
	struct region *region = value.region;
	struct piece *piece = alloc_zeroed(1, sizeof(*piece));

	if (value.start < region->start || value.end > region->end) {
		region->start = value.start < region->start ? value.start : region->start;
		region->end = value.end > region->end ? value.end : region->end;
		region->changed = true;
	}
	*piece = value;
	piece->died = NEVER;
	region_hold(region);
	tsearch(piece, &regions->present, compare);
}

static void forget_oldest(struct regions *regions, size_t count)
{
	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		region_release(regions->past[i].region);
	regions->past_count -= count;
	memmove(regions->past, regions->past + count, regions->past_count * sizeof(*regions->past));
	for (size_t i = 0; i < ARRAY_SIZE(regions->aged); i++)
		regions->aged[i] -= regions->aged[i] < count ? regions->aged[i] : count;
}

static void add_past(struct regions *regions, struct piece piece)
{
	if (regions->past_count >= MAX_PAST)
		forget_oldest(regions, MAX_PAST / 4);
	(void)ARRAY_PUSH(regions->past, regions->past_count, regions->past_capacity);

	size_t place = regions->past_count - 1;

	for (; place && regions->past[place - 1].died > piece.died; place--)
		regions->past[place] = regions->past[place - 1];
	regions->past[place] = piece;
	region_hold(piece.region);
}

static void free_piece(void *piece)
{
	region_release(((struct piece *)piece)->region);
	free(piece);
}

void regions_unmap(struct regions *regions, uint64_t start, uint64_t end, uint64_t clock)
{
	if (clock > regions->date)
		regions->date = clock;
	for (struct piece *piece; (piece = first_within(regions, start, end));) {
		struct piece before = *piece, cut = *piece, after = *piece;

		before.end = cut.start = start > piece->start ? start : piece->start;
		after.start = cut.end = end < piece->end ? end : piece->end;
		start = cut.end;
		/* Another thread has mapped these addresses anew, and its call returned sooner. */
		if (piece->born > clock)
			continue;
		cut.died = clock;
		if (clock < cut.region->first_cut)
			cut.region->first_cut = clock;
		tdelete(piece, &regions->present, compare);
		add_past(regions, cut);
		if (before.start < before.end)
			add_present(regions, before);
		if (after.start < after.end)
			add_present(regions, after);
		free_piece(piece);
	}
}

/* Gives the region those of the addresses that are free. */
static void occupy(struct regions *regions, struct region *region, uint64_t start, uint64_t end,
		   uint64_t clock)
{
	while (start < end) {
		struct piece *next = first_within(regions, start, end);
		uint64_t free_end = next ? next->start : end, resume = next ? next->end : end;

		if (start < free_end)
			add_present(regions,
				    (struct piece){ start, free_end, clock, NEVER, region });
		start = resume;
	}
}

static void replace(struct regions *regions, struct region *region, uint64_t start, uint64_t end,
		    uint64_t clock)
{
	regions_unmap(regions, start, end, clock);
	occupy(regions, region, start, end, clock);
}

void regions_map(struct regions *regions, const struct area *area, uint64_t clock)
{
	struct region *region = add_region(regions, area);

	replace(regions, region, area->start, area->end, clock);
	region_release(region);
}

void regions_fill(struct regions *regions, const struct area *area)
{
	struct region *region = add_region(regions, area);

	occupy(regions, region, area->start, area->end, 0);
	region_release(region);
}

/* The first piece of the past that died after `clock`. */
static size_t past_after(const struct regions *regions, uint64_t clock)
{
	size_t low = 0, high = regions->past_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (regions->past[middle].died > clock)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* With `later`, the first piece born after the date; else the one alive at it. */
static const struct piece *piece_at(const struct regions *regions, uint64_t address, uint64_t clock,
				    bool later)
{
	const struct piece *present = any_within(regions, address, address + 1);

	if (present && !later && present->born <= clock)
		return present;
	for (size_t i = past_after(regions, clock); i < regions->past_count; i++) {
		const struct piece *piece = &regions->past[i];

		if (piece->start <= address && address < piece->end &&
		    (piece->born > clock) == later)
			return piece;
	}
	return present && later && present->born > clock ? present : NULL;
}

static struct region *answer(const struct piece *piece, uint64_t address, uint64_t *end)
{
	*end = piece ? piece->end : address + 1;
	return piece ? piece->region : NULL;
}

struct region *regions_find(struct regions *regions, uint64_t address, uint64_t clock,
			    uint64_t *end)
{
	const struct piece *piece = piece_at(regions, address, clock, false);
	struct region *stack = regions->stack;

	if (!piece && stack && address < stack->start && stack->start - address < STACK_REACH &&
	    !any_within(regions, address, stack->start)) {
		occupy(regions, stack, address, stack->start, 0);
		piece = any_within(regions, address, address + 1);
	}
	return answer(piece, address, end);
}

struct region *regions_find_next(struct regions *regions, uint64_t address, uint64_t clock,
				 uint64_t *end)
{
	return answer(piece_at(regions, address, clock, true), address, end);
}

void regions_carve(struct regions *regions, const struct area *area, uint64_t clock)
{
	const struct piece *piece = piece_at(regions, area->start, clock, false);

	if (!piece)
		return;

	struct region *carved = region_new(regions->key, regions->pid, area);

	carved->whole = region_hold(piece->region->whole ? piece->region->whole : piece->region);
	replace(regions, carved, area->start, area->end, clock);
	region_release(carved);
}

void regions_give_back(struct regions *regions, struct region *carved, uint64_t clock)
{
	const struct piece *piece;

	region_hold(carved);
	for (uint64_t at = carved->start; (piece = first_within(regions, at, carved->end));) {
		at = piece->end;
		if (piece->region == carved)
			replace(regions, carved->whole, piece->start, at, clock);
	}
	region_release(carved);
}

bool regions_remap(struct regions *regions, const struct mapping_record *call,
		   struct site_label site)
{
	const struct piece *source = piece_at(regions, call->old_start, call->entry_clock, false);
	struct region *old = source ? region_hold(source->region) : NULL;
	bool in_place = call->start == call->old_start;

	if (!(call->flags & MAPPING_KEEPS_OLD))
		regions_unmap(regions, in_place ? call->end : call->old_start, call->old_end,
			      call->entry_clock);
	if (old && in_place) {
		replace(regions, old, call->old_end, call->end, call->exit_clock);
	} else if (old) {
		struct area area = { call->start, call->end, old->backing, old->name, site };
		struct region *moved = add_region(regions, &area);

		/* A buffer that moves for ever must not hold all its earlier places. */
		moved->moves = (old->moves + 1) % MAX_MOVES;
		moved->moved_from = moved->moves ? region_hold(old) : NULL;
		replace(regions, moved, call->start, call->end, call->exit_clock);
		region_release(moved);
	}
	region_release(old);
	return source;
}

void regions_move_break(struct regions *regions, uint64_t from, uint64_t to, uint64_t entry_clock,
			uint64_t exit_clock)
{
	if (to <= from) {
		regions_unmap(regions, to, from, entry_clock);
		return;
	}
	if (!regions->heap)
		regions_map(regions, &(struct area){ .start = from, .end = to, .name = HEAP_NAME },
			    exit_clock);
	else
		replace(regions, regions->heap, from, to, exit_clock);
}

struct visitor {
	void (*visit)(void *context, struct region *region, uint64_t start, uint64_t end);
	void *context;
};

static void visit_node(const void *node, VISIT turn, void *closure)
{
	const struct piece *piece = *(struct piece *const *)node;
	const struct visitor *visitor = closure;

	if (turn == postorder || turn == leaf)
		visitor->visit(visitor->context, piece->region, piece->start, piece->end);
}

void regions_visit(const struct regions *regions,
		   void (*visit)(void *context, struct region *region, uint64_t start,
				 uint64_t end),
		   void *context)
{
	twalk_r(regions->present, visit_node, &(struct visitor){ visit, context });
}

static struct region *copy_of(struct regions *regions, struct region *original,
			      struct region *whole)
{
	struct area area = { original->start, original->end, original->backing, original->name,
			     original->site };
	struct copy *copy;

	HASH_FIND_PTR(regions->copies, &original, copy);
	if (copy)
		return copy->region;
	copy = alloc_zeroed(1, sizeof(*copy));
	copy->original = region_hold(original);
	copy->region = add_region(regions, &area);
	copy->region->whole = whole ? region_hold(whole) : NULL;
	copy->region->named_once = original->named_once;
	copy->region->thread = original->thread;
	copy->region->owner = original->owner;
	copy->region->origin = original->origin;
	HASH_ADD_PTR(regions->copies, original, copy);
	return copy->region;
}

struct inheritance {
	struct regions *heir;
	uint64_t date;
	bool is_last;
};

static void note_inherited(struct regions *regions, uint64_t start, uint64_t end)
{
	struct piece *range = alloc_zeroed(1, sizeof(*range));

	*range = (struct piece){ .start = start, .end = end };
	tsearch(range, &regions->inherited, compare);
}

/* Each address is taken once, so that what the child has unmapped does not come back. */
static void inherit_piece(const struct inheritance *inheritance, const struct piece *piece)
{
	struct regions *regions = inheritance->heir;

	if (piece->born > inheritance->date)
		return;
	for (uint64_t at = piece->start; at < piece->end;) {
		const struct piece *taken = first_in_tree(&regions->inherited, at, piece->end);
		uint64_t end = taken ? taken->start : piece->end;

		if (at < end) {
			struct region *whole = piece->region->whole;

			whole = whole ? copy_of(regions, whole, NULL) : NULL;
			occupy(regions, copy_of(regions, piece->region, whole), at, end, 0);
			if (!inheritance->is_last)
				note_inherited(regions, at, end);
		}
		at = taken ? taken->end : piece->end;
	}
}

static void inherit_node(const void *node, VISIT turn, void *inheritance)
{
	if (turn == postorder || turn == leaf)
		inherit_piece(inheritance, *(struct piece *const *)node);
}

static void forget_copies(struct regions *regions)
{
	tdestroy(regions->inherited, free);
	regions->inherited = NULL;
	while (regions->copies) {
		struct copy *copy = regions->copies;

		HASH_REMOVE(regions->copies, copy);
		region_release(copy->original);
		region_release(copy->region);
		free(copy);
	}
}

void regions_inherit(struct regions *regions, const struct regions *parent, uint64_t date,
		     uint64_t start, uint64_t end)
{
	struct inheritance inheritance = { regions, date, end == NEVER };
	const struct piece *piece =
		inheritance.is_last ? NULL : piece_at(parent, start, date, false);

	/* The usual case, a run of pages within one mapping, needs no look at the whole past. */
	if (piece && piece->end >= end) {
		inherit_piece(&inheritance, piece);
		return;
	}
	if (inheritance.is_last)
		twalk_r(parent->present, inherit_node, &inheritance);
	else
		for (uint64_t at = start; (piece = first_within(parent, at, end)); at = piece->end)
			inherit_piece(&inheritance, piece);
	for (size_t i = past_after(parent, date); i < parent->past_count; i++)
		if (parent->past[i].start < end && start < parent->past[i].end)
			inherit_piece(&inheritance, &parent->past[i]);
	if (inheritance.is_last)
		forget_copies(regions);
}

void regions_inherit_for(struct regions *regions, const struct regions *parent, uint64_t date,
			 const struct mapping_record *call)
{
	uint64_t low = MIN(call->old_start, call->old_end),
		 high = MAX(call->old_start, call->old_end);
	const struct region *region;
	uint64_t unused;

	/* Its growth is told by a touch just below it, where the parent has nothing. */
	if (parent->stack && !regions->stack)
		regions_inherit(regions, parent, date, parent->stack->start, parent->stack->end);
	switch ((enum mapping_op)call->op) {
	case OP_MREMAP:
		regions_inherit(regions, parent, date, low, high + 1);
		/* fall through */
	case OP_MMAP:
	case OP_SHMAT:
	case OP_FOUND:
		regions_inherit(regions, parent, date, call->start, call->end);
		break;
	case OP_MUNMAP:
		regions_inherit(regions, parent, date, low, high);
		break;
	case OP_BRK:
		/* The heap, which it goes on with, ends just below. */
		regions_inherit(regions, parent, date, low - (low > 0), page_round_up(high));
		break;
	case OP_SHMDT:
	case OP_THREAD:
		/* These act on all of the region that they point into. */
		low = call->op == OP_SHMDT ? call->old_start : call->start;
		regions_inherit(regions, parent, date, low, low + 1);
		region = regions_find(regions, low, 0, &unused);
		if (region)
			regions_inherit(regions, parent, date, region->start, region->end);
		break;
	}
}

uint64_t regions_date(const struct regions *regions)
{
	return regions->date;
}

void regions_age(struct regions *regions)
{
	forget_oldest(regions, regions->aged[0]);
	regions->aged[0] = regions->aged[1];
	regions->aged[1] = regions->past_count;
}

struct regions *regions_new(uint32_t key, int pid)
{
	struct regions *regions = alloc_zeroed(1, sizeof(*regions));

	regions->key = key;
	regions->pid = pid;
	return regions;
}

void regions_free(struct regions *regions)
{
	if (!regions)
		return;
	forget_copies(regions);
	forget_oldest(regions, regions->past_count);
	tdestroy(regions->present, free_piece);
	region_release(regions->stack);
	region_release(regions->heap);
	free(regions->past);
	free(regions);
}
