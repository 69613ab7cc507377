/*
 * Simulates a job in lockstep, and writes what `record` would on each host: FOLDER/nodeN.jsonl.
 * What was planted goes to standard output, a JSON object a host. In each step a rank works,
 * reduces with all, gathers within its host, and takes part in a broadcast.
 *
 * usage: made_up_cluster FOLDER [NAME=NUMBER]...
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>

#define US INT64_C(1000)
#define SECOND INT64_C(1000000000)
#define TRANSFER_NS (2000 * US) /* of one bucket */
#define SHAPES 3

/* X(name, usual value) */
#define SETTINGS(X)                                                                         \
	X(hosts, 2)                                                                         \
	X(ranks, 8) /* in all */                                                            \
	X(steps, 100)                                                                       \
	X(seed, 1)                                                                          \
	X(job, 4711)	       /* the Slurm job ID; 0 for none */                           \
	X(start_s, 1767323045) /* since the epoch */                                        \
	X(work_us, 100000)                                                                  \
	X(jitter_us, 4000)                                                                  \
	X(buckets, 1)	/* allreduces in a step */                                          \
	X(offset_us, 0) /* host N's clock is N times this ahead if N is odd, else behind */ \
	X(drift_ppm, 0) /* and gains this, on all but the first host */                     \
	X(stagger, 0)	/* host N attaches in step N times this, modulo half the steps */   \
	X(late, -1)	/* the rank that is delayed */                                      \
	X(delay_us, 40000)                                                                  \
	X(enqueue, 0)	 /* 1 for NCCL in place of Open MPI */                              \
	X(wait_first, 0) /* 1 where steps begin between the enqueueing and the wait */      \
	X(numbered, 0)	 /* 1 for gloo, which has sequence numbers of its own */            \
	X(stepless, 0)	 /* 1 for no steps */                                               \
	X(events, 0)	 /* 1 as with --events */                                           \
	X(lossy, -1)	 /* this rank's calls of the step at three quarters are lost */

static struct {
#define FIELD(name, usual) int64_t name;
	SETTINGS(FIELD)
} the = {
#define USUAL(name, usual) .name = (usual),
	SETTINGS(USUAL)
};

static const struct shape {
	const char *op, *datatype;
	int64_t bytes;
	bool is_local;
} shapes[SHAPES] = { { "allreduce", "float32", 4 << 20, false },
		     { "allgather", "float32", 64 << 10, true },
		     { "broadcast", "int64", 8, false } };

/* Times are true ones, from the job's start. */
struct call {
	int64_t entry_ns, exit_ns;
};

struct sum {
	int64_t calls, returns, total_ns, max_ns, start_ns, first, last;
};

struct host {
	FILE *file;
	int64_t number, first_rank, rank_count;
	int64_t attach_ns, first_step, offset_ns;
	int64_t from_ns, until_ns; /* the interval */
	char timestamp[64];
	int64_t *seen; /* for each rank's two groups, the calls so far */
};

static int64_t *reduced_ns; /* when the first bucket of each round was done */

static int64_t noise(int64_t rank, int64_t round, int64_t use, int64_t below)
{
	uint64_t value = (uint64_t)the.seed;
	int64_t words[] = { rank, round, use };

	for (size_t i = 0; i < 3; i++) {
		value = (value + (uint64_t)words[i]) * 0x9e3779b97f4a7c15ULL;
		value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9ULL;
		value ^= value >> 32;
	}
	return below > 0 ? (int64_t)(value % (uint64_t)below) : 0;
}

static int64_t slack(int64_t rank, int64_t round, int64_t use)
{
	return noise(rank, round, use, MIN(the.jitter_us, 20) * US);
}

static int64_t round_start(int64_t rank, int64_t round)
{
	return round ? reduced_ns[round - 1] + the.buckets * TRANSFER_NS + slack(rank, round, 0)
		     : 0;
}

static int64_t arrival(int64_t rank, int64_t round)
{
	return round_start(rank, round) + the.work_us * US +
	       noise(rank, round, 1, the.jitter_us * US) +
	       (rank == the.late ? the.delay_us * US : 0);
}

/* Call `index` of a round: the buckets, then the allgather and the broadcast. */
static struct call call_of(int64_t rank, int64_t round, int64_t index)
{
	int64_t buckets = MIN(index, the.buckets - 1), small = index - buckets;
	int64_t done_ns = reduced_ns[round] + buckets * TRANSFER_NS + small * 300 * US;
	int64_t entry_ns = done_ns - (small ? 300 * US : TRANSFER_NS) + 30 * US;

	if (the.enqueue) {
		entry_ns = arrival(rank, round) + index * 30 * US;
		return (struct call){ entry_ns, entry_ns + 6 * US + slack(rank, round, 2 + index) };
	}
	return (struct call){ index ? entry_ns : arrival(rank, round),
			      done_ns + slack(rank, round, 2 + index) };
}

static int64_t enqueued(int64_t rank, int64_t round)
{
	return call_of(rank, round, the.buckets + 1).exit_ns + US;
}

static int64_t step_start(int64_t rank, int64_t step)
{
	return the.wait_first ? enqueued(rank, step) : round_start(rank, step);
}

static int64_t since_attach(const struct host *host, int64_t true_ns)
{
	int64_t span_ns = true_ns - host->attach_ns;

	return span_ns + (host->number ? span_ns * the.drift_ppm / 1000000 : 0);
}

static void set_time(struct host *host, int64_t true_ns)
{
	int64_t own_ns = the.start_s * SECOND + host->attach_ns + host->offset_ns +
			 since_attach(host, true_ns);
	time_t seconds = own_ns / SECOND;
	struct tm parts;
	size_t length = strftime(host->timestamp, sizeof(host->timestamp), "%FT%T",
				 gmtime_r(&seconds, &parts));

	(void)snprintf(host->timestamp + length, sizeof(host->timestamp) - length, ".%09dZ",
		       (int)(own_ns % SECOND));
}

static void put(const struct host *host, const char *name, int64_t value)
{
	(void)fprintf(host->file, ",\"%s\":%" PRId64, name, value);
}

static void put_text(const struct host *host, const char *name, const char *text)
{
	(void)fprintf(host->file, ",\"%s\":\"%s\"", name, text);
}

/* `rank` is negative for a row about no process. */
static void begin_row(const struct host *host, const char *kind, int64_t rank)
{
	(void)fprintf(host->file,
		      "{\"kind\":\"%s\",\"timestamp\":\"%s\",\"host\":\"node%" PRId64 "\"", kind,
		      host->timestamp, host->number);
	if (rank < 0)
		return;
	put(host, "pid", 31000 + rank);
	put(host, "key", rank - host->first_rank + 1);
}

static void end_row(const struct host *host, const char *rest)
{
	(void)fprintf(host->file, "%s}\n", rest);
}

static int64_t group_slot(const struct host *host, int64_t rank, bool is_local)
{
	return 2 * (rank - host->first_rank) + is_local;
}

static void write_process(const struct host *host, int64_t rank)
{
	begin_row(host, "process", rank);
	put(host, "ns_pid", 31000 + rank);
	put(host, "rank", rank);
	put(host, "local_rank", rank - host->first_rank);
	put(host, "world_size", the.ranks);
	if (the.job)
		(void)fprintf(host->file, ",\"job\":\"%" PRId64 "\"", the.job);
	end_row(host, ",\"comm\":\"train\",\"origin\":\"attach\"");
	for (int is_local = 0; is_local < 2; is_local++) {
		char identity[64] = "world";

		if (is_local || the.enqueue || the.numbered)
			(void)snprintf(identity, sizeof(identity), "0x%" PRIx64,
				       noise(is_local ? host->number : -1, 0, -1, INT64_MAX));
		begin_row(host, "group", rank);
		put(host, "group", group_slot(host, rank, is_local) + 1);
		put_text(host, "runtime", the.enqueue ? "nccl" : the.numbered ? "gloo" : "openmpi");
		put_text(host, "identity", identity);
		put(host, "size", is_local ? host->rank_count : the.ranks);
		put(host, "own_rank", is_local ? rank - host->first_rank : rank);
		end_row(host, "");
	}
}

static void begin_call(const struct host *host, const char *kind, int64_t rank, int64_t round,
		       const struct shape *shape)
{
	int64_t step = round - the.wait_first - host->first_step;

	begin_row(host, kind, rank);
	put_text(host, "op", shape->op);
	put(host, "group", group_slot(host, rank, shape->is_local) + 1);
	put_text(host, "datatype", shape->datatype);
	if (!the.stepless && step >= 0)
		put(host, "step", step);
}

static void write_sum(const struct host *host, int64_t rank, int64_t round,
		      const struct shape *shape, struct sum *sum)
{
	if (!sum->calls && !sum->returns)
		return;
	begin_call(host, "collective", rank, round, shape);
	put(host, "size_class_bytes", shape->bytes);
	put(host, "interval_ns", host->until_ns - host->from_ns);
	put(host, "calls", sum->calls);
	if (sum->calls) {
		put(host, "bytes", sum->calls * shape->bytes);
		put(host, "first_sequence", sum->first);
		put(host, "sequence", sum->last);
		put_text(host, "sequence_origin", the.numbered ? "runtime" : "attach");
		put(host, "start_ns", since_attach(host, sum->start_ns));
	}
	if (sum->returns) {
		put(host, "returns", sum->returns);
		put(host, "host_total_ns", sum->total_ns);
		put(host, "host_max_ns", sum->max_ns);
	}
	end_row(host, "");
	*sum = (struct sum){ 0 };
}

static bool is_in_interval(const struct host *host, int64_t true_ns)
{
	return true_ns >= host->from_ns && true_ns < host->until_ns;
}

/* As in `record`, a call is counted in the interval of its entry and timed in that of its exit. */
static void add_call(struct host *host, int64_t rank, int64_t round, int64_t index,
		     struct sum *sums)
{
	int64_t which = MAX(index - the.buckets + 1, 0);
	const struct shape *shape = &shapes[which];
	struct call call = call_of(rank, round, index);
	struct sum *sum = &sums[which];
	int64_t *seen = &host->seen[group_slot(host, rank, shape->is_local)];

	if (call.entry_ns < host->attach_ns || (rank == the.lossy && round == the.steps * 3 / 4))
		return;
	if (is_in_interval(host, call.entry_ns)) {
		if (the.numbered)
			*seen = shape->is_local
					? round
					: round * (the.buckets + 1) + MIN(index, the.buckets);
		sum->last = (*seen)++;
		if (!sum->calls++) {
			sum->first = sum->last;
			sum->start_ns = call.entry_ns;
		}
	}
	if (!is_in_interval(host, call.exit_ns))
		return;
	sum->returns++;
	sum->total_ns += call.exit_ns - call.entry_ns;
	sum->max_ns = MAX(sum->max_ns, call.exit_ns - call.entry_ns);
	if (!the.events)
		return;
	begin_call(host, "event", rank, round, shape);
	put(host, "tid", 31000 + rank);
	put(host, "sequence", *seen - 1);
	put(host, "bytes", shape->bytes);
	put(host, "start_ns", since_attach(host, call.entry_ns));
	put(host, "duration_ns", call.exit_ns - call.entry_ns);
	end_row(host, ",\"category\":\"collective\"");
}

static void write_step(const struct host *host, int64_t rank, int64_t step)
{
	int64_t start_ns = step_start(rank, step), end_ns = step_start(rank, step + 1);
	int64_t round = step + the.wait_first, in_calls_ns = 0;
	int64_t wait_ns = the.enqueue ? round_start(rank, step + 1) - enqueued(rank, step) : 0;

	if (the.stepless || step < host->first_step || !is_in_interval(host, end_ns))
		return;
	for (int64_t i = 0; i < the.buckets + 2; i++)
		in_calls_ns += call_of(rank, round, i).exit_ns - call_of(rank, round, i).entry_ns;
	begin_row(host, "step", rank);
	put(host, "rank", rank);
	put(host, "step", step - host->first_step);
	put(host, "start_ns", since_attach(host, start_ns));
	put(host, "duration_ns", end_ns - start_ns);
	put(host, "faults", noise(rank, step, -2, 40));
	put(host, "collectives", the.buckets + 2);
	put(host, "collective_bytes",
	    the.buckets * shapes[0].bytes + shapes[1].bytes + shapes[2].bytes);
	put(host, "communication_ns", in_calls_ns);
	put(host, "device_wait_ns", wait_ns);
	put(host, "other_ns", end_ns - start_ns - in_calls_ns - wait_ns);
	end_row(host, ",\"steps\":1,\"boundary\":\"advance\",\"partial\":false");
}

static void write_interval(struct host *host, int64_t first_round)
{
	set_time(host, host->until_ns);
	for (int64_t rank = host->first_rank; rank < host->first_rank + host->rank_count; rank++) {
		struct sum sums[SHAPES] = { 0 };

		for (int64_t round = first_round; round < the.steps + the.wait_first &&
						  round_start(rank, round) < host->until_ns;
		     round++) {
			for (int64_t index = 0; index < the.buckets + 2; index++)
				add_call(host, rank, round, index, sums);
			for (size_t i = 0; i < SHAPES && !the.stepless; i++)
				write_sum(host, rank, round, &shapes[i], &sums[i]);
			if (round < the.steps)
				write_step(host, rank, round);
		}
		for (size_t i = 0; i < SHAPES; i++)
			write_sum(host, rank, 0, &shapes[i], &sums[i]);
	}
}

static void write_recording(struct host *host)
{
	int64_t end_ns = round_start(0, the.steps + the.wait_first) + 100 * US, round = 0;

	set_time(host, host->attach_ns);
	begin_row(host, "header", -1);
	(void)fprintf(host->file, ",\"format\":1,\"recording\":\"%016" PRIx64 "\"",
		      noise(host->number, the.start_s, the.job, INT64_MAX));
	end_row(host,
		",\"version\":\"0\",\"kernel\":\"6.1\",\"command_line\":[\"made_up_cluster\"],"
		"\"target\":\"a made-up job\",\"interval_ns\":1000000000,"
		"\"sources\":[{\"name\":\"calls\",\"method\":\"uprobes\",\"blind\":[]}]");
	for (int64_t i = 0; i < host->rank_count; i++)
		write_process(host, host->first_rank + i);
	for (host->from_ns = host->attach_ns; host->from_ns < end_ns; host->from_ns += SECOND) {
		host->until_ns = MIN(host->from_ns + SECOND, end_ns);
		while (round + 2 < the.steps && reduced_ns[round + 2] < host->from_ns)
			round++;
		write_interval(host, round);
	}

	bool has_lost =
		the.lossy >= host->first_rank && the.lossy < host->first_rank + host->rank_count;

	if (has_lost) {
		begin_row(host, "loss", -1);
		put(host, "count", the.buckets + 2);
		end_row(host,
			",\"source\":\"calls\",\"cause\":\"ring_full\",\"unit\":\"runtime_calls\","
			"\"interval_ns\":1000000000");
	}
	begin_row(host, "end", -1);
	put(host, "duration_ns", end_ns - host->attach_ns);
	put(host, "lost", has_lost ? the.buckets + 2 : 0);
	end_row(host, ",\"reason\":\"duration\",\"cpu_ns\":5000000,\"peak_memory_bytes\":8388608");
}

static bool write_host(const char *folder, int64_t number)
{
	struct host host = { .number = number,
			     .first_rank = number * the.ranks / the.hosts,
			     .first_step = number * the.stagger % MAX(the.steps / 2, 1),
			     .offset_ns = (number % 2 ? number : -number) * the.offset_us * US };
	char path[4096];

	host.rank_count = (number + 1) * the.ranks / the.hosts - host.first_rank;
	host.attach_ns = round_start(0, host.first_step) - 500 * US -
			 noise(number, 0, -3, the.wait_first ? 0 : the.work_us * US / 2);
	(void)snprintf(path, sizeof(path), "%s/node%" PRId64 ".jsonl", folder, number);
	if (!(host.file = fopen(path, "w")))
		return false;
	if (!(host.seen = calloc((size_t)host.rank_count, 2 * sizeof(*host.seen))))
		abort();
	write_recording(&host);
	free(host.seen);
	printf("{\"host\":\"node%" PRId64 "\",\"first_rank\":%" PRId64 ",\"ranks\":%" PRId64
	       ",\"first_step\":%" PRId64 ",\"offset_ns\":%" PRId64 "}\n",
	       number, host.first_rank, host.rank_count, host.first_step, host.offset_ns);
	return !fclose(host.file);
}

static bool set(const char *word)
{
#define SET(name, usual)                                            \
	if (!strncmp(word, #name "=", sizeof(#name))) {             \
		the.name = strtoll(word + sizeof(#name), &end, 10); \
		return !*end;                                       \
	}
	char *end;

	SETTINGS(SET)
	return false;
}

int main(int argc, char **argv)
{
	bool is_understood = argc > 1;

	for (int i = 2; i < argc; i++)
		is_understood &= set(argv[i]);
	if (!is_understood || the.hosts < 1 || the.ranks < the.hosts || the.steps < 1 ||
	    the.buckets < 1) {
		(void)fputs("usage: made_up_cluster FOLDER [NAME=NUMBER]...\n", stderr);
		return 2;
	}
	if (!(reduced_ns = calloc((size_t)the.steps + 1, sizeof(*reduced_ns))))
		abort();
	for (int64_t round = 0; round <= the.steps; round++)
		for (int64_t rank = 0; rank < the.ranks; rank++)
			reduced_ns[round] =
				MAX(reduced_ns[round], arrival(rank, round) + TRANSFER_NS);
	(void)mkdir(argv[1], 0777);
	for (int64_t number = 0; number < the.hosts; number++) {
		if (!write_host(argv[1], number)) {
			perror(argv[1]);
			return 1;
		}
	}
	return 0;
}
