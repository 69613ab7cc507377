/*
 * The ports' time series. Bins lie on multiples of their length since the Unix epoch, which doubles
 * until all readings fit, so the grid does not depend on the order of the rows. A bin holds sums
 * and the time that they cover, and so a port that several hosts watch has their average.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/fabric/port_history.h"
#include "model/alloc.h"
#include "model/clock.h"

#define SHORTEST_BIN_NS ((int64_t)NS_PER_S / 64)

/* Those with a direction are followed by the same for PORT_RCV. Times are in seconds. */
enum bin_sum {
	BIN_RATED,
	BIN_BUSY = BIN_RATED + PORT_DIRECTIONS,
	BIN_HIGH = BIN_BUSY + PORT_DIRECTIONS,
	BIN_LOW = BIN_HIGH + PORT_DIRECTIONS,
	BIN_LOW_BUSY = BIN_LOW + PORT_DIRECTIONS,
	BIN_WAIT = BIN_LOW_BUSY + PORT_DIRECTIONS,
	BIN_WAIT_TIME,
	BIN_ERRORS,
	BIN_ERRORS_TIME,
	BIN_SUMS,
};

/* Bin number N since the epoch lies at N % PORT_BINS. */
struct port_bin {
	float sums[BIN_SUMS];
};

static void bin_add(struct port_bin *into, const struct port_bin *from, double weight)
{
	for (int i = 0; i < BIN_SUMS; i++)
		into->sums[i] += (float)(from->sums[i] * weight);
}

static int64_t first_bin(const struct ports *ports)
{
	return ports->first_ns / ports->bin_ns;
}

static int64_t last_bin(const struct ports *ports)
{
	return (ports->last_ns - 1) / ports->bin_ns;
}

static void coarsen(struct ports *ports)
{
	for (struct interned *item = ports->intake->ports.items; item; item = item->hh.next) {
		struct port_history *history = ((struct port_total *)item->value)->history;

		if (!history->bins)
			continue;

		struct port_bin *bins = alloc_zeroed(PORT_BINS, sizeof(*bins));

		for (int64_t i = first_bin(ports); i <= last_bin(ports); i++)
			bin_add(&bins[i / 2 % PORT_BINS], &history->bins[i % PORT_BINS], 1);
		free(history->bins);
		history->bins = bins;
	}
	ports->bin_ns *= 2;
}

static void cover(struct ports *ports, int64_t start_ns, int64_t end_ns)
{
	if (ports->bin_ns) {
		start_ns = MIN(start_ns, ports->first_ns);
		end_ns = MAX(end_ns, ports->last_ns);
	} else {
		ports->bin_ns = SHORTEST_BIN_NS;
	}
	while ((end_ns - 1) / ports->bin_ns - start_ns / ports->bin_ns >= PORT_BINS)
		coarsen(ports);
	ports->first_ns = start_ns;
	ports->last_ns = end_ns;
}

/* What one second of the reading adds. */
static struct port_bin second_of(const struct port_reading_figures *figures, const double *limits)
{
	double seconds = (double)(figures->end_ns - figures->start_ns) / NS_PER_S;
	struct port_bin bin = { 0 };

	for (int way = 0; way < PORT_DIRECTIONS; way++) {
		double share = figures->ways[way];

		if (isnan(share))
			continue;
		bin.sums[BIN_RATED + way] = 1;
		bin.sums[BIN_BUSY + way] = (float)share;
		bin.sums[BIN_HIGH + way] = share > limits[THRESHOLD_IMBALANCE_HIGH] ? 1 : 0;
		bin.sums[BIN_LOW + way] = share < limits[THRESHOLD_IMBALANCE_LOW] ? 1 : 0;
		bin.sums[BIN_LOW_BUSY + way] = bin.sums[BIN_LOW + way] * (float)share;
	}
	if (!isnan(figures->wait)) {
		bin.sums[BIN_WAIT] = (float)(figures->wait / seconds);
		bin.sums[BIN_WAIT_TIME] = 1;
	}
	if (!isnan(figures->errors)) {
		bin.sums[BIN_ERRORS] = (float)(figures->errors / seconds);
		bin.sums[BIN_ERRORS_TIME] = 1;
	}
	return bin;
}

/* The seconds of bin number `i` that lie between the two times. */
static double seconds_in(const struct ports *ports, int64_t i, int64_t start_ns, int64_t end_ns)
{
	int64_t inside_ns = MIN(end_ns, (i + 1) * ports->bin_ns) - MAX(start_ns, i * ports->bin_ns);

	return (double)MAX(inside_ns, 0) / NS_PER_S;
}

void port_series_add(struct ports *ports, struct port_history *history,
		     const struct port_reading_figures *figures,
		     const struct thresholds *thresholds)
{
	if (figures->end_ns == figures->start_ns)
		return;
	cover(ports, figures->start_ns, figures->end_ns);
	ports->intake->reading_ns += (double)(figures->end_ns - figures->start_ns);
	ports->intake->readings++;
	if (isnan(figures->utilization) && isnan(figures->wait) && isnan(figures->errors))
		return;
	if (!history->bins)
		history->bins = alloc_zeroed(PORT_BINS, sizeof(*history->bins));

	struct port_bin second = second_of(figures, thresholds->values);

	for (int64_t i = figures->start_ns / ports->bin_ns; i * ports->bin_ns < figures->end_ns;
	     i++)
		bin_add(&history->bins[i % PORT_BINS], &second,
			seconds_in(ports, i, figures->start_ns, figures->end_ns));
}

void port_series_move(struct port_history *into, struct port_history *from)
{
	if (!from->bins)
		return;
	if (!into->bins)
		into->bins = alloc_zeroed(PORT_BINS, sizeof(*into->bins));
	for (int i = 0; i < PORT_BINS; i++)
		bin_add(&into->bins[i], &from->bins[i], 1);
	free(from->bins);
	from->bins = NULL;
}

void port_series_finish(struct ports *ports)
{
	if (!ports->bin_ns)
		return;

	/* Bins much shorter than a reading would show detail that was not measured. */
	while ((double)ports->bin_ns * 1.5 < ports->intake->reading_ns / ports->intake->readings)
		coarsen(ports);
	ports->start_ns = first_bin(ports) * ports->bin_ns;
	ports->bin_count = last_bin(ports) - first_bin(ports) + 1;
}

static double ratio(const struct port_bin *bin, int part, int whole)
{
	return bin->sums[whole] > 0 ? (double)bin->sums[part] / bin->sums[whole] : NAN;
}

struct port_sample ports_sample(const struct ports *ports, const struct port_total *port,
				size_t bin)
{
	static const struct port_bin empty;
	const struct port_bin *sums = &empty;

	if (port->history->bins && bin < ports->bin_count)
		sums = &port->history->bins[(first_bin(ports) + bin) % PORT_BINS];
	return (struct port_sample){
		.utilization = { ratio(sums, BIN_BUSY + PORT_XMIT, BIN_RATED + PORT_XMIT),
				 ratio(sums, BIN_BUSY + PORT_RCV, BIN_RATED + PORT_RCV) },
		.wait_per_s = ratio(sums, BIN_WAIT, BIN_WAIT_TIME),
		.errors_per_s = ratio(sums, BIN_ERRORS, BIN_ERRORS_TIME),
	};
}

/* The seconds of BIN_HIGH or BIN_LOW, once however many hosts saw them. */
static double seconds_of(const struct ports *ports, const struct port_history *history, int64_t i,
			 enum bin_sum sum, enum port_direction way)
{
	const struct port_bin *bin = &history->bins[i % PORT_BINS];
	double rated = bin->sums[BIN_RATED + way];

	if (rated <= 0)
		return 0;
	return bin->sums[sum + way] / rated *
	       fmin(rated, seconds_in(ports, i, history->first_ns, history->last_ns));
}

struct port_stretch port_series_contrast(const struct ports *ports, const struct port_total *high,
					 const struct port_total *low,
					 enum port_direction direction)
{
	const struct port_history *a = high->history, *b = low->history;
	int64_t first_ns = MIN(a->first_ns, b->first_ns), last_ns = MAX(a->last_ns, b->last_ns);
	struct port_stretch stretch = { 0 };

	if (!a->bins || !b->bins)
		return stretch;
	for (int64_t i = first_bin(ports); i <= last_bin(ports); i++) {
		/* Two parts of a bin that together exceed it must overlap by the excess. */
		double span = seconds_in(ports, i, first_ns, last_ns);
		double both = seconds_of(ports, a, i, BIN_HIGH, direction) +
			      seconds_of(ports, b, i, BIN_LOW, direction) - span;

		if (both <= span * 1e-4)
			continue;
		if (!stretch.readings++)
			stretch.first_ns = MAX(i * ports->bin_ns, first_ns);
		stretch.last_ns = MIN((i + 1) * ports->bin_ns, last_ns);
		stretch.time_ns += both * NS_PER_S;
		stretch.weighted += both * NS_PER_S *
				    ratio(&b->bins[i % PORT_BINS], BIN_LOW_BUSY + direction,
					  BIN_LOW + direction);
	}
	return stretch;
}
