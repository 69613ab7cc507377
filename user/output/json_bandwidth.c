/* The JSON summary's member on the bandwidth. */
#include "analysis/cluster/bandwidth.h"
#include "output/json_parts.h"

static json_t *convert_line(const struct bandwidth_line *line)
{
	return json_pack(
		"{ss sI sI ss sb sI sf sf sf sf sf sf sf}", "op", line->op, "ranks",
		(json_int_t)line->ranks, "size_class_bytes", (json_int_t)line->size_class_bytes,
		"timing", bandwidth_timing_name(line->timing), "at_least", bandwidth_is_bound(line),
		"calls", (json_int_t)line->calls, "mean_bytes", line->bytes / (double)line->calls,
		"mean_ns", line->duration_ns / (double)line->calls, "algorithm_bytes_per_s",
		line->algorithm_bytes_per_s, "bus_bytes_per_s", line->bus_bytes_per_s,
		"bus_p10_bytes_per_s", bandwidth_quantile(line, 0.1) * line->bus_factor,
		"bus_p50_bytes_per_s", bandwidth_quantile(line, 0.5) * line->bus_factor,
		"bus_p90_bytes_per_s", bandwidth_quantile(line, 0.9) * line->bus_factor);
}

json_t *json_bandwidth(const struct totals *totals)
{
	struct bandwidths bandwidths = bandwidths_of(totals);
	json_t *lines = json_array(), *gaps = json_array();

	for (size_t i = 0; i < bandwidths.count; i++)
		json_array_append_new(lines, convert_line(&bandwidths.lines[i]));
	for (enum bandwidth_gap gap = 0; gap < BANDWIDTH_GAPS; gap++)
		if (bandwidths.left_out[gap])
			json_array_append_new(
				gaps, json_pack("{ss sI}", "cause", bandwidth_gap_name(gap),
						"calls", (json_int_t)bandwidths.left_out[gap]));
	bandwidths_clear(&bandwidths);
	return json_pack("{so so}", "collectives", lines, "left_out", gaps);
}
