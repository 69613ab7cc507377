/* The Markdown report's configuration and method: what was measured, and how. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/ports.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "model/timestamp.h"
#include "output/chart/scale.h"
#include "output/markdown/markup.h"
#include "output/markdown/parts.h"
#include "output/screen.h"
#include "output/sections.h"

#define NAMES_SHOWN 16
#define CLOCKS_SHOWN 32

/* Takes over `value`, and writes nothing where that is NULL. */
static void write_setting(FILE *page, const char *name, char *value)
{
	if (!value)
		return;
	markdown_cell(page, "%s", name);
	markdown_cell(page, "%s", value);
	markdown_end_row(page);
	free(value);
}

static void write_count(FILE *page, const char *name, uint64_t count)
{
	if (count)
		write_setting(page, name, alloc_string(words_count(count).text));
}

/* The first few different values of a text column. */
static char *list_values(const struct tally *tally, enum column_id column, size_t most)
{
	const char *seen[NAMES_SHOWN];
	size_t count = 0;
	char *list = NULL;

	for (const struct entry *entry = tally->entries; entry; entry = entry->hh.next) {
		const char *text = row_text(&entry->row, column);
		size_t i = 0;

		while (text && i < count && strcmp(seen[i], text) != 0)
			i++;
		if (!text || i < count)
			continue;
		if (count == most) {
			screen_list(&list, ", ", "and others");
			break;
		}
		seen[count++] = text;
		screen_list(&list, ", ", "%.200s%s", text, strlen(text) > 200 ? "..." : "");
	}
	return list;
}

static char *window_of(const struct totals *totals)
{
	const struct entry *first = totals->recordings.entries;
	char start[TIMESTAMP_SIZE];

	if (!first)
		return NULL;
	for (const struct entry *entry = first; entry; entry = entry->hh.next)
		if (entry->row.timestamp_ns < first->row.timestamp_ns)
			first = entry;
	timestamp_format(start, first->row.timestamp_ns);
	return alloc_printf(
		"%s%s, %sfrom %.10s %.8s UTC", tally_count(&totals->recordings) > 1 ? "up to " : "",
		words_duration(totals_overview(totals).duration_ns).text,
		tally_count(&totals->recordings) > 1 ? "the first " : "", start, start + 11);
}

static char *intervals_of(const struct totals *totals)
{
	uint64_t least = UINT64_MAX, greatest = 0;

	for (const struct entry *entry = totals->recordings.entries; entry;
	     entry = entry->hh.next) {
		uint64_t interval_ns = entry_amount(entry, COL_INTERVAL_NS);

		least = interval_ns ? MIN(least, interval_ns) : least;
		greatest = MAX(greatest, interval_ns);
	}
	if (least >= greatest)
		return greatest ? alloc_string(words_duration(least).text) : NULL;
	return alloc_printf("%s to %s", words_duration(least).text, words_duration(greatest).text);
}

static void write_network(FILE *page, const struct network_configuration *network)
{
	char *rates = NULL;

	write_count(page, "Hosts on the fabric", network->hosts);
	write_count(page, "Adapters", network->adapters);
	if (network->switches)
		write_setting(page, "Switches",
			      alloc_printf("%s in %d tier%s", words_count(network->switches).text,
					   network->tiers, network->tiers == 1 ? "" : "s"));
	write_count(page, "Routers", network->routers);
	if (network->ports)
		write_setting(page, "Ports read",
			      alloc_printf("%s, %s active", words_count(network->ports).text,
					   words_count(network->active_ports).text));
	write_count(page, "Links", network->links);
	for (size_t i = 0; i < MIN(network->rate_count, NAMES_SHOWN); i++) {
		const struct link_rate *rate = &network->rates[i];

		if (rate->bytes_per_s)
			screen_list(&rates, ", ", "%s at %.4g Gb/s", words_count(rate->links).text,
				    (double)rate->bytes_per_s * 8e-9);
		else
			screen_list(&rates, ", ", "%s unknown", words_count(rate->links).text);
	}
	write_setting(page, "Link rates", rates);
}

static char *ranks_of(const struct cluster *cluster)
{
	char *list = NULL;

	for (size_t i = 0; i < MIN(cluster_job_count(cluster), NAMES_SHOWN); i++) {
		const struct cluster_job *job = cluster_job(cluster, i);

		if (job->ranks[0]->rank == CLUSTER_UNKNOWN)
			continue;
		screen_list(&list, "; ", "%s", words_count(job->rank_count).text);
		if (job->world_size > 0)
			screen_list(&list, " ", "of %s", words_count(job->world_size).text);
		if (job->name)
			screen_list(&list, " ", "in job %s", job->name);
	}
	return list;
}

void markdown_configuration(FILE *page, const struct totals *totals)
{
	char *hosts = list_values(&totals->hosts, COL_NAME, NAMES_SHOWN);

	markdown_heading(page, 2, "Configuration");
	markdown_table(page, "Item|Value");
	write_setting(page, "Window", window_of(totals));
	write_setting(page, "Interval", intervals_of(totals));
	write_count(page, "Recordings", tally_count(&totals->recordings));
	if (hosts)
		write_setting(page, "Recorded on",
			      alloc_printf("%zu host%s: %s", tally_count(&totals->hosts),
					   tally_count(&totals->hosts) == 1 ? "" : "s", hosts));
	write_setting(page, "Target", list_values(&totals->recordings, COL_TARGET, 3));
	write_count(page, "Processes", totals_overview(totals).processes);
	write_setting(page, "Ranks", ranks_of(totals->cluster));
	write_network(page, &totals->ports->configuration);
	write_setting(page, "Kernel", list_values(&totals->recordings, COL_KERNEL, 4));
	write_setting(page, "Recorded by stepscope",
		      list_values(&totals->recordings, COL_VERSION, 4));
	write_setting(page, "Reported by stepscope", alloc_string(STEPSCOPE_VERSION));
	markdown_end(page);
	free(hosts);
}

static void write_port_method(FILE *page, const struct totals *totals)
{
	markdown_paragraph(
		page,
		"The ports' counters were read at intervals and never reset. A direction's "
		"utilisation is the bytes that it carried between two readings, over what the link "
		"can carry in that time; a port's is that of its busier direction. A burst that is "
		"shorter than the interval is averaged out. Counters hold all traffic, also that "
		"of "
		"other jobs.%s",
		tally_count(&totals->hosts) > 1
			? " Readings from different hosts are placed by the hosts' wall clocks."
			: "");
	if (totals->ports->dropped)
		markdown_paragraph(page, "%s readings are left out: there were too many ports.",
				   words_count(totals->ports->dropped).text);
}

static void write_thresholds(FILE *page, const struct totals *totals)
{
	markdown_heading(page, 3, "Thresholds");
	markdown_table(page, "Threshold|>In force|Applies to");
	/* Those of the ports come first. */
	for (enum threshold_id id = 0; id < THRESHOLD_COUNT; id++) {
		const struct threshold *threshold = &threshold_list[id];
		double value = totals->thresholds.values[id];

		if (!totals->ports->count && id <= THRESHOLD_DEGRADED_LINK)
			continue;
		markdown_cell(page, "%s%s", threshold->name,
			      value == threshold->usual ? "" : " (set)");
		if (threshold->unit == THRESHOLD_IS_SHARE)
			markdown_cell(page, "%g%%", value * 100);
		else if (threshold->unit == THRESHOLD_IS_TIME)
			markdown_cell(page, "%s", scale_value_words(CHART_TIME, value).text);
		else
			markdown_cell(page, "%s", words_count((uint64_t)fmin(value, 1e19)).text);
		markdown_cell(page, "%s", threshold->help);
		markdown_end_row(page);
	}
	markdown_end(page);
}

static void write_clock(FILE *page, const struct cluster_clock *clock)
{
	static const char *const methods[] = {
		[CLOCK_REFERENCE] = "the reference",
		[CLOCK_COLLECTIVES] = "matched blocking collectives",
		[CLOCK_STEP_TIMES] = "step times (an estimate)",
		[CLOCK_WALL] = "not measured: its wall clock is trusted",
	};
	bool measured = clock->method == CLOCK_COLLECTIVES || clock->method == CLOCK_STEP_TIMES;

	markdown_cell(page, "%s", clock->host);
	markdown_cell(page, "%s", methods[clock->method]);
	markdown_cell(page, "%s",
		      measured ? scale_value_words(CHART_TIME, (double)clock->offset_ns).text : "");
	if (clock->method == CLOCK_REFERENCE)
		markdown_cell(page, "%s", "");
	else
		markdown_cell(page, "%s",
			      measured && clock->error_ns >= 0
				      ? words_duration((uint64_t)clock->error_ns).text
				      : "unknown");
	markdown_end_row(page);
}

static void write_clocks(FILE *page, const struct cluster *cluster)
{
	const struct cluster_job *job = cluster_job_count(cluster) ? cluster_job(cluster, 0) : NULL;

	if (!job || job->clock_count < 2)
		return;
	markdown_heading(page, 3, "Clocks%s",
			 cluster_job_count(cluster) > 1 ? " of the largest job" : "");
	markdown_table(page, "Host|Aligned by|>Ahead by|>Error, at most");
	for (size_t i = 0; i < MIN(job->clock_count, CLOCKS_SHOWN); i++)
		write_clock(page, &job->clocks[i]);
	markdown_end(page);
	if (job->clock_count > CLOCKS_SHOWN)
		markdown_paragraph(page, "And %zu more hosts; report -f json has them all.",
				   job->clock_count - CLOCKS_SHOWN);
}

void markdown_method(FILE *page, const struct totals *totals)
{
	char *caveats = markdown_capture(section_caveats, totals);

	markdown_heading(page, 2, "Method");
	if (totals->ports->count)
		write_port_method(page, totals);
	if (tally_count(&totals->steps))
		markdown_paragraph(page,
				   "A step runs from one entry of its boundary function to the "
				   "next, in that process.");
	if (totals->ports->count || cluster_rank_count(totals->cluster) > 1)
		write_thresholds(page, totals);
	write_clocks(page, totals->cluster);
	markdown_heading(page, 3, "Sources, and what was lost or not seen");
	markdown_verbatim(page, caveats ? caveats : "");
	free(caveats);
}
