/* The daemon's /metrics: what its rows add up to, and its own cost. */
#include "cmd/exporter.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/http_server.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "output/prometheus/metrics.h"

struct exporter {
	struct metrics *metrics;
	struct http_server *server;
	int64_t started_realtime_ns;
	uint64_t intervals;
};

static bool is_running(int pid)
{
	return getpgid(pid) >= 0 || errno != ESRCH;
}

static double resident_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128];
	const char *second = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;

	if (file)
		fclose(file);
	return second ? strtod(second, NULL) * getpagesize() : NAN;
}

static void write_page(void *context, FILE *out)
{
	const struct exporter *exporter = context;

	metrics_write(exporter->metrics, out);
	metrics_write_single(out, "stepscope_intervals_total", "counter",
			     "Intervals that the daemon has completed",
			     (double)exporter->intervals);
	metrics_write_single(out, "process_cpu_seconds_total", "counter",
			     "The daemon's CPU time, without its probes and its children",
			     (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_S);
	metrics_write_single(out, "process_resident_memory_bytes", "gauge",
			     "The daemon's resident memory, without its children",
			     resident_bytes());
	metrics_write_single(out, "process_start_time_seconds", "gauge",
			     "The daemon's start, since the Unix epoch",
			     (double)exporter->started_realtime_ns / NS_PER_S);
}

struct exporter *exporter_open(struct listen_address address, struct loop *loop)
{
	struct exporter *exporter = alloc_zeroed(1, sizeof(*exporter));
	struct http_page page = { "/metrics", "text/plain; version=0.0.4; charset=utf-8",
				  write_page, exporter };

	exporter->metrics = metrics_new(is_running);
	exporter->started_realtime_ns = clock_ns(CLOCK_REALTIME);
	exporter->server = http_server_open(&address, loop, page);
	if (!exporter->server) {
		exporter_close(exporter);
		return NULL;
	}

	char *text = listen_address_text(&address);

	message("serving http://%s%s", text, page.path);
	free(text);
	return exporter;
}

void exporter_close(struct exporter *exporter)
{
	if (!exporter)
		return;
	http_server_close(exporter->server);
	metrics_free(exporter->metrics);
	free(exporter);
}

void exporter_put(struct exporter *exporter, const struct row *row)
{
	if (exporter)
		metrics_put(exporter->metrics, row);
}

void exporter_end_interval(struct exporter *exporter)
{
	if (!exporter)
		return;
	exporter->intervals++;
	metrics_end_interval(exporter->metrics, monotonic_ns());
}
