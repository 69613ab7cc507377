/* Who was at work near a hot spot: counters do not say whose traffic they count. */
#include "analysis/fabric/port_users.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/cluster/cluster.h"
#include "analysis/fabric/port_history.h"
#include "analysis/fabric/port_words.h"
#include "model/alloc.h"

#define MOST_OPERATIONS 16
#define NAMED_OPERATIONS 3
#define NAMED_RUNS 6
#define NAMED_PROCESSES 3

struct operation {
	const char *name;
	double calls, bytes;
};

struct users {
	const struct hot_spot *spot;
	const struct network_node *adapter, *leaf; /* at most one of them */
	bool *is_near;				   /* by a rank's index */
	int64_t first_ns, last_ns;		   /* on the clock of the job at hand */
	struct operation operations[MOST_OPERATIONS];
	size_t operation_count;
};

static struct users users_of(const struct hot_spot *spot)
{
	const struct port_total *port = spot->port;
	const struct network_node *lower = port->cable ? port->cable->ends[0]->node : port->node;

	return (struct users){ .spot = spot,
			       .adapter = lower->type == NETWORK_ADAPTER ? lower : NULL,
			       .leaf = lower->tier == 1 ? lower : NULL };
}

static bool is_on(const struct network_node *adapter, const char *host)
{
	return adapter->host && topology_same_host_name(adapter->host, host);
}

static bool is_adapter(const struct entry *device, const struct network_node *adapter)
{
	const char *name = row_text(&device->row, COL_NAME);

	return name && is_on(adapter, device->row.host) && !strcmp(name, adapter->adapter);
}

/* A rank whose adapters are not known may use any of its host's. */
static bool may_use(const struct totals *totals, const struct cluster_rank *rank,
		    const struct network_node *adapter)
{
	bool has_others = false, is_known = false;

	if (!is_on(adapter, rank->host))
		return false;
	for (const struct entry *device = totals->locality.devices.entries; device;
	     device = device->hh.next) {
		const char *recording = row_text(&device->row, COL_RECORDING);
		const char *path = row_text(&device->row, COL_DEVICE);
		bool is_own = row_integer(&device->row, COL_KEY) == rank->key && recording &&
			      !strcmp(recording, rank->recording);

		if (is_own && is_adapter(device, adapter))
			return true;
		has_others |= is_own && path && strstr(path, "infiniband");
		is_known |= is_adapter(device, adapter);
	}
	/* The fabric may call it HCA-1, which no process's list has. */
	return !has_others || !(is_known || strchr(adapter->adapter, '_'));
}

static bool is_near(const struct totals *totals, const struct users *users,
		    const struct cluster_rank *rank)
{
	if (users->adapter)
		return may_use(totals, rank, users->adapter);
	for (size_t i = 0; users->leaf && i < users->leaf->port_count; i++) {
		const struct port_total *peer = users->leaf->ports[i]->peer;

		if (peer && is_on(peer->node, rank->host))
			return true;
	}
	return !users->leaf;
}

static void set_clock(struct users *users, const struct cluster_job *job)
{
	users->first_ns = users->spot->first_ns;
	users->last_ns = users->spot->last_ns;
	for (size_t i = 0; i < job->clock_count; i++) {
		if (strcmp(job->clocks[i].host, users->spot->port->observer) != 0)
			continue;
		users->first_ns = cluster_clock_time(&job->clocks[i], users->spot->first_ns);
		users->last_ns = cluster_clock_time(&job->clocks[i], users->spot->last_ns);
	}
}

static void count_arrival(struct users *users, const char *op,
			  const struct cluster_arrival *arrival)
{
	size_t i = 0;

	if (!users->is_near[arrival->member->rank->index] || arrival->entry_ns > users->last_ns ||
	    (double)arrival->entry_ns + (double)MAX(arrival->host_total_ns, 0) <
		    (double)users->first_ns)
		return;
	while (i < users->operation_count && strcmp(users->operations[i].name, op) != 0)
		i++;
	if (i == MOST_OPERATIONS)
		return;
	users->operation_count = MAX(users->operation_count, i + 1);
	users->operations[i].name = op;
	users->operations[i].calls += (double)MAX(arrival->calls, 0);
	users->operations[i].bytes += (double)MAX(arrival->bytes, 0);
}

static void count_group(const struct cluster_group *group, struct users *users, size_t count)
{
	struct cluster_matches *matches = cluster_matches_open(group);

	for (const struct cluster_match *match; (match = cluster_matches_next(matches));)
		for (size_t i = 0; match->op && i < count; i++)
			for (size_t j = 0; j < match->arrival_count; j++)
				count_arrival(&users[i], match->op, &match->arrivals[j]);
	cluster_matches_close(matches);
}

static void search_job(const struct totals *totals, const struct cluster_job *job,
		       struct users *users, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		set_clock(&users[i], job);
		for (size_t j = 0; j < job->rank_count; j++) {
			const struct cluster_rank *rank = job->ranks[j];

			if (!rank->is_silent && rank->first_ns <= users[i].last_ns &&
			    rank->last_ns >= users[i].first_ns && is_near(totals, &users[i], rank))
				any = users[i].is_near[rank->index] = true;
		}
	}
	for (size_t i = 0; any && i < job->group_count; i++)
		count_group(job->groups[i], users, count);
}

static int compare_ranks(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* Text to free(), such as "ranks 0-7, 16", or NULL. */
static char *tell_ranks(const struct cluster *cluster, const struct users *users, json_t *details)
{
	int64_t *ranks = alloc_zeroed(cluster_rank_count(cluster) + 1, sizeof(*ranks));
	json_t *array = json_array();
	size_t count = 0, runs = 0;
	char *list = NULL, *text = NULL;

	for (size_t i = 0; i < cluster_rank_count(cluster); i++)
		if (users->is_near[i] && cluster_rank(cluster, i)->rank >= 0)
			ranks[count++] = cluster_rank(cluster, i)->rank;
	qsort(ranks, count, sizeof(*ranks), compare_ranks);
	for (size_t i = 0, first = 0; i < count; i++) {
		if (!i || ranks[i] != ranks[i - 1])
			json_array_append_new(array, json_integer(ranks[i]));
		if (i + 1 < count && ranks[i + 1] - ranks[i] <= 1)
			continue;
		if (runs++ < NAMED_RUNS) {
			words_append(&list, ", ", "%" PRId64, ranks[first]);
			if (ranks[i] > ranks[first])
				words_append(&list, "-", "%" PRId64, ranks[i]);
		}
		first = i + 1;
	}
	if (count) {
		text = alloc_printf("rank%s %s%s", json_array_size(array) > 1 ? "s" : "", list,
				    runs > NAMED_RUNS ? " and more" : "");
		json_object_set(details, "ranks", array);
	}
	json_decref(array);
	free(list);
	free(ranks);
	return text;
}

static int compare_operations(const void *left, const void *right)
{
	const struct operation *a = left, *b = right;

	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	return strcmp(a->name, b->name);
}

static char *tell_operations(struct users *users, json_t *details)
{
	char *text = NULL;

	if (users->operation_count)
		json_object_set_new(details, "collectives", json_array());
	qsort(users->operations, users->operation_count, sizeof(*users->operations),
	      compare_operations);
	for (size_t i = 0; i < users->operation_count; i++) {
		const struct operation *operation = &users->operations[i];
		json_int_t calls = (json_int_t)MIN(operation->calls, 9e18);
		json_int_t bytes = (json_int_t)MIN(operation->bytes, 9e18);
		json_t *object = json_pack("{ss sI}", "op", operation->name, "calls", calls);

		if (bytes)
			json_object_set_new(object, "bytes", json_integer(bytes));
		json_array_append_new(json_object_get(details, "collectives"), object);
		if (i < NAMED_OPERATIONS)
			words_append(&text, ", ", "%s (%s call%s%s%s)", operation->name,
				     words_count(calls).text, calls == 1 ? "" : "s",
				     bytes ? ", " : "", bytes ? words_bytes(bytes).text : "");
	}
	return text;
}

static void tell_processes(const struct totals *totals, const struct network_node *adapter,
			   struct finding *finding)
{
	json_t *pids = json_array();
	char *list = NULL;

	for (const struct entry *device = totals->locality.devices.entries; device;
	     device = device->hh.next) {
		if (!is_adapter(device, adapter))
			continue;

		char *process = words_process(totals, device);

		if (json_array_size(pids) < NAMED_PROCESSES)
			words_append(&list, ", ", "%s", process);
		json_array_append_new(pids, json_integer(row_integer(&device->row, COL_PID)));
		free(process);
	}
	if (list) {
		words_append(&finding->evidence, " ", "%s is open in %s%s.", adapter->adapter, list,
			     json_array_size(pids) > NAMED_PROCESSES ? " and more" : "");
		json_object_set(finding->details, "pids", pids);
	}
	json_decref(pids);
	free(list);
}

static void tell(const struct totals *totals, struct users *users, struct finding *finding)
{
	char *ranks = tell_ranks(totals->cluster, users, finding->details);
	char *operations = tell_operations(users, finding->details);
	const struct network_node *place = users->adapter ? users->adapter : users->leaf;

	if (ranks || operations)
		words_append(&finding->evidence, " ", "Active then%s%s: %s%s%s.",
			     users->adapter ? " on "
			     : users->leaf  ? " below "
					    : "",
			     users->adapter ? place->host
			     : users->leaf  ? place->name
					    : "",
			     ranks ? ranks : "", ranks && operations ? ", in " : "",
			     operations ? operations : "");
	if (!ranks && users->adapter)
		tell_processes(totals, users->adapter, finding);
	free(ranks);
	free(operations);
}

void port_users_describe(const struct totals *totals, const struct hot_spot *const *spots,
			 struct finding *const *findings, size_t count)
{
	struct users *users = alloc_zeroed(count + 1, sizeof(*users));

	for (size_t i = 0; i < count; i++) {
		users[i] = users_of(spots[i]);
		users[i].is_near =
			alloc_zeroed(cluster_rank_count(totals->cluster) + 1, sizeof(bool));
	}
	for (size_t i = 0; i < cluster_job_count(totals->cluster); i++)
		search_job(totals, cluster_job(totals->cluster, i), users, count);
	for (size_t i = 0; i < count; i++) {
		tell(totals, &users[i], findings[i]);
		free(users[i].is_near);
	}
	free(users);
}
