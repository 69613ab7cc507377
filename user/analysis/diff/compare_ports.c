/* Compares the utilisation of the fabric, of its hottest port, and of each port. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/diff/parts.h"
#include "analysis/ports.h"
#include "model/alloc.h"

/* A port is listed where its utilisation moved by this much. */
#define NOTABLE 0.05

static void add_port(struct ratio_series *series, const struct run *run,
		     const struct port_total *port)
{
	const struct ports *ports = run->totals->ports;

	for (size_t bin = 0; bin < ports->bin_count; bin++) {
		struct port_sample sample = ports_sample(ports, port, bin);
		double share = fmax(sample.utilization[PORT_XMIT], sample.utilization[PORT_RCV]);
		struct observation when = { .start_ns = (int64_t)bin };

		if (isfinite(share))
			ratio_series_add(series, &when, share, 1);
	}
}

/* The value is the one that `report` gives; the series only says how sure it is. */
static struct estimate finish_estimate(struct ratio_series *series, const struct run *run,
				       double value)
{
	const struct ports *ports = run->totals->ports;
	double bins = (double)(series->count << series->width_bits);
	double time_ns = fmin(bins * (double)ports->bin_ns,
			      (double)ports->last_ns - (double)ports->first_ns);

	/* A sample is a reading, which may be longer or shorter than a bin. */
	series->samples =
		(uint64_t)round(fmin(fmax(time_ns, 0) / fmax(run->port_reading_ns, 1), INT32_MAX));

	struct estimate estimate = ratio_series_estimate(series);

	if (estimate.value > 0 && value > estimate.value)
		estimate.variance *= pow(value / estimate.value, 2);
	estimate.known = isfinite(value);
	estimate.value = estimate.known ? value : 0;
	ratio_series_clear(series);
	return estimate;
}

static struct estimate of_port(const struct run *run, const struct port_total *port)
{
	struct ratio_series series = { 0 };

	if (!port)
		return (struct estimate){ 0 };
	add_port(&series, run, port);
	return finish_estimate(&series, run, port->load.mean);
}

static struct estimate of_fabric(const struct run *run)
{
	const struct ports *ports = run->totals->ports;
	struct ratio_series series = { 0 };

	for (size_t i = 0; i < ports->count; i++)
		add_port(&series, run, ports->items[i]);
	return finish_estimate(&series, run, ports->count ? ports->mean_utilization : NAN);
}

static double load_of(const struct port_total *port, enum quantity_id id)
{
	return id == QUANTITY_PEAK ? port->load.peak : port->load.mean;
}

static const struct port_total *highest(const struct ports *ports, enum quantity_id id)
{
	const struct port_total *best = NULL;

	for (size_t i = 0; i < ports->count; i++)
		if (load_of(ports->items[i], id) > (best ? load_of(best, id) : -1))
			best = ports->items[i];
	return best;
}

static void compare_highest(struct comparison *comparison, enum quantity_id id)
{
	const struct port_total *ports[SIDES];
	struct estimate sides[SIDES] = { 0 };

	for (enum side side = 0; side < SIDES; side++) {
		ports[side] = highest(comparison->runs[side]->totals->ports, id);
		if (id == QUANTITY_HOTTEST_PORT)
			sides[side] = of_port(comparison->runs[side], ports[side]);
		else if (ports[side])
			sides[side] = (struct estimate){ .known = true,
							 .value = ports[side]->load.peak,
							 .samples = 1 };
	}

	struct compared *compared = compared_add(&comparison->measures, id, sides, 1);

	for (enum side side = 0; side < SIDES; side++)
		if (ports[side])
			compared->where[side] = alloc_string(ports[side]->name);
	if (id == QUANTITY_PEAK && ports[BEFORE] && ports[AFTER])
		compared->change.verdict = VERDICT_UNTESTED;
}

static void compare_port(struct comparison *comparison, const struct port_total *before,
			 const struct port_total *after, size_t tests)
{
	if (fabs(after->load.mean - before->load.mean) < NOTABLE)
		return;

	struct estimate sides[] = { of_port(comparison->runs[BEFORE], before),
				    of_port(comparison->runs[AFTER], after) };
	struct compared *compared = compared_add(&comparison->ports, QUANTITY_PORT, sides, tests);

	if (compared->change.verdict == VERDICT_NO_CHANGE)
		comparison->ports.count--;
	else
		compared->subject = alloc_string(after->name);
}

static int compare_moves(const void *left, const void *right)
{
	const struct compared *a = left, *b = right;
	double first = fabs(a->change.difference.value), second = fabs(b->change.difference.value);

	return first != second ? (first < second) - (first > second)
			       : strverscmp(a->subject, b->subject);
}

/* By name, which holds the GUID where a description is shared. */
static void compare_each(struct comparison *comparison)
{
	const struct ports *before = comparison->runs[BEFORE]->totals->ports;
	const struct ports *after = comparison->runs[AFTER]->totals->ports;
	struct interner names = { .value_size = sizeof(size_t) };

	for (size_t i = 0; i < before->count; i++)
		if (isfinite(before->items[i]->load.mean))
			*(size_t *)interner_text(&names, before->items[i]->name)->value = i;
	for (size_t i = 0; i < after->count; i++) {
		const struct port_total *port = after->items[i];
		const struct interned *twin = interner_find(&names, port->name, strlen(port->name));

		if (!isfinite(port->load.mean))
			continue;
		comparison->common_ports += !!twin;
		comparison->lone_ports[AFTER] += !twin;
		if (twin)
			compare_port(comparison, before->items[*(size_t *)twin->value], port,
				     names.count);
	}
	comparison->lone_ports[BEFORE] = names.count - MIN(comparison->common_ports, names.count);
	interner_clear(&names);
	if (comparison->ports.count)
		qsort(comparison->ports.items, comparison->ports.count,
		      sizeof(*comparison->ports.items), compare_moves);
}

void compare_ports(struct comparison *comparison)
{
	struct estimate sides[] = { of_fabric(comparison->runs[BEFORE]),
				    of_fabric(comparison->runs[AFTER]) };

	compared_add(&comparison->measures, QUANTITY_FABRIC, sides, 1);
	compare_highest(comparison, QUANTITY_HOTTEST_PORT);
	compare_highest(comparison, QUANTITY_PEAK);
	compare_each(comparison);
}
