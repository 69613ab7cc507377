/* Writes the rows of threads and of ranges with a policy, a bounded number an interval. */
#include "source/numa/policies.h"

#include <linux/mempolicy.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "source/sums.h"

struct policies {
	struct trace *trace;
	uint64_t (*cpus_of_node)[AFFINITY_WORDS]; /* in the order of trace->nodes */
	bool knows_cpus, knows_nodes;		  /* they fit in the masks */
	uint32_t thread_rows, range_rows;
	struct sums *folded_threads, *folded_ranges;
};

struct folded_key {
	struct process_label process;
	struct memory_policy policy;
};

struct range_sum {
	uint64_t bytes, calls;
};

/* The texts that a row borrows. */
struct texts {
	char *cpus, *cpu_nodes, *allowed_nodes, *policy_nodes, *policy_flags;
};

static void put_row(struct policies *policies, struct row *row, struct texts *texts,
		    int64_t time_ns)
{
	row_set_text(row, COL_CPUS, texts->cpus);
	row_set_text(row, COL_CPU_NODES, texts->cpu_nodes);
	row_set_text(row, COL_ALLOWED_NODES, texts->allowed_nodes);
	row_set_text(row, COL_POLICY_NODES, texts->policy_nodes);
	row_set_text(row, COL_POLICY_FLAGS, texts->policy_flags);
	trace_put_at(policies->trace, row, time_ns);
	free(texts->cpus);
	free(texts->cpu_nodes);
	free(texts->allowed_nodes);
	free(texts->policy_nodes);
	free(texts->policy_flags);
}

static char *node_list(const __u64 *mask)
{
	return number_list_from_mask((const uint64_t *)mask, POLICY_NODE_WORDS);
}

static void describe_policy(const struct policies *policies, struct row *row, struct texts *texts,
			    const struct memory_policy *policy)
{
	static const char *const modes[] = {
		"default",	  "preferred",		"bind", "interleave", "local",
		"preferred_many", "weighted_interleave"
	};
	const char *nodes_flag = policy->flags & MPOL_F_STATIC_NODES	 ? "static"
				 : policy->flags & MPOL_F_RELATIVE_NODES ? "relative"
									 : "";
	bool balancing = policy->flags & MPOL_F_NUMA_BALANCING;

	if (policy->mode >= ARRAY_SIZE(modes))
		return;
	row_set_text(row, COL_POLICY, modes[policy->mode]);
	if (policies->knows_nodes)
		texts->policy_nodes = node_list(policy->nodes);
	texts->policy_flags =
		alloc_printf("%s%s%s", nodes_flag, *nodes_flag && balancing ? "," : "",
			     balancing ? "balancing" : "");
}

/* The kernel's mask may have CPUs that are not online. */
static void describe_affinity(const struct policies *policies, struct texts *texts,
			      const __u64 *mask)
{
	const struct nodes *nodes = &policies->trace->nodes;
	uint64_t cpus[AFFINITY_WORDS] = { 0 };
	__u64 spanned[POLICY_NODE_WORDS] = { 0 };

	for (size_t i = 0; i < nodes->count; i++) {
		int node = nodes->items[i].number;

		for (size_t word = 0; word < AFFINITY_WORDS; word++) {
			uint64_t common = mask[word] & policies->cpus_of_node[i][word];

			cpus[word] |= common;
			if (common && policies->knows_nodes)
				spanned[node / 64] |= 1ULL << node % 64;
		}
	}
	texts->cpus = number_list_from_mask(cpus, AFFINITY_WORDS);
	if (policies->knows_nodes)
		texts->cpu_nodes = node_list(spanned);
}

void policies_add_thread(struct policies *policies, struct process *process,
			 const struct thread_record *thread)
{
	const struct thread_settings *settings = &thread->settings;
	struct process_label label = trace_label(policies->trace, process);
	struct texts texts = { 0 };
	struct row row;

	if (policies->thread_rows++ >= policies->trace->settings->max_keys) {
		struct folded_key key = { label, settings->policy };

		*(uint64_t *)sums_value(policies->folded_threads, &key) += 1 + thread->unlisted;
		return;
	}
	row_init(&row, KIND_THREAD);
	row_set_process(&row, label);
	row_set_integer(&row, COL_TID, thread->record.tid);
	row_set_text(&row, COL_NAME, settings->name);
	if (policies->knows_cpus)
		describe_affinity(policies, &texts, settings->cpus);
	if (policies->knows_nodes &&
	    mask_count((const uint64_t *)settings->allowed_nodes, POLICY_NODE_WORDS))
		texts.allowed_nodes = node_list(settings->allowed_nodes);
	describe_policy(policies, &row, &texts, &settings->policy);
	if (thread->unlisted)
		row_set_integer(&row, COL_UNLISTED, (int64_t)thread->unlisted);
	put_row(policies, &row, &texts, (int64_t)thread->time_ns);
}

/* The policy that the kernel makes of a call's arguments. */
static struct memory_policy policy_of(const struct range_record *range)
{
	struct memory_policy policy = range->policy;

	for (size_t bit = range->node_bits; bit < (size_t)64 * POLICY_NODE_WORDS; bit++)
		policy.nodes[bit / 64] &= ~(1ULL << bit % 64);
	if (policy.mode == MPOL_PREFERRED &&
	    !mask_count((const uint64_t *)policy.nodes, POLICY_NODE_WORDS))
		policy.mode = MPOL_LOCAL;
	return policy;
}

void policies_add_range(struct policies *policies, struct process *process,
			const struct range_record *range)
{
	uint64_t page = (uint64_t)getpagesize(), bytes = (range->length + page - 1) / page * page;
	struct folded_key key = { trace_label(policies->trace, process), policy_of(range) };
	struct texts texts = { 0 };
	struct row row;

	if (policies->range_rows++ >= policies->trace->settings->max_keys) {
		struct range_sum *sum = sums_value(policies->folded_ranges, &key);

		sum->bytes += bytes;
		sum->calls += range->calls;
		return;
	}
	row_init(&row, KIND_RANGE_POLICY);
	row_set_process(&row, key.process);
	row_set_hex(&row, COL_START, range->start);
	row_set_hex(&row, COL_END, range->start + bytes);
	describe_policy(policies, &row, &texts, &key.policy);
	row_set_integer(&row, COL_CALLS, range->calls);
	row_set_integer(&row, COL_BYTES, (int64_t)bytes);
	put_row(policies, &row, &texts, monotonic_ns());
}

static void fold(void *key, int times)
{
	(void)times;
	*(struct folded_key *)key = (struct folded_key){ 0 };
}

static void put_folded(struct policies *policies, struct row *row, const struct folded_key *key)
{
	struct texts texts = { 0 };

	row_set_process(row, key->process);
	row_set_boolean(row, COL_OTHER, true);
	if (key->process.key)
		describe_policy(policies, row, &texts, &key->policy);
	put_row(policies, row, &texts, policies->trace->interval_end_ns);
}

static void put_threads(void *context, const void *key, const void *count, bool folded)
{
	struct row row;

	(void)folded;
	row_init(&row, KIND_THREAD);
	row_set_integer(&row, COL_UNLISTED, *(const int64_t *)count);
	put_folded(context, &row, key);
}

static void put_ranges(void *context, const void *key, const void *value, bool folded)
{
	const struct range_sum *sum = value;
	struct row row;

	(void)folded;
	row_init(&row, KIND_RANGE_POLICY);
	row_set_integer(&row, COL_CALLS, (int64_t)sum->calls);
	row_set_integer(&row, COL_BYTES, (int64_t)sum->bytes);
	put_folded(context, &row, key);
}

static const struct sums_type threads_type = { sizeof(struct folded_key), sizeof(uint64_t),
					       .folds = 1, .fold = fold, .put = put_threads };
static const struct sums_type ranges_type = { sizeof(struct folded_key), sizeof(struct range_sum),
					      .folds = 1, .fold = fold, .put = put_ranges };

void policies_collect(struct policies *policies)
{
	sums_flush(policies->folded_threads, policies);
	sums_flush(policies->folded_ranges, policies);
	policies->thread_rows = policies->range_rows = 0;
}

struct policies *policies_new(struct trace *trace)
{
	struct policies *policies = alloc_zeroed(1, sizeof(*policies));
	const struct nodes *nodes = &trace->nodes;

	policies->trace = trace;
	policies->cpus_of_node = alloc_zeroed(nodes->count, sizeof(*policies->cpus_of_node));
	policies->knows_nodes = nodes->items[nodes->count - 1].number < 64 * POLICY_NODE_WORDS;
	policies->knows_cpus = true;
	for (size_t i = 0; i < nodes->count; i++)
		if (number_list_to_mask(nodes->items[i].cpu_list, policies->cpus_of_node[i],
					AFFINITY_WORDS) > (size_t)64 * AFFINITY_WORDS)
			policies->knows_cpus = false;
	policies->folded_threads = sums_new(&threads_type, trace->settings->max_keys);
	policies->folded_ranges = sums_new(&ranges_type, trace->settings->max_keys);
	return policies;
}

void policies_free(struct policies *policies)
{
	if (!policies)
		return;
	sums_free(policies->folded_threads);
	sums_free(policies->folded_ranges);
	free(policies->cpus_of_node);
	free(policies);
}
