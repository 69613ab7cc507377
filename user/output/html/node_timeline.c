/* A figure of measures of GPUs or hosts over time, below the steps of the same time. */
#include "output/html/node_timeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/cluster/arrivals.h"
#include "analysis/words.h"
#include "model/alloc.h"
#include "output/chart/scale.h"
#include "output/chart/tracks.h"

#define PARTS 248
#define MOST_LINES 4
#define HEAT_ROWS 64
#define MILESTONES 16
#define APART 0.03 /* of the greatest value: a device that is closer to the median is not named */

struct step_parts {
	double longest_ns[PARTS];
	int64_t first[PARTS], last[PARTS], slowest[PARTS]; /* aligned; negative for none */
	char *remarks[PARTS];
	struct chart_milestone milestones[MILESTONES];
	size_t milestone_count;
	bool any, has_means;
	bool is_first_job; /* only its steps can be opened */
};

/* One measure of all devices. */
struct spread {
	double (*values)[PARTS];
	double *distances; /* of each device from the median; negative for one without values */
	double median[PARTS], low[PARTS], high[PARTS];
	struct chart_series lines[MOST_LINES], rows[HEAT_ROWS];
	char *heat_title;
};

struct timeline {
	struct node_span span;
	struct node_history *const *histories;
	char **names;
	size_t count;
	struct chart_track *tracks;
	size_t track_count;
};

static struct node_span span_of(const struct totals *totals)
{
	int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;

	for (enum node_subject subject = 0; subject < NODE_SUBJECTS; subject++) {
		struct node_history *const *histories;

		for (size_t i = node_series_list(totals->node_series, subject, &histories); i--;) {
			first_ns = MIN(first_ns, histories[i]->first_ns);
			last_ns = MAX(last_ns, histories[i]->last_ns);
		}
	}
	return (struct node_span){ first_ns, fmax(time_after_ns(last_ns, first_ns), 1) / PARTS,
				   PARTS };
}

static void add_step(struct step_parts *parts, const struct node_span *span,
		     const struct cluster_step *step)
{
	double from = time_after_ns(step->start_ns, span->start_ns) / span->part_ns;
	double to = from + (double)step->duration_ns / span->part_ns;
	double duration_ns = (double)step->duration_ns / (double)step->steps;

	if (step->is_partial || step->aligned < 0 || step->steps < 1 ||
	    step->steps > INT64_MAX - step->aligned)
		return;
	for (size_t i = (size_t)fmin(fmax(from, 0), PARTS); i < PARTS && (double)i < to; i++) {
		if (parts->first[i] < 0 || step->aligned < parts->first[i])
			parts->first[i] = step->aligned;
		parts->last[i] = MAX(parts->last[i], step->aligned + step->steps - 1);
		if (!(duration_ns <= parts->longest_ns[i])) {
			parts->longest_ns[i] = duration_ns;
			parts->slowest[i] = step->aligned;
		}
		parts->any = true;
		parts->has_means |= step->steps > 1;
	}
}

/* Round step numbers, each where the first rank that has it began it. */
static void find_milestones(struct step_parts *parts, const struct node_span *span,
			    const struct cluster_job *job)
{
	int64_t first = INT64_MAX, last = 0;

	for (size_t i = 0; i < PARTS; i++) {
		first = parts->first[i] < 0 ? first : MIN(first, parts->first[i]);
		last = MAX(last, parts->last[i]);
	}

	struct chart_axis axis = { .unit = CHART_COUNT };
	int64_t every = (int64_t)fmax(scale_of_values(&axis, (double)(last - first), 13).step, 1);

	for (int64_t multiple = first / every;
	     multiple <= last / every && parts->milestone_count < MILESTONES && last < INT64_MAX;
	     multiple++) {
		struct cluster_step step;
		size_t rank = 0;

		while (rank < job->rank_count &&
		       !cluster_step_find(job->ranks[rank], multiple * every, &step))
			rank++;
		if (rank == job->rank_count || step.is_partial)
			continue;

		double at = time_after_ns(step.start_ns, span->start_ns);

		if (at >= 0 && at <= span->part_ns * PARTS)
			parts->milestones[parts->milestone_count++] =
				(struct chart_milestone){ at, step.aligned };
	}
}

/* Of the largest job that has steps in the span. */
static void find_steps(struct step_parts *parts, const struct node_span *span,
		       const struct cluster *cluster)
{
	struct cluster_step step;

	for (size_t i = 0; i < PARTS; i++) {
		parts->longest_ns[i] = NAN;
		parts->first[i] = parts->last[i] = parts->slowest[i] = -1;
	}
	for (size_t index = 0; index < cluster_job_count(cluster) && !parts->any; index++) {
		const struct cluster_job *job = cluster_job(cluster, index);

		for (size_t rank = 0; rank < job->rank_count; rank++)
			for (size_t i = 0; cluster_step_at(job->ranks[rank], i, &step); i++)
				add_step(parts, span, &step);
		parts->is_first_job = !index;
		if (parts->any)
			find_milestones(parts, span, job);
	}
	for (size_t i = 0; i < PARTS; i++)
		if (parts->first[i] != parts->last[i])
			parts->remarks[i] = alloc_printf("steps %" PRId64 " to %" PRId64,
							 parts->first[i], parts->last[i]);
		else if (parts->first[i] >= 0)
			parts->remarks[i] = alloc_printf("step %" PRId64, parts->first[i]);
}

/* Returns how many devices have values. */
static size_t sample(struct spread *spread, const struct timeline *timeline,
		     const struct timeline_track *track)
{
	double *known = alloc_zeroed(timeline->count, sizeof(*known));
	size_t devices = 0;

	spread->values = alloc_zeroed(timeline->count, sizeof(*spread->values));
	spread->distances = alloc_zeroed(timeline->count, sizeof(*spread->distances));
	for (size_t i = 0; i < timeline->count; i++)
		if (node_history_sample(timeline->histories[i], track->measure, &timeline->span,
					spread->values[i]))
			devices++;
		else
			spread->distances[i] = -1;
	for (size_t part = 0; part < PARTS; part++) {
		size_t count = 0;

		for (size_t i = 0; i < timeline->count; i++) {
			spread->values[i][part] /= track->divisor > 0 ? track->divisor : 1;
			if (!isnan(spread->values[i][part]))
				known[count++] = spread->values[i][part];
		}
		reals_sort(known, count);
		spread->low[part] = count ? known[0] : NAN;
		spread->high[part] = count ? known[count - 1] : NAN;
		spread->median[part] =
			count ? (known[(count - 1) / 2] + known[count / 2]) / 2 : NAN;
		for (size_t i = 0; i < timeline->count; i++)
			if (!isnan(spread->values[i][part]))
				spread->distances[i] +=
					pow(spread->values[i][part] - spread->median[part], 2);
	}
	free(known);
	return devices;
}

/* The `most` devices that are furthest from the median, in their order. Returns how many. */
static size_t choose(struct chart_series *chosen, size_t most, const struct spread *spread,
		     const struct timeline *timeline)
{
	const double *distances = spread->distances;
	size_t count = 0;

	for (size_t i = 0; i < timeline->count; i++) {
		size_t further = 0;

		for (size_t other = 0; other < timeline->count && further < most; other++)
			further += distances[other] > distances[i] ||
				   (distances[other] == distances[i] && other < i);
		if (further < most)
			chosen[count++] = (struct chart_series){ .name = timeline->names[i],
								 .values = spread->values[i] };
	}
	return count;
}

static void add_tracks(struct timeline *timeline, const struct timeline_track *track,
		       struct spread *spread)
{
	struct chart_track lines = { track->title, track->value, spread->lines, 0, false };
	double greatest = 0, distance = 0;

	if (!sample(spread, timeline, track))
		return;
	for (size_t part = 0; part < PARTS; part++)
		greatest = fmax(greatest, spread->high[part]);
	if (track->hides_zeros && greatest <= 0)
		return;
	for (size_t i = 0; i < timeline->count; i++)
		distance = fmax(distance, spread->distances[i]);
	if (timeline->count <= MOST_LINES) {
		lines.series_count = choose(spread->lines, MOST_LINES, spread, timeline);
		if (timeline->count == 1)
			spread->lines[0].name = NULL;
	} else {
		spread->lines[0] = (struct chart_series){ "median and range", spread->median,
							  spread->low, spread->high, false };
		lines.series_count =
			1 + choose(&spread->lines[1], sqrt(distance / PARTS) > APART * greatest,
				   spread, timeline);
	}
	timeline->tracks[timeline->track_count++] = lines;
	if (!track->has_heat || timeline->count <= MOST_LINES)
		return;
	spread->heat_title =
		timeline->count > HEAT_ROWS
			? alloc_printf("%s: the %d furthest from the median", track->title,
				       HEAT_ROWS)
			: alloc_printf("%s: each of the %zu", track->title, timeline->count);
	timeline->tracks[timeline->track_count++] =
		(struct chart_track){ spread->heat_title, track->value, spread->rows,
				      choose(spread->rows, HEAT_ROWS, spread, timeline), true };
}

static void draw(struct html_page *page, const struct timeline *timeline,
		 const struct step_parts *steps, const char *title)
{
	char *description = alloc_printf(
		"Means over %s, or over a reading where that is longer. A gap has no reading.%s%s",
		scale_value_words(CHART_TIME, timeline->span.part_ns).text,
		timeline->count > MOST_LINES ? " The band holds all; of those far from the median, "
					       "the furthest is named."
					     : "",
		steps->any ? " Point at a moment for its steps and figures." : "");

	fputs("<div class=\"step-link timeline\">", page->out);
	html_figure(page);
	chart_tracks(page->out, &(struct chart_tracks){
					.frame = { title, description, true },
					.x = { "Time since the first reading", CHART_TIME, 0,
					       timeline->span.part_ns, PARTS },
					.tracks = timeline->tracks,
					.track_count = timeline->track_count,
					.milestone_label = "Step",
					.milestones = steps->milestones,
					.milestone_count = steps->milestone_count,
					.remarks = (const char *const *)steps->remarks,
					.keys = steps->is_first_job ? steps->slowest : NULL,
				});
	html_figure_end(page);
	fputs("</div>\n", page->out);
	free(description);
}

static char *name_of(const struct timeline *timeline, const struct node_history *history)
{
	if (!*history->device)
		return alloc_string(history->host);
	if (!strcmp(timeline->histories[0]->host, timeline->histories[timeline->count - 1]->host))
		return alloc_string(history->device);
	return alloc_printf("%s %s", history->host, history->device);
}

void html_timeline(struct html_page *page, enum node_subject subject, const char *title,
		   const struct timeline_track *tracks, size_t count)
{
	struct timeline timeline = { 0 };

	timeline.count = node_series_list(page->totals->node_series, subject, &timeline.histories);
	if (!timeline.count)
		return;

	struct step_parts *steps = alloc_zeroed(1, sizeof(*steps));
	struct spread *spreads = alloc_zeroed(count, sizeof(*spreads));
	struct chart_series step_times = { .values = steps->longest_ns, .muted = true };

	timeline.span = span_of(page->totals);
	timeline.tracks = alloc_zeroed(2 * count + 1, sizeof(*timeline.tracks));
	timeline.names = alloc_zeroed(timeline.count, sizeof(*timeline.names));
	for (size_t i = 0; i < timeline.count; i++)
		timeline.names[i] = name_of(&timeline, timeline.histories[i]);
	find_steps(steps, &timeline.span, page->totals->cluster);
	if (steps->any)
		timeline.tracks[timeline.track_count++] = (struct chart_track){
			steps->has_means ? "Longest step (summarised steps by their mean)"
					 : "Longest step",
			{ .unit = CHART_TIME },
			&step_times,
			1,
			false
		};
	for (size_t i = 0; i < count; i++)
		add_tracks(&timeline, &tracks[i], &spreads[i]);
	if (timeline.track_count > steps->any)
		draw(page, &timeline, steps, title);
	for (size_t i = 0; i < count; i++) {
		free(spreads[i].values);
		free(spreads[i].distances);
		free(spreads[i].heat_title);
	}
	for (size_t i = 0; i < timeline.count; i++)
		free(timeline.names[i]);
	for (size_t i = 0; i < PARTS; i++)
		free(steps->remarks[i]);
	free(timeline.names);
	free(timeline.tracks);
	free(spreads);
	free(steps);
}
