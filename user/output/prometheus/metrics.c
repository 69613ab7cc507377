/* Keeps the metrics that rows add up to, and writes them in Prometheus's text format. */
#include "output/prometheus/metrics.h"

#include <math.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"
#include "output/prometheus/labels.h"
#include "output/prometheus/values.h"

#define OTHER_LABEL "other=\"true\""
#define EXPIRY_NS (600 * NS_PER_S)
/* Bounds are powers of two in nanoseconds, since those are edges of the rows' own buckets. */
#define FIRST_BOUND_BIT 17
#define BOUNDS 22

/* A label set's values are hidden once both so many intervals and so much time had no row. */
static const struct {
	unsigned int intervals;
	int64_t time_ns;
} patience[] = {
	[CADENCE_ACTIVITY] = { 3, EXPIRY_NS }, [CADENCE_STEPS] = { 3, EXPIRY_NS },
	[CADENCE_RARE] = { 0, INT64_MAX },     [CADENCE_MOMENT] = { 1, 0 },
	[CADENCE_DEVICE] = { 2, 0 },	       [CADENCE_SPARSE] = { 2, 150 * NS_PER_S },
};

struct cell {
	double value;
	bool shown;
};

/* One value of a group's labels. */
struct label_set {
	char *labels;
	int running_pid; /* of a process whose steps have not ended, or 0 */
	bool is_other, has_new_row, is_stale;
	unsigned int silent_intervals;
	int64_t heard_ns;
	uint64_t *buckets; /* BOUNDS + 1 of them, where the group has a histogram */
	UT_hash_handle hh;
	struct cell cells[];
};

struct metrics {
	struct process_labels processes;
	json_t *sources;
	struct label_set *tables[]; /* one for each group */
};

struct metrics *metrics_new(bool (*is_running)(int pid))
{
	struct metrics *metrics =
		alloc_zeroed(1, sizeof(*metrics) + metric_group_count * sizeof(struct label_set *));

	metrics->processes.is_running = is_running;
	return metrics;
}

static void drop(struct label_set **table, struct label_set *set)
{
	HASH_REMOVE(*table, set);
	free(set->labels);
	free(set->buckets);
	free(set);
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	for (size_t i = 0; i < metric_group_count; i++)
		while (metrics->tables[i])
			drop(&metrics->tables[i], metrics->tables[i]);
	process_labels_clear(&metrics->processes);
	json_decref(metrics->sources);
	free(metrics);
}

static struct label_set *find_or_add(struct label_set **table, const struct metric_group *group,
				     const char *labels)
{
	struct label_set *set;
	size_t most = group->applies == is_fabric_port ? MAX_FABRIC_LABEL_SETS : MAX_LABEL_SETS;
	size_t count = 0;

	HASH_FIND_STR(*table, labels, set);
	if (!set && HASH_COUNT(*table) >= most) {
		labels = OTHER_LABEL;
		HASH_FIND_STR(*table, labels, set);
	}
	if (set)
		return set;
	while (group->metrics[count].name)
		count++;
	set = alloc_zeroed(1, sizeof(*set) + count * sizeof(*set->cells));
	set->labels = alloc_string(labels);
	set->is_other = strcmp(labels, OTHER_LABEL) == 0;
	HASH_ADD_KEYPTR(hh, *table, set->labels, strlen(set->labels), set);
	return set;
}

static uint64_t bound_ns(unsigned int bound)
{
	return 1ULL << (FIRST_BOUND_BIT + bound);
}

static void count_duration(uint64_t *buckets, uint64_t duration_ns, uint64_t count)
{
	unsigned int bound = 0;

	while (bound < BOUNDS && duration_ns >= bound_ns(bound))
		bound++;
	buckets[bound] += count;
}

static void count_steps(struct label_set *set, const struct row *row)
{
	const struct histogram *steps = row_histogram(row, COL_HISTOGRAM);
	int64_t count = row_integer(row, COL_STEPS);

	if (!set->buckets)
		set->buckets = alloc_zeroed(BOUNDS + 1, sizeof(*set->buckets));
	for (unsigned int i = 0; steps && i < BUCKET_COUNT; i++)
		if (steps->counts[i])
			count_duration(set->buckets, bucket_low(i), steps->counts[i]);
	if (!steps && count > 0 && !row_boolean(row, COL_PARTIAL))
		count_duration(set->buckets, (uint64_t)(row_integer(row, COL_DURATION_NS) / count),
			       (uint64_t)count);
}

static void update(struct label_set *set, const struct metric_group *group, size_t index,
		   const struct row *row)
{
	const struct metric *metric = &group->metrics[index];
	double value = (metric->value ? metric->value : column_value)(row, metric->column);
	struct cell *cell = &set->cells[index];
	bool is_sum = metric->type == METRIC_COUNTER || metric->type == METRIC_HISTOGRAM;

	if (set->is_other && !is_sum)
		return;
	if (isnan(value)) {
		/* A flat counter would read as a rate of 0. It goes on from its value later. */
		if (group->cadence == CADENCE_DEVICE || group->cadence == CADENCE_SPARSE)
			cell->shown &= set->is_other || metric->outlasts_hang;
		return;
	}
	if (is_sum)
		cell->value += fmax(value, 0);
	else if (group->cadence == CADENCE_MOMENT && cell->shown)
		cell->value = fmax(cell->value, value);
	else if (metric->type == METRIC_GAUGE || value > 0)
		cell->value = value;
	if (metric->type == METRIC_HISTOGRAM)
		count_steps(set, row);
	cell->shown = true;
}

static void put_in_group(struct metrics *metrics, size_t index, const struct row *row)
{
	const struct metric_group *group = &metric_groups[index];
	struct label_text labels;

	label_text_of_row(&labels, group->labels, row, &metrics->processes);

	struct label_set *set =
		find_or_add(&metrics->tables[index], group,
			    row_boolean(row, COL_OTHER) ? OTHER_LABEL : labels.text);

	for (size_t i = 0; group->metrics[i].name; i++) {
		if (group->cadence == CADENCE_MOMENT && !set->has_new_row)
			set->cells[i].shown = false;
		update(set, group, i, row);
	}
	if (group->cadence == CADENCE_STEPS)
		set->running_pid =
			row_boolean(row, COL_PARTIAL) ? 0 : (int)row_integer(row, COL_PID);
	set->has_new_row = true;
	set->is_stale = false;
}

void metrics_put(struct metrics *metrics, const struct row *row)
{
	if (row->kind == KIND_PROCESS)
		process_labels_add(&metrics->processes, row);
	if (row->kind == KIND_HEADER) {
		json_decref(metrics->sources);
		metrics->sources = json_deep_copy(row_array(row, COL_SOURCES));
	}
	for (size_t i = 0; i < metric_group_count; i++) {
		const struct metric_group *group = &metric_groups[i];

		if (group->kind == row->kind && (!group->applies || group->applies(row)))
			put_in_group(metrics, i, row);
	}
}

/* Returns whether the set is to go. A stale device's counters are kept a while for its return. */
static bool age(const struct metrics *metrics, struct label_set *set, enum cadence cadence,
		int64_t now_ns)
{
	if (set->has_new_row || set->is_other ||
	    (set->running_pid && metrics->processes.is_running(set->running_pid))) {
		set->has_new_row = false;
		set->silent_intervals = 0;
		set->heard_ns = now_ns;
		return false;
	}
	set->is_stale = ++set->silent_intervals >= patience[cadence].intervals &&
			now_ns - set->heard_ns >= patience[cadence].time_ns;
	return set->is_stale && (cadence == CADENCE_MOMENT || now_ns - set->heard_ns >= EXPIRY_NS);
}

void metrics_end_interval(struct metrics *metrics, int64_t now_ns)
{
	for (size_t i = 0; i < metric_group_count; i++) {
		for (struct label_set *set = metrics->tables[i], *next; set; set = next) {
			next = set->hh.next;
			if (age(metrics, set, metric_groups[i].cadence, now_ns))
				drop(&metrics->tables[i], set);
		}
	}
}

static void write_head(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name, type);
}

static void write_sample(FILE *out, const char *name, const char *suffix, const char *labels,
			 const char *last_label, double value)
{
	fprintf(out, "%s%s", name, suffix);
	if (*labels || last_label)
		fprintf(out, "{%s%s%s}", labels, *labels && last_label ? "," : "",
			last_label ? last_label : "");
	fprintf(out, " %.15g\n", value);
}

void metrics_write_single(FILE *out, const char *name, const char *type, const char *help,
			  double value)
{
	write_head(out, name, type, help);
	if (!isnan(value))
		write_sample(out, name, "", "", NULL, value);
}

static void write_histogram(FILE *out, const char *name, const struct label_set *set, double sum)
{
	uint64_t count = 0;

	for (unsigned int bound = 0; bound <= BOUNDS; bound++) {
		char label[32] = "le=\"+Inf\"";

		if (bound < BOUNDS)
			snprintf(label, sizeof(label), "le=\"%.15g\"",
				 (double)bound_ns(bound) / NS_PER_S);
		count += set->buckets[bound];
		write_sample(out, name, "_bucket", set->labels, label, (double)count);
	}
	write_sample(out, name, "_sum", set->labels, NULL, sum);
	write_sample(out, name, "_count", set->labels, NULL, (double)count);
}

static void write_metric(FILE *out, const struct metric *metric, size_t index,
			 const struct label_set *table)
{
	static const char *const types[] = { [METRIC_COUNTER] = "counter",
					     [METRIC_GAUGE] = "gauge",
					     [METRIC_LATCH] = "gauge",
					     [METRIC_HISTOGRAM] = "histogram" };

	if (metric->help)
		write_head(out, metric->name, types[metric->type], metric->help);
	for (const struct label_set *set = table; set; set = set->hh.next) {
		double value = set->cells[index].value / metric->unit;

		if (set->is_stale || !set->cells[index].shown)
			continue;
		if (metric->type == METRIC_HISTOGRAM)
			write_histogram(out, metric->name, set, value);
		else
			write_sample(out, metric->name, "", set->labels, metric->label, value);
	}
}

static void write_sources(FILE *out, const json_t *sources)
{
	static const char name[] = "stepscope_source_up";

	write_head(out, name, "gauge", "1 for a source that started, 0 for one that is off");
	for (size_t i = 0; i < json_array_size(sources); i++) {
		const json_t *source = json_array_get(sources, i);
		const char *method = json_string_value(json_object_get(source, "method"));
		struct label_text labels = { 0 };

		label_text_add(&labels, "source",
			       json_string_value(json_object_get(source, "name")));
		label_text_add(&labels, "method", method);
		write_sample(out, name, "", labels.text, NULL, method != NULL);
	}
}

void metrics_write(const struct metrics *metrics, FILE *out)
{
	for (size_t group = 0; group < metric_group_count; group++)
		for (size_t i = 0; metric_groups[group].metrics[i].name; i++)
			write_metric(out, &metric_groups[group].metrics[i], i,
				     metrics->tables[group]);
	write_sources(out, metrics->sources);
}
