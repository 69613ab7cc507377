/* Sums access rows by pair of nodes, thread, region and line. */
#include "analysis/accesses.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CELLS 65536
#define MAX_ENTRIES 8192

const char *const access_method_names[ACCESS_METHODS] = { "hinting_faults", "pmu" };

void accesses_init(struct accesses_total totals[ACCESS_METHODS])
{
	for (int method = 0; method < ACCESS_METHODS; method++)
		totals[method] = (struct accesses_total){
			.matrix = { TALLY_LABELS(COL_CPU_NODE, COL_PAGE_NODE), .limit = MAX_CELLS },
			.threads = { TALLY_LABELS(COL_RECORDING, COL_KEY, COL_TID),
				     .limit = MAX_ENTRIES },
			.regions = { TALLY_LABELS(COL_RECORDING, COL_REGION),
				     .limit = MAX_ENTRIES },
			.sites = { TALLY_LABELS(COL_RECORDING, COL_SITE), .limit = MAX_ENTRIES },
		};
}

void accesses_clear(struct accesses_total totals[ACCESS_METHODS])
{
	for (struct accesses_total *each = totals; each < totals + ACCESS_METHODS; each++) {
		tally_clear(&each->matrix);
		tally_clear(&each->threads);
		tally_clear(&each->regions);
		tally_clear(&each->sites);
	}
}

static struct entry *count(struct tally *tally, const struct row *row, uint64_t remote)
{
	struct entry *entry = tally_fold(tally, row, COL_SAMPLES);

	entry_add(entry, COL_REMOTE_SAMPLES, remote);
	return entry;
}

static void add(struct accesses_total *total, const struct row *row)
{
	uint64_t samples = (uint64_t)row_integer(row, COL_SAMPLES);
	bool local = row_integer(row, COL_CPU_NODE) == row_integer(row, COL_PAGE_NODE);
	uint64_t remote = local ? 0 : samples;

	total->samples += samples;
	total->remote_samples += remote;
	tally_fold(&total->matrix, row, COL_SAMPLES);
	if (row_has(row, COL_TID))
		entry_copy(count(&total->threads, row, remote), row, COL_PID);
	if (row_has(row, COL_REGION)) {
		struct entry *region = count(&total->regions, row, remote);

		entry_copy(region, row, COL_KEY);
		entry_copy(region, row, COL_PID);
	}
	if (row_has(row, COL_SITE))
		entry_copy(count(&total->sites, row, remote), row, COL_SITE_ESTIMATED);
}

void accesses_add(struct accesses_total totals[ACCESS_METHODS], const struct row *row)
{
	const char *name = row_text(row, COL_METHOD);

	for (int method = 0; name && method < ACCESS_METHODS; method++)
		if (!strcmp(name, access_method_names[method]) && row_integer(row, COL_SAMPLES) > 0)
			add(&totals[method], row);
}

bool accesses_are_truncated(const struct accesses_total totals[ACCESS_METHODS])
{
	for (const struct accesses_total *each = totals; each < totals + ACCESS_METHODS; each++)
		if (each->matrix.dropped || each->threads.dropped || each->regions.dropped ||
		    each->sites.dropped)
			return true;
	return false;
}

struct tally accesses_by_line(const struct accesses_total *total, const struct site_table *sites)
{
	struct tally lines = { TALLY_LABELS(COL_NAME, COL_FUNCTION, COL_FILE, COL_LINE, COL_MODULE),
			       .limit = SIZE_MAX };

	for (const struct entry *site = total->sites.entries; site; site = site->hh.next) {
		const struct site_frame *label = site_label(site_table_find(sites, &site->row));
		struct row row = site->row;

		if (!label)
			continue;

		char *name = site_frame_words(label);

		row.kind = KIND_ACCESS;
		row_set_text(&row, COL_NAME, name);
		row_set_text(&row, COL_FUNCTION, label->function);
		row_set_text(&row, COL_FILE, label->file);
		row_set_text(&row, COL_MODULE, label->module);
		if (label->line)
			row_set_integer(&row, COL_LINE, label->line);
		entry_copy(count(&lines, &row, entry_amount(site, COL_REMOTE_SAMPLES)), &row,
			   COL_SITE_ESTIMATED);
		free(name);
	}
	return lines;
}

const struct entry **accesses_ranked(const struct tally *tally)
{
	const struct entry **entries = tally_by_weight(tally);

	/* By insertion, which keeps equals in their order. */
	for (size_t i = 0; entries[i]; i++) {
		const struct entry *entry = entries[i];
		uint64_t remote = entry_amount(entry, COL_REMOTE_SAMPLES);
		size_t place = i;

		for (; place && entry_amount(entries[place - 1], COL_REMOTE_SAMPLES) < remote;
		     place--)
			entries[place] = entries[place - 1];
		entries[place] = entry;
	}
	return entries;
}
