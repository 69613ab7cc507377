/* The summary's threads by affinity and policy, migrations, and devices beside their processes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/words.h"
#include "model/number_list.h"
#include "output/screen.h"
#include "output/sections.h"

#define GROUPS_SHOWN 8
#define ITEMS_SHOWN 6
#define DEVICES_SHOWN 8

static const char *text_of(const struct entry *entry, enum column_id column)
{
	return row_text(&entry->row, column) ?: "-";
}

/* Such as "bind 0-1 (static)", to free(). */
static char *policy_words(const struct entry *entry)
{
	const char *nodes = row_text(&entry->row, COL_POLICY_NODES);
	const char *flags = row_text(&entry->row, COL_POLICY_FLAGS);
	char *text = NULL;

	screen_list(&text, "", "%s", row_text(&entry->row, COL_POLICY) ?: "unknown");
	if (nodes && *nodes)
		screen_list(&text, " ", "%s", nodes);
	if (flags && *flags)
		screen_list(&text, " ", "(%s)", flags);
	return text;
}

static void print_group(FILE *out, const struct thread_group *group)
{
	const struct entry *entry = &group->entry;
	size_t all = mask_count(group->cpus, LOCALITY_CPU_WORDS);
	char *policy = policy_words(entry);

	screen_cell(out, 11, "  %s", words_count(entry->weight).text);
	screen_cell(out, 9, " %s", text_of(entry, COL_CPU_NODES));
	if (group->fewest_cpus == all)
		screen_cell(out, 22, " %s", text_of(entry, COL_CPUS));
	else if (group->fewest_cpus == group->most_cpus)
		screen_cell(out, 22, " %zu of %s", group->most_cpus, text_of(entry, COL_CPUS));
	else
		screen_cell(out, 22, " %zu to %zu of %s", group->fewest_cpus, group->most_cpus,
			    text_of(entry, COL_CPUS));
	screen_cell(out, 22, " %s", policy);
	screen_cell(out, 8, " %s", text_of(entry, COL_ALLOWED_NODES));
	fprintf(out, " %7s\n", group->changed ? words_count(group->changed).text : "-");
	free(policy);
}

static void print_threads(FILE *out, const struct locality *locality)
{
	struct tally groups = locality_thread_groups(locality);
	const struct entry **sorted = tally_by_weight(&groups);
	size_t count = tally_count(&groups);

	if (count)
		fprintf(out, "\n%-11s %-8s %-21s %-21s %-7s %7s\n", "Threads", "on nodes",
			"each on CPUs", "memory policy", "allowed", "changed");
	for (size_t i = 0; i < count && i < GROUPS_SHOWN; i++)
		print_group(out, (const struct thread_group *)sorted[i]);
	if (count > GROUPS_SHOWN)
		fprintf(out, "  and %zu more groups; report -f json has them all\n",
			count - GROUPS_SHOWN);
	if (count && locality->folded_thread_rows)
		fprintf(out, "  and %s threads or changes beyond --max-keys\n",
			words_count(locality->folded_thread_rows).text);
	free(sorted);
	tally_clear(&groups);
}

static void describe_range(char **text, const struct entry *range)
{
	char *policy = policy_words(range);

	screen_list(text, "; ", "%s %s", words_bytes(range->weight).text, policy);
	free(policy);
}

static void describe_migration(char **text, const struct entry *moved)
{
	screen_list(text, "; ", "%s", words_bytes(moved->weight).text);
	if (row_has(&moved->row, COL_FROM_NODE))
		screen_list(text, " ", "from node %" PRId64,
			    row_integer(&moved->row, COL_FROM_NODE));
	screen_list(text, " ", "to %" PRId64 " (%s)", row_integer(&moved->row, COL_TO_NODE),
		    text_of(moved, COL_CAUSE));
}

static void print_largest(FILE *out, const char *label, const struct tally *tally,
			  void (*describe)(char **text, const struct entry *entry))
{
	const struct entry **sorted = tally_by_weight(tally);
	uint64_t rest = 0;
	char *text = NULL;

	for (size_t i = 0; sorted[i]; i++) {
		if (i < ITEMS_SHOWN)
			describe(&text, sorted[i]);
		else
			rest += sorted[i]->weight;
	}
	if (rest)
		screen_list(&text, "; ", "%s more", words_bytes(rest).text);
	if (text) {
		fputc('\n', out);
		screen_paragraph(out, label, SECTION_INDENT, "%s", text);
	}
	free(text);
	free(sorted);
}

static void print_device(FILE *out, const struct totals *totals, const struct entry *device)
{
	struct device_user user = locality_device_user(&totals->locality, device);
	char *threads = number_list_from_mask(user.thread_nodes, LOCALITY_NODES / 64);
	char *process = words_process(totals, device), *memory = NULL;
	const char *path = text_of(device, COL_DEVICE), *name = row_text(&device->row, COL_NAME);
	bool is_adapter = name && !strcmp(text_of(device, COL_DRIVER), "uverbs");
	size_t fullest = 0;

	for (size_t node = 0; node < LOCALITY_NODES; node++)
		fullest = user.bytes[node] > user.bytes[fullest] ? node : fullest;
	if (user.total_bytes)
		screen_list(&memory, "", "%zu (%s)", fullest,
			    words_share(user.bytes[fullest], user.total_bytes).text);
	screen_cell(out, 14, "  %s", is_adapter ? name : basename(path));
	screen_cell(out, 14, " %s", text_of(device, COL_PCI_ADDRESS));
	if (row_has(&device->row, COL_NODE))
		screen_cell(out, 6, " %" PRId64, row_integer(&device->row, COL_NODE));
	else
		screen_cell(out, 6, " -");
	screen_cell(out, 24, " %s", process);
	screen_cell(out, 12, " %s", *threads ? threads : "-");
	fprintf(out, " %s\n", memory ? memory : "-");
	free(memory);
	free(process);
	free(threads);
}

static void print_devices(FILE *out, const struct totals *totals)
{
	const struct entry **sorted = tally_by_label(&totals->locality.devices);
	size_t count = tally_count(&totals->locality.devices);

	if (count)
		fprintf(out, "\n%-14s %-13s %-5s %-23s %-11s %s\n", "Open devices", "PCI address",
			"node", "process", "threads on", "memory on");
	for (size_t i = 0; i < count && i < DEVICES_SHOWN; i++)
		print_device(out, totals, sorted[i]);
	if (count > DEVICES_SHOWN)
		fprintf(out, "  and %zu more; report -f json has them all\n",
			count - DEVICES_SHOWN);
	free(sorted);
}

void section_locality(FILE *out, const struct totals *totals)
{
	if (!placement_has_several_nodes(&totals->placement))
		return;
	print_threads(out, &totals->locality);
	print_largest(out, "mbind", &totals->locality.ranges, describe_range);
	print_largest(out, "Migrated", &totals->locality.migrations, describe_migration);
	print_devices(out, totals);
}
