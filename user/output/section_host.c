/* The summary's host: a paragraph beside a job, and a list of each kind of device without one. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/words.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "output/screen.h"
#include "output/sections.h"

#define LISTED 6
#define NEARLY_FULL 0.95
#define MILLION 1000000

/* Eight ticks, as in the rows. */
#define SHORTEST_SHARE_NS (80 * NS_PER_MS)

/* Text to free(), or NULL where there is nothing to say. */
typedef char *(*describer)(const struct host_totals *host, const struct entry *entry, bool brief);

static struct words share_words(double share)
{
	return words_share((uint64_t)(MIN(share, 1) * MILLION), MILLION);
}

static struct words rate_words(const struct host_totals *host, const struct entry *entry,
			       enum column_id column)
{
	double rate = (double)entry_amount(entry, column) * NS_PER_S /
		      (double)MAX(host_recorded_ns(host, entry), 1);

	return words_bytes((uint64_t)MIN(rate, 1e18));
}

static double cpu_sum(const struct host_totals *host, enum column_id column)
{
	double sum = 0;

	for (const struct entry *node = host->tables[HOST_CPU].entries; node; node = node->hh.next)
		sum += (double)entry_amount(node, column);
	return sum;
}

static void list_cpus(char **text, const struct host_totals *host)
{
	const struct entry *first = host->tables[HOST_CPU].entries;
	double user = cpu_sum(host, COL_USER_NS) + cpu_sum(host, COL_NICE_NS);
	double kernel = cpu_sum(host, COL_SYSTEM_NS) + cpu_sum(host, COL_IRQ_NS) +
			cpu_sum(host, COL_SOFTIRQ_NS);
	double stolen = cpu_sum(host, COL_STEAL_NS), waiting = cpu_sum(host, COL_IOWAIT_NS);
	double all = user + kernel + stolen + waiting + cpu_sum(host, COL_IDLE_NS);

	if (all <= 0 || entry_amount(first, COL_INTERVAL_NS) < SHORTEST_SHARE_NS)
		return;
	screen_list(text, "; ", "CPUs %s user, %s system", share_words(user / all).text,
		    share_words(kernel / all).text);
	if (waiting >= all / 100)
		screen_list(text, ", ", "%s iowait", share_words(waiting / all).text);
	if (stolen >= all / 100)
		screen_list(text, ", ", "%s stolen", share_words(stolen / all).text);
}

static char *describe_memory(const struct host_totals *host, const struct entry *entry, bool brief)
{
	(void)host, (void)brief;
	if (row_has(&entry->row, COL_NODE))
		return NULL;
	return alloc_printf("up to %s of %s in use", words_bytes(host_used_bytes(&entry->row)).text,
			    words_bytes(entry_amount(entry, COL_MEMORY_TOTAL_BYTES)).text);
}

static char *describe_node(const struct host_totals *host, const struct entry *entry, bool brief)
{
	const struct entry *cpus = tally_find(&host->tables[HOST_CPU], &entry->row);
	static const enum column_id modes[] = { COL_USER_NS, COL_NICE_NS,    COL_SYSTEM_NS,
						COL_IRQ_NS,  COL_SOFTIRQ_NS, COL_STEAL_NS };
	double idle = (double)(entry_amount(cpus, COL_IDLE_NS) + entry_amount(cpus, COL_IOWAIT_NS));
	double busy = 0;
	char *text = NULL;

	if (brief || !row_has(&entry->row, COL_NODE))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		busy += (double)entry_amount(cpus, modes[i]);
	screen_list(&text, "", "node %" PRId64 ": at least %s of %s free",
		    row_integer(&entry->row, COL_NODE),
		    words_bytes(entry_amount(entry, COL_MEMORY_FREE_BYTES)).text,
		    words_bytes(entry_amount(entry, COL_MEMORY_TOTAL_BYTES)).text);
	if (busy + idle > 0 && entry_amount(cpus, COL_INTERVAL_NS) >= SHORTEST_SHARE_NS)
		screen_list(&text, ", ", "CPUs %s busy", share_words(busy / (busy + idle)).text);
	return text;
}

static char *describe_pressure(const struct host_totals *host, const struct entry *entry,
			       bool brief)
{
	uint64_t recorded_ns = host_recorded_ns(host, entry);
	double share = (double)entry_amount(entry, COL_SOME_NS) / (double)MAX(recorded_ns, 1);

	if (share < (brief ? 0.1 : 0.01) || recorded_ns < SHORTEST_SHARE_NS)
		return NULL;
	return alloc_printf("tasks waited for %s %s of the time",
			    row_text(&entry->row, COL_RESOURCE), share_words(share).text);
}

/* Beside a job, a trickle is not worth its line. */
static bool is_quiet(const struct host_totals *host, const struct entry *entry, bool brief)
{
	return !entry->weight || (brief && (double)entry->weight * NS_PER_S <
						   10e6 * (double)host_recorded_ns(host, entry));
}

static char *describe_network(const struct host_totals *host, const struct entry *entry, bool brief)
{
	uint64_t errors =
		entry_amount(entry, COL_RCV_ERRORS) + entry_amount(entry, COL_XMIT_ERRORS);
	uint64_t drops =
		entry_amount(entry, COL_RCV_DISCARDS) + entry_amount(entry, COL_XMIT_DISCARDS);
	char *text = NULL;

	if (is_quiet(host, entry, brief) && !errors)
		return NULL;
	screen_list(&text, "", "%s received %s/s, sent %s/s", row_text(&entry->row, COL_DEVICE),
		    rate_words(host, entry, COL_RCV_BYTES).text,
		    rate_words(host, entry, COL_XMIT_BYTES).text);
	if (errors)
		screen_list(&text, ", ", "errors: %s", words_count(errors).text);
	if (drops)
		screen_list(&text, ", ", "dropped: %s", words_count(drops).text);
	return text;
}

/* A disk or an NFS mount. */
static char *describe_storage(const struct host_totals *host, const struct entry *entry, bool brief)
{
	uint64_t calls = entry_amount(entry, COL_CALLS),
		 recorded_ns = host_recorded_ns(host, entry);
	uint64_t again = entry_amount(entry, COL_RETRANSMISSIONS);
	char *text = NULL;

	if (is_quiet(host, entry, brief) && !again && (brief || !calls))
		return NULL;
	screen_list(&text, "", "%s read %s/s, wrote %s/s",
		    row_text(&entry->row, entry->row.kind == KIND_NFS ? COL_MOUNT : COL_DEVICE),
		    rate_words(host, entry, COL_READ_BYTES).text,
		    rate_words(host, entry, COL_WRITTEN_BYTES).text);
	if (row_has(&entry->row, COL_BUSY_NS) && recorded_ns >= SHORTEST_SHARE_NS)
		screen_list(
			&text, ", ", "%s busy",
			share_words((double)entry_amount(entry, COL_BUSY_NS) / (double)recorded_ns)
				.text);
	if (calls)
		screen_list(&text, ", ", "requests: %s of %s each", words_count(calls).text,
			    words_duration(entry_amount(entry, COL_TOTAL_NS) / calls).text);
	if (again)
		screen_list(&text, ", ", "%s sent again", words_count(again).text);
	return text;
}

static char *describe_space(const struct host_totals *host, const struct entry *entry, bool brief)
{
	const char *mount = row_text(&entry->row, COL_MOUNT);
	double bytes = host_fullness(entry, false), inodes = host_fullness(entry, true);
	char *text = NULL;

	(void)host;
	if (row_has(&entry->row, COL_STATE))
		return alloc_printf("%s %s", mount, row_text(&entry->row, COL_STATE));
	if (!row_has(&entry->row, COL_SIZE_BYTES) || (brief && MAX(bytes, inodes) < NEARLY_FULL))
		return NULL;
	screen_list(&text, "", "%s %s full, %s left", mount, share_words(bytes).text,
		    words_bytes(entry_amount(entry, COL_AVAILABLE_BYTES)).text);
	if (row_has(&entry->row, COL_INODES))
		screen_list(&text, ", ", "%s of inodes used", share_words(inodes).text);
	return text;
}

static const struct list {
	const char *label; /* NULL where it is part of the first paragraph */
	enum host_table table;
	describer describe;
} lists[] = {
	{ NULL, HOST_MEMORY, describe_memory },
	{ "  nodes", HOST_MEMORY, describe_node },
	{ "  stalls", HOST_PRESSURE, describe_pressure },
	{ "  network", HOST_NETWORK, describe_network },
	{ "  disks", HOST_DISK, describe_storage },
	{ "  NFS", HOST_NFS, describe_storage },
	{ "  space", HOST_FILESYSTEM, describe_space },
};

/* Joins the heaviest entry to `*paragraph`, or without one prints a line for each of the heaviest.
 */
static void print_list(FILE *out, const struct totals *totals, const struct list *list,
		       char **paragraph)
{
	const struct entry **entries = tally_by_weight(&totals->host.tables[list->table]);
	bool several = tally_count(&totals->hosts) > 1;
	size_t count = 0;

	for (size_t i = 0; entries[i]; i++) {
		char *text = list->describe(&totals->host, entries[i], paragraph != NULL);
		const char *host = several ? entries[i]->row.host : "",
			   *colon = several ? ": " : "";

		if (text && paragraph && !count)
			screen_list(paragraph, "; ", "%s%s%s", host, colon, text);
		else if (text && !paragraph && count < LISTED)
			screen_paragraph(out, count ? "" : list->label, SECTION_INDENT, "%s%s%s",
					 host, colon, text);
		count += text != NULL;
		free(text);
	}
	if (!paragraph && count > LISTED)
		screen_paragraph(out, "", SECTION_INDENT,
				 "and %zu more; report -f json has them all", count - LISTED);
	free(entries);
}

void section_host(FILE *out, const struct totals *totals)
{
	bool brief = totals->processes.entries != NULL;
	char *text = NULL;

	if (!totals->host.any)
		return;
	list_cpus(&text, &totals->host);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (brief || !lists[i].label)
			print_list(out, totals, &lists[i], &text);
	fputc('\n', out);
	screen_paragraph(out, "Host", SECTION_INDENT, "%s",
			 text ? text : "CPUs and memory unknown");
	free(text);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		if (!brief && lists[i].label)
			print_list(out, totals, &lists[i], NULL);
}
