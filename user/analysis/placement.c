/* The totals of where memory landed and where it lies. */
#include "analysis/placement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/measures.h"
#include "analysis/numa/remote.h"
#include "model/alloc.h"
#include "model/number_list.h"

#define LIMIT 8192
#define NODES_PER_REGION 256
#define NODE_WORDS 4

/* Ends a chain of moves that a damaged recording has closed into a ring. */
#define MOVES_FOLLOWED 64

const char *const phase_names[PHASE_COUNT] = { "attach", "end", "last" };

static void release_region(struct entry *entry)
{
	struct region_total *region = (struct region_total *)entry;

	region_lines_clear(&region->touches);
	region_lines_clear(&region->accesses);
	free(region->nodes);
	region->nodes = NULL;
	region->node_count = region->node_capacity = 0;
}

void placement_init(struct placement *placement, struct site_table *sites)
{
	*placement = (struct placement){
		.sites = sites,
		.nodes = { TALLY_LABELS(COL_RECORDING, COL_NODE), .limit = LIMIT },
		.pinning = { TALLY_LABELS(COL_PINNED), .limit = LIMIT },
		.directed = { TALLY_LABELS(COL_CPU_NODE, COL_PAGE_NODE), .limit = LIMIT },
		.asked = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_NODE), .limit = LIMIT },
		.matrix = { TALLY_LABELS(COL_CPU_NODE, COL_PAGE_NODE), .limit = LIMIT },
		.resident = { TALLY_LABELS(COL_PHASE, COL_NODE), .limit = LIMIT },
		.regions = { TALLY_LABELS(COL_RECORDING, COL_REGION), .limit = LIMIT,
			     .entry_size = sizeof(struct region_total), .release = release_region },
		.places = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_START, COL_END, COL_BACKING,
					 COL_NAME, COL_SITE),
			    .limit = LIMIT },
		.processes = { TALLY_LABELS(COL_RECORDING, COL_KEY), .limit = LIMIT },
		.threads = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID), .limit = LIMIT },
		.flows = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID, COL_CPU_NODE,
					COL_PAGE_NODE, COL_PINNED),
			   .limit = LIMIT },
	};
}

void placement_clear(struct placement *placement)
{
	tally_clear(&placement->nodes);
	tally_clear(&placement->pinning);
	tally_clear(&placement->directed);
	tally_clear(&placement->asked);
	tally_clear(&placement->matrix);
	tally_clear(&placement->resident);
	tally_clear(&placement->regions);
	tally_clear(&placement->places);
	tally_clear(&placement->processes);
	tally_clear(&placement->threads);
	tally_clear(&placement->flows);
}

static struct region_total *find_region(struct placement *placement, const struct row *row,
					int64_t number)
{
	struct row labels = *row;

	row_set_integer(&labels, COL_REGION, number);
	return (struct region_total *)tally_find(&placement->regions, &labels);
}

/* A row about a region may arrive after the row that moved it. */
static struct region_total *current_region(struct placement *placement, const struct row *row)
{
	struct region_total *region = (struct region_total *)tally_get(&placement->regions, row);

	for (int moves = 0; region->moved && moves < MOVES_FOLLOWED; moves++) {
		struct region_total *next = find_region(placement, row, region->moved_to);

		if (!next)
			break;
		region = next;
	}
	entry_copy(&region->entry, row, COL_PID);
	entry_copy(&region->entry, row, COL_KEY);
	return region;
}

static void weigh_region(struct region_total *region)
{
	uint64_t touched = entry_amount(&region->entry, COL_FIRST_TOUCH_BYTES);

	region->entry.weight = MAX(touched, MAX(region->resident_bytes[PHASE_ATTACH],
						region->resident_bytes[PHASE_END]));
}

static uint64_t region_length(const struct region_total *region)
{
	return row_hex(&region->entry.row, COL_END) - row_hex(&region->entry.row, COL_START);
}

static void hand_over(struct entry *from, struct entry *to, enum column_id column)
{
	if (!row_has(&from->row, column))
		return;
	entry_add(to, column, entry_amount(from, column));
	row_set_integer(&from->row, column, 0);
}

static void add_to_node(struct region_total *region, int64_t node, enum phase phase, uint64_t bytes)
{
	size_t at = 0;

	while (at < region->node_count && region->nodes[at].node < node)
		at++;
	if (at == region->node_count || region->nodes[at].node != node) {
		if (region->node_count == NODES_PER_REGION)
			return;
		(void)ARRAY_PUSH(region->nodes, region->node_count, region->node_capacity);
		memmove(&region->nodes[at + 1], &region->nodes[at],
			(region->node_count - 1 - at) * sizeof(*region->nodes));
		region->nodes[at] = (struct region_node){ .node = node };
	}
	region->nodes[at].bytes[phase] += bytes;
}

static void vote(struct first_toucher *winner, struct first_toucher ballot)
{
	if (winner->tid == ballot.tid && winner->node == ballot.node) {
		winner->lead = amount_sum(winner->lead, ballot.lead);
	} else if (winner->lead >= ballot.lead) {
		winner->lead -= ballot.lead;
	} else {
		ballot.lead -= winner->lead;
		*winner = ballot;
	}
}

/* A buffer that realloc() has moved is still one buffer to its owner. */
static void move_region(struct region_total *from, struct region_total *to)
{
	hand_over(&from->entry, &to->entry, COL_FIRST_TOUCH_BYTES);
	hand_over(&from->entry, &to->entry, COL_REMOTE_BYTES);
	for (enum phase phase = 0; phase < PHASE_LAST; phase++) {
		to->resident_bytes[phase] += from->resident_bytes[phase];
		to->measured[phase] |= from->measured[phase];
		from->resident_bytes[phase] = 0;
		for (size_t i = 0; i < from->node_count; i++)
			add_to_node(to, from->nodes[i].node, phase, from->nodes[i].bytes[phase]);
	}
	vote(&to->toucher, from->toucher);
	from->toucher.lead = 0;
	region_lines_merge(&to->touches, &from->touches);
	region_lines_merge(&to->accesses, &from->accesses);
	release_region(&from->entry);
	to->estimated |= from->estimated;
	from->moved = true;
	from->moved_to = row_integer(&to->entry.row, COL_REGION);
	weigh_region(from);
	weigh_region(to);
}

/* So is one that an allocator maps and returns at every step. */
static void join_place(struct placement *placement, struct region_total *region,
		       const struct row *row)
{
	struct entry *place = tally_get(&placement->places, row);
	struct region_total *first =
		row_has(&place->row, COL_REGION)
			? find_region(placement, row, row_integer(&place->row, COL_REGION))
			: NULL;

	place->weight++;
	if (!first || first->moved) {
		entry_copy(place, row, COL_REGION);
	} else if (first != region && !region->moved) {
		move_region(region, first);
		first->remapped++;
	}
}

static void add_region(struct placement *placement, const struct row *row)
{
	struct region_total *region = (struct region_total *)tally_get(&placement->regions, row);

	region->longest += placement_growth(placement, row);
	entry_describe(&region->entry, row);
	if (!row_has(row, COL_MOVED_FROM)) {
		join_place(placement, region, row);
		return;
	}

	struct region_total *from = find_region(placement, row, row_integer(row, COL_MOVED_FROM));

	/* A shorter region may be only a part of the old one, which then lives on. */
	if (from && from != region && !from->moved && region_length(region) >= region_length(from))
		move_region(from, region);
}

static void add_touch(struct entry *entry, const struct row *row, uint64_t remote)
{
	entry_copy(entry, row, COL_PID);
	entry_add(entry, COL_FIRST_TOUCH_BYTES, row_integer(row, COL_BYTES));
	entry_add(entry, COL_REMOTE_BYTES, remote);
	entry->weight = entry_amount(entry, COL_FIRST_TOUCH_BYTES);
}

static bool lacks_cpus(const struct entry *node)
{
	const char *cpus = node ? row_text(&node->row, COL_CPUS) : NULL;

	return cpus && !*cpus && entry_amount(node, COL_MEMORY_BYTES);
}

/* With `all`, the list asks for its nodes only if none of them has CPUs. */
static void add_asked(struct placement *placement, const struct row *row, enum column_id list,
		      bool all)
{
	uint64_t nodes[NODE_WORDS] = { 0 };
	size_t end = MIN(number_list_to_mask(row_text(row, list), nodes, NODE_WORDS),
			 (size_t)64 * NODE_WORDS);
	struct row labels = *row;

	for (size_t node = 0; node < end; node++) {
		row_set_integer(&labels, COL_NODE, (int64_t)node);
		if (!mask_has(nodes, node) || lacks_cpus(tally_find(&placement->nodes, &labels)))
			continue;
		if (all)
			return;
		nodes[node / 64] &= ~(1ULL << node % 64);
	}
	for (size_t node = 0; node < end; node++) {
		row_set_integer(&labels, COL_NODE, (int64_t)node);
		if (mask_has(nodes, node))
			tally_get(&placement->asked, &labels);
	}
}

void placement_judge(const struct placement *placement, struct row *row)
{
	if (row->kind != KIND_FIRST_TOUCH || !placement->asked.entries)
		return;

	struct row labels = *row;

	row_set_integer(&labels, COL_NODE, row_integer(row, COL_PAGE_NODE));
	if (tally_find(&placement->asked, &labels))
		row_set_integer(row, COL_REMOTE_BYTES, 0);
}

bool placement_has_several_nodes(const struct placement *placement)
{
	const struct entry *first = placement->nodes.entries;

	for (const struct entry *node = first; node; node = node->hh.next)
		if (row_integer(&node->row, COL_NODE) != row_integer(&first->row, COL_NODE))
			return true;
	return false;
}

bool placement_is_memory_only(const struct placement *placement, int64_t node)
{
	bool found = false;

	for (const struct entry *each = placement->nodes.entries; each; each = each->hh.next) {
		if (row_integer(&each->row, COL_NODE) != node)
			continue;
		if (!lacks_cpus(each))
			return false;
		found = true;
	}
	return found;
}

static void add_first_touch(struct placement *placement, const struct row *row)
{
	uint64_t bytes = row_integer(row, COL_BYTES);
	bool local = row_integer(row, COL_CPU_NODE) == row_integer(row, COL_PAGE_NODE);
	uint64_t remote = row_is_remote(row) ? bytes : 0;

	if (!local && !remote) {
		placement->directed_bytes += bytes;
		tally_fold(&placement->directed, row, COL_BYTES);
	}
	if (row_has(row, COL_PINNED)) {
		struct entry *alike = tally_get(&placement->pinning, row);

		entry_add(alike, COL_FIRST_TOUCH_BYTES, bytes);
		entry_add(alike, COL_REMOTE_BYTES, remote);
	}
	placement->first_touch_bytes += bytes;
	placement->remote_bytes += remote;
	tally_fold(&placement->matrix, row, COL_BYTES);
	if (row_has(row, COL_KEY))
		add_touch(tally_get(&placement->processes, row), row, remote);
	if (row_has(row, COL_KEY) && row_has(row, COL_TID))
		add_touch(tally_get(&placement->threads, row), row, remote);
	add_touch(tally_get(&placement->flows, row), row, remote);
	if (row_has(row, COL_REGION)) {
		struct region_total *region = current_region(placement, row);

		add_touch(&region->entry, row, remote);
		if (row_has(row, COL_TID) && (int64_t)bytes > 0)
			vote(&region->toucher,
			     (struct first_toucher){ row_integer(row, COL_TID),
						     row_integer(row, COL_PAGE_NODE), bytes });
		region_lines_add(&region->touches, placement->sites, row, COL_BYTES);
		weigh_region(region);
	}
}

/* A buffer that was moved, or mapped again, is seen anew. */
static void forget_last_seen(struct region_total *region, int64_t number)
{
	if (region->last_number == number)
		return;
	region->last_number = number;
	region->resident_bytes[PHASE_LAST] = 0;
	for (size_t i = 0; i < region->node_count; i++)
		region->nodes[i].bytes[PHASE_LAST] = 0;
}

static void add_resident(struct placement *placement, const struct row *row)
{
	const char *name = row_text(row, COL_PHASE);
	int64_t bytes = row_integer(row, COL_BYTES);
	bool estimated = row_boolean(row, COL_ESTIMATED);
	enum phase phase = 0;

	while (name && phase < PHASE_COUNT && strcmp(name, phase_names[phase]) != 0)
		phase++;
	if (phase == PHASE_COUNT || bytes < 0)
		return;

	if (phase != PHASE_LAST) {
		struct entry *node = tally_get(&placement->resident, row);

		entry_add(node, COL_BYTES, bytes);
		if (estimated)
			entry_copy(node, row, COL_ESTIMATED);
		placement->estimated |= estimated;
	}
	if (row_has(row, COL_REGION)) {
		struct region_total *region = current_region(placement, row);

		if (phase == PHASE_LAST)
			forget_last_seen(region, row_integer(row, COL_REGION));
		region->resident_bytes[phase] += bytes;
		add_to_node(region, row_integer(row, COL_NODE), phase, bytes);
		region->measured[phase] = true;
		region->estimated |= estimated;
		weigh_region(region);
	}
}

static double remote_excess(struct access_count count)
{
	return (double)count.remote - REMOTE_USE_SHARE * (double)count.samples;
}

/* The intervals up to the one after which the share fell off for good. */
static struct access_count before_fall(const struct region_total *region)
{
	struct access_count all = { region->accesses.amount, region->accesses.remote };

	return region->early.remote && remote_excess(all) < remote_excess(region->early)
		       ? region->early
		       : all;
}

struct access_count region_accesses(const struct placement *placement,
				    const struct region_total *region)
{
	struct access_count all = { region->accesses.amount, region->accesses.remote };
	struct access_count early = before_fall(region);

	/* Too few to be the moved pages seen again are the rest of a scan, by a slower thread. */
	return !placement->by_pmu && all.samples - early.samples >= early.remote ? early : all;
}

/* The methods' samples cannot be added, and the PMU's are the truer. */
static void add_access(struct placement *placement, const struct row *row)
{
	bool by_pmu = row_text(row, COL_METHOD) && !strcmp(row_text(row, COL_METHOD), "pmu");

	if (!row_has(row, COL_REGION) || by_pmu < placement->by_pmu)
		return;
	if (by_pmu > placement->by_pmu)
		for (struct entry *entry = placement->regions.entries; entry;
		     entry = entry->hh.next)
			region_lines_clear(&((struct region_total *)entry)->accesses);
	placement->by_pmu = by_pmu;

	struct region_total *region = current_region(placement, row);

	if (row->timestamp_ns != region->accessed_ns)
		region->early = before_fall(region);
	region->accessed_ns = row->timestamp_ns;
	region_lines_add(&region->accesses, placement->sites, row, COL_SAMPLES);
}

void placement_add(struct placement *placement, const struct row *row)
{
	switch (row->kind) {
	case KIND_NODE:
		entry_describe(tally_get(&placement->nodes, row), row);
		break;
	case KIND_REGION:
		add_region(placement, row);
		break;
	case KIND_THREAD:
	case KIND_RANGE_POLICY:
		add_asked(placement, row, COL_POLICY_NODES, false);
		add_asked(placement, row, COL_ALLOWED_NODES, true);
		break;
	case KIND_FIRST_TOUCH:
		add_first_touch(placement, row);
		break;
	case KIND_ACCESS:
		add_access(placement, row);
		break;
	case KIND_MAPPED_EXISTING:
		placement->mapped_existing_bytes += row_integer(row, COL_BYTES);
		break;
	case KIND_RESIDENT:
		add_resident(placement, row);
		break;
	default:
		break;
	}
}

uint64_t placement_growth(const struct placement *placement, const struct row *row)
{
	const struct region_total *region =
		(const struct region_total *)tally_find(&placement->regions, row);
	uint64_t start = row_hex(row, COL_START), end = row_hex(row, COL_END);
	uint64_t length = end > start ? MIN(end - start, INT64_MAX) : 0;
	uint64_t before = region ? region->longest : 0;

	return length > before ? length - before : 0;
}

enum phase region_phase(const struct region_total *region)
{
	if (region->measured[PHASE_END])
		return PHASE_END;
	return region->measured[PHASE_LAST] ? PHASE_LAST : PHASE_ATTACH;
}

const struct entry *placement_cell(const struct placement *placement, int64_t cpu_node,
				   int64_t page_node)
{
	struct row labels;

	row_init(&labels, KIND_FIRST_TOUCH);
	row_set_integer(&labels, COL_CPU_NODE, cpu_node);
	row_set_integer(&labels, COL_PAGE_NODE, page_node);
	return tally_find(&placement->matrix, &labels);
}

const struct entry *placement_resident(const struct placement *placement, enum phase phase,
				       int64_t node)
{
	struct row labels;

	row_init(&labels, KIND_RESIDENT);
	row_set_text(&labels, COL_PHASE, phase_names[phase]);
	row_set_integer(&labels, COL_NODE, node);
	return tally_find(&placement->resident, &labels);
}

const struct entry *placement_node(const struct placement *placement, const char *recording,
				   int64_t node)
{
	struct row labels;

	row_init(&labels, KIND_NODE);
	row_set_text(&labels, COL_RECORDING, recording);
	row_set_integer(&labels, COL_NODE, node);
	return tally_find(&placement->nodes, &labels);
}
