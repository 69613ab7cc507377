/* Remembers the rows that others refer to, and repeats them in later files. */
#include "model/descriptors.h"

#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "model/alloc.h"
#include "model/table.h"
#include "model/writer.h"

#define MAX_BELONGINGS 64
#define MAX_DEPTH 8 /* of references, which a long line of parents would make deep */
#define NONE (-1)

/* Only a thread and a belonging need the key: the others are numbered within the recording. */
struct identity {
	int64_t kind, key, number;
};

struct descriptor {
	struct identity identity;
	char *line;		/* NULL for a site that has not come yet */
	uint64_t file;		/* the latest that has it, or awaits it */
	bool awaited_before;	/* the file before that one awaits it too */
	int64_t key, site, pid; /* what it refers to in turn */
	uint64_t belongings; /* a process's rows that nothing names, but that qualify its others */
	struct descriptor *prev, *next;
	UT_hash_handle hh;
};

struct shelf {
	struct descriptor *by_use; /* the least recently used first */
	size_t bytes;
	int64_t highest_forgotten;
};

struct descriptors {
	struct descriptor *table;
	struct shelf shelves[KIND_COUNT];
	size_t budget;
	uint64_t file;
	size_t awaited_now, awaited_before;
};

struct descriptors *descriptors_new(size_t budget)
{
	struct descriptors *all = alloc_zeroed(1, sizeof(*all));

	all->budget = budget;
	all->file = 1;
	for (size_t i = 0; i < KIND_COUNT; i++)
		all->shelves[i].highest_forgotten = NONE;
	return all;
}

static size_t size_of(const struct descriptor *item)
{
	return sizeof(*item) + (item->line ? strlen(item->line) : 0);
}

static void forget_oldest(struct descriptors *all, struct shelf *shelf)
{
	struct descriptor *item = shelf->by_use;

	if (item->line)
		shelf->highest_forgotten = MAX(shelf->highest_forgotten, item->identity.number);
	shelf->bytes -= size_of(item);
	DL_DELETE(shelf->by_use, item);
	HASH_REMOVE(all->table, item);
	free(item->line);
	free(item);
}

void descriptors_free(struct descriptors *all)
{
	for (size_t i = 0; all && i < KIND_COUNT; i++)
		while (all->shelves[i].by_use)
			forget_oldest(all, &all->shelves[i]);
	free(all);
}

char *descriptor_line(const struct row *row)
{
	const struct kind *kind = &kinds[row->kind];
	struct row copy = *row;

	row_set_boolean(&copy, COL_REPEATED, true);
	for (size_t i = 0; i < kind->field_count; i++)
		if (kind->fields[i].role == ROLE_COUNTER && row_has(row, kind->fields[i].column))
			row_set_integer(&copy, kind->fields[i].column, 0);
	return row_to_line(&copy);
}

void descriptors_next_file(struct descriptors *all)
{
	all->file++;
	all->awaited_before = all->awaited_now;
	all->awaited_now = 0;
}

static struct descriptor *use(struct descriptors *all, struct identity identity)
{
	struct shelf *shelf = &all->shelves[identity.kind];
	struct descriptor *item;

	HASH_FIND(hh, all->table, &identity, sizeof(identity), item);
	if (item && item->next) {
		DL_DELETE(shelf->by_use, item);
		DL_APPEND(shelf->by_use, item);
	}
	return item;
}

static struct descriptor *add(struct descriptors *all, struct identity identity)
{
	struct shelf *shelf = &all->shelves[identity.kind];
	struct descriptor *item = alloc_zeroed(1, sizeof(*item));

	while (shelf->by_use && shelf->bytes > all->budget)
		forget_oldest(all, shelf);
	item->identity = identity;
	HASH_ADD(hh, all->table, identity, sizeof(identity), item);
	DL_APPEND(shelf->by_use, item);
	shelf->bytes += size_of(item);
	return item;
}

static int64_t number_in(const struct row *row, enum column_id column)
{
	return row_has(row, column) ? row_integer(row, column) : NONE;
}

static void await_site(struct descriptors *all, struct descriptor *item)
{
	item->awaited_before = item->file && item->file + 1 == all->file;
	item->file = all->file;
	all->awaited_now++;
}

/* Devices and range policies share one numbering in their process, and one shelf. */
static struct identity belonging(int64_t key, uint64_t index)
{
	return (struct identity){ KIND_DEVICE_NODE, key, (int64_t)(index % MAX_BELONGINGS) };
}

static struct identity numbered(enum kind_id kind, int64_t number)
{
	return (struct identity){ kind, 0, number };
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_DEPTH
static bool supply(struct descriptors *all, struct identity identity, struct line_sink sink,
		   int depth)
{
	if (identity.number == NONE || depth > MAX_DEPTH)
		return true;

	struct descriptor *item = use(all, identity);

	if (!item && identity.number <= all->shelves[identity.kind].highest_forgotten)
		return identity.key != 0; /* a thread need not have had a row */
	if (!item && identity.kind == KIND_SITE)
		item = add(all, identity);
	if (!item || item->file == all->file)
		return true;
	if (!item->line) {
		await_site(all, item);
		return true;
	}

	/* Only a site can be evicted meanwhile, and a site refers to nothing. */
	bool whole = supply(all, numbered(KIND_PROCESS, item->key), sink, depth + 1) ||
		     identity.kind == KIND_PROCESS;

	whole &= supply(all, numbered(KIND_SITE, item->site), sink, depth + 1);
	if (item->file == all->file || !sink.put(sink.context, item->line))
		return whole;
	item->file = all->file;
	if (identity.kind != KIND_PROCESS)
		return whole;
	supply(all, (struct identity){ KIND_THREAD, identity.number, item->pid }, sink, depth);
	for (uint64_t i = 0; i < MIN(item->belongings, MAX_BELONGINGS); i++)
		supply(all, belonging(identity.number, i), sink, depth);
	return whole;
}

static struct identity identity_in(const struct row *row, enum kind_id kind)
{
	switch (kind) {
	case KIND_PROCESS:
		return numbered(kind, number_in(row, COL_KEY));
	case KIND_SITE:
		return numbered(kind, number_in(row, COL_SITE));
	case KIND_REGION:
		return numbered(kind, number_in(row, COL_REGION));
	case KIND_GROUP:
		return numbered(kind, number_in(row, COL_GROUP));
	case KIND_THREAD:
		return (struct identity){ kind, number_in(row, COL_KEY), number_in(row, COL_TID) };
	default:
		return numbered(kind, NONE);
	}
}

bool descriptors_supply(struct descriptors *all, const struct row *row, struct line_sink sink)
{
	static const enum kind_id named[] = { KIND_PROCESS, KIND_THREAD, KIND_SITE, KIND_REGION,
					      KIND_GROUP };
	bool whole = true;

	supply(all, numbered(KIND_PROCESS, number_in(row, COL_PARENT_KEY)), sink, 0);
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i] != row->kind)
			whole &= supply(all, identity_in(row, named[i]), sink, 0);
	return whole;
}

bool descriptors_keep(struct descriptors *all, const struct row *row, bool was_written)
{
	struct identity identity = identity_in(row, row->kind);
	bool awaited = false;

	if (row->kind == KIND_DEVICE_NODE || row->kind == KIND_RANGE_POLICY) {
		struct descriptor *process = use(all, identity_in(row, KIND_PROCESS));

		if (process)
			identity = belonging(process->identity.number, process->belongings++);
	}

	char *line = identity.number == NONE ? NULL : descriptor_line(row);

	if (!line)
		return false;

	struct descriptor *item = use(all, identity) ?: add(all, identity);
	struct shelf *shelf = &all->shelves[identity.kind];

	if (!item->line && item->file) {
		awaited = item->file == all->file ? item->awaited_before
						  : item->file + 1 == all->file;
		all->awaited_now -= item->file == all->file;
		all->awaited_before -= awaited;
	}
	shelf->bytes -= size_of(item);
	free(item->line);
	item->line = line;
	shelf->bytes += size_of(item);
	item->file = was_written ? all->file : 0;
	item->key = number_in(row, row->kind == KIND_PROCESS ? COL_PARENT_KEY : COL_KEY);
	item->site = row->kind == KIND_SITE ? NONE : number_in(row, COL_SITE);
	item->pid = number_in(row, COL_PID);
	return awaited;
}

bool descriptors_are_awaited(const struct descriptors *all)
{
	return all->awaited_before > 0;
}
