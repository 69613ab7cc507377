/* The one program behind every uprobe. */
#include "bpf/calls_fetch.bpf.h"
#include "bpf/calls_served.bpf.h"
#include "bpf/code.bpf.h"
#include "bpf/steps.bpf.h"

const volatile struct step_name step_names[STEP_NAMES];

struct return_site {
	__u64 address;
	__u32 key, probe;
};

/* Those that user space has been told of. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct return_site);
	__type(value, bool);
} return_sites SEC(".maps");

static __always_inline void count_launch(struct traced_thread *thread, __u16 probe)
{
	struct traced_process *process = process_for(thread, UNIT_LAUNCHES, 1);

	if (!process)
		return;

	struct journal_entry *last = journal_last(thread);
	struct journal_entry launch = {
		.unit = UNIT_LAUNCHES,
		.count = 1,
		.epoch = process->epoch,
		.small = probe,
	};

	if (last && last->unit == UNIT_LAUNCHES && last->small == probe &&
	    last->epoch == launch.epoch)
		journal_extend(thread, last, 1);
	else
		journal_append(thread, &launch);
}

/* A frame of its own keeps these records off the deep calls of a step's boundary. */
static __noinline int report_return_site(struct traced_thread *thread, __u16 probe, __u64 address)
{
	struct return_site site = { address, thread->identity >> 32, probe };
	struct return_site_record news = { .address = address, .probe = probe };
	bool yes = true;

	if (bpf_map_lookup_elem(&return_sites, &site))
		return 0;
	record_fill(&news.record, RECORD_RETURN_SITE, thread);
	if (!bpf_ringbuf_output(&ss_ring, &news, sizeof(news), BPF_RB_FORCE_WAKEUP))
		bpf_map_update_elem(&return_sites, &site, &yes, BPF_ANY);
	return 0;
}

static __always_inline __u64 rank_of_name(const volatile struct step_name *name,
					  const struct text_record *text)
{
	const __u64 *words = (const __u64 *)text->text;
	__u64 differs = ((words[0] & name->mask[0]) ^ name->prefix[0]) |
			((words[1] & name->mask[1]) ^ name->prefix[1]) |
			((words[2] & name->mask[2]) ^ name->prefix[2]);

	return (name->hash ? name->hash == text->hash : !differs) ? name->rank : RANK_NONE;
}

struct naming {
	const struct text_record *text;
	__u64 rank;
};

static long try_step_name(__u64 index, struct naming *naming)
{
	if (index >= STEP_NAMES || !step_names[index].rank)
		return 1;
	naming->rank = rank_of_name(&step_names[index], naming->text);
	return !!naming->rank;
}

__verified_once int rank_of_range(const struct text_record *text)
{
	struct naming naming = { .text = text };

	if (text)
		bpf_loop(STEP_NAMES, try_step_name, &naming, 0);
	return (int)naming.rank;
}

static __always_inline struct workspace *workspace_get(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return bpf_task_storage_get(&workspaces, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE)
		       ?: bpf_task_storage_get(&workspaces, task, NULL,
					       BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* Reads the arguments of a runtime's function. Returns the rank of the boundary that it is. */
static __always_inline __u16 read_call(struct pt_regs *regs, struct traced_thread *thread,
				       struct fetching *fetching, struct boundary *boundary)
{
	const struct recipe *recipe = fetching->recipe;
	__u64 hash = fetch_all(regs, thread, fetching);
	__u64 *result = value_named(&fetching->space->values, recipe->result);

	if (result) {
		calls_of(thread)->saved[boundary->probe % SAVED_POINTERS].stack = fetching->stack;
		calls_of(thread)->saved[boundary->probe % SAVED_POINTERS].pointer = *result;
	}
	if (!hash || !recipe->opens_range)
		return recipe->step_rank;
	boundary->name = hash;
	return rank_of_range(&fetching->space->text);
}

static __always_inline void read_return(struct pt_regs *regs, struct traced_thread *thread,
					const struct fetching *fetching, __u16 probe)
{
	struct values *values = &fetching->space->values;
	typeof(calls_of(thread)->saved[0]) *saved =
		&calls_of(thread)->saved[probe % SAVED_POINTERS];

	values->count = 2;
	values->known = 1;
	values->words[0] = return_value(regs);
	if (fetching->recipe->result && saved->stack == fetching->stack &&
	    !bpf_probe_read_user(&values->words[1], 8, (void *)saved->pointer))
		values->known = 3;
}

static __always_inline enum unit unit_of(enum action action)
{
	return action == ACTION_CALL	? UNIT_RUNTIME_CALLS
	       : action == ACTION_ENTER ? UNIT_RANGE_CALLS
					: UNIT_TIMINGS;
}

/*
 * A boundary range that opens right inside another, as a subclass's step() does when it calls its
 * base's, is the same step. No hit lies between the two. Where ranges' ends have no probe that is
 * always so, and only a deeper stack tells.
 */
static __always_inline bool repeats_boundary(struct traced_thread *thread,
					     const struct fetching *fetching,
					     const struct boundary *boundary)
{
	struct calls_state *own = calls_of(thread);
	__u64 before = own->range_stack;
	bool opens = boundary->rank >= RANK_TRAINING && boundary->name &&
		     fetching->recipe->opens_range == OPENS_NESTED;

	own->range_stack = opens ? fetching->stack : 0;
	if (!opens && before)
		own->saw_other = true;
	return opens && before && (own->saw_other || fetching->stack < before);
}

static __always_inline void record_hit(struct pt_regs *regs, struct traced_thread *thread,
				       union cookie cookie)
{
	__u32 probe = cookie.probe;
	struct boundary boundary = { .probe = probe };
	struct journal_entry hit = { .unit = unit_of(cookie.action), .flags = cookie.action };
	struct fetching fetching = {
		.recipe = bpf_map_lookup_elem(&recipes, &probe),
		.space = workspace_get(),
		.stack = stack_pointer(regs) + 8ULL * cookie.stack_words,
	};
	__u64 return_address = instruction_pointer(regs);

	if (!fetching.recipe || !fetching.space) {
		lose(hit.unit, CAUSE_NO_MEMORY, 1);
		return;
	}

	struct workspace *space = fetching.space;
	__u8 marker = cookie.action == ACTION_CALL ? fetching.recipe->marker : 0;

	if (marker && is_superseded(thread, marker))
		return;
	if (cookie.action == ACTION_RETURN_SITE)
		fetching.stack -= 8;
	else
		bpf_probe_read_user(&return_address, sizeof(return_address),
				    (void *)fetching.stack);
	fetching.space->values.count = 0;
	if (cookie.action == ACTION_CALL)
		boundary.rank = read_call(regs, thread, &fetching, &boundary);
	else if (cookie.action <= ACTION_TIMED_STEP)
		boundary.rank = RANK_USER;
	else if (cookie.action == ACTION_LEAVE)
		report_return_site(thread, cookie.probe, return_address);
	else if (cookie.action >= ACTION_RETURN && fetching.recipe->reads_return)
		read_return(regs, thread, &fetching, cookie.probe);
	if (boundary.rank == RANK_NEVER)
		boundary.rank = RANK_NONE;

	bool follows_vendor =
		marker & MARKER_OF_LIBRARY && space->vendor.family == (marker & MARKER_FAMILY);
	bool repeats = repeats_boundary(thread, &fetching, &boundary);

	if ((follows_vendor && space->vendor.began_step) ||
	    (!repeats && boundary.rank && step_boundary(thread, &boundary)))
		hit.flags |= HIT_BEGAN_STEP;
	if (follows_vendor) {
		space->vendor.family = 0;
		if (!vendor_hit_take_back(thread, space))
			return;
	} else if (marker & MARKER_OF_VENDOR) {
		space->vendor.family = marker & MARKER_FAMILY;
		space->vendor.began_step = hit.flags & HIT_BEGAN_STEP;
		space->vendor.total = 0;
	}

	struct traced_process *process =
		cookie.action == ACTION_STEP ? NULL : process_for(thread, hit.unit, 1);

	if (!process)
		return;
	hit.epoch = process->epoch;
	hit.small = HIT_SMALL(cookie.probe, return_address);
	hit.first = fetching.stack;
	hit.second = bpf_ktime_get_ns();
	hit_record(thread, &hit, &space->values);
	if (marker & MARKER_OF_VENDOR)
		vendor_hit_recorded(thread, space);
}

static __always_inline int probe_hit(struct pt_regs *ctx)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread || !is_recording())
		return 0;

	union cookie cookie = { .word = bpf_get_attach_cookie(ctx) };

	/* A probe outlives exec for a moment, while the new image may have its own already. */
	if (cookie.key && cookie.key != thread->identity >> 32)
		return 0;
	if (cookie.action == ACTION_LAUNCH)
		count_launch(thread, cookie.probe);
	else
		record_hit(ctx, thread, cookie);
	return 0;
}

/* Sleepable, so that it can read an argument which the job has not touched yet. */
SEC("uprobe.s")
int on_probe(struct pt_regs *ctx)
{
	return probe_hit(ctx);
}

/* The loader makes this one a program for multi-uprobe links, where the kernel has them. */
SEC("uprobe.s")
int on_multi_probe(struct pt_regs *ctx)
{
	return probe_hit(ctx);
}

/* Attached only once there can be steps. The kernel's own run time is up to a tick old. */
SEC("tp_btf/sched_switch")
int BPF_PROG(later_switch, bool preempted, struct task_struct *from, struct task_struct *to)
{
	struct traced_thread *leaving = thread_of(from), *arriving = thread_of(to);

	if (leaving && calls_of(leaving)->arrived_ns)
		calls_of(leaving)->on_cpu_ns += bpf_ktime_get_ns() - calls_of(leaving)->arrived_ns;
	if (arriving && calls_of(arriving)->arrived_ns)
		calls_of(arriving)->arrived_ns = bpf_ktime_get_ns();
	return 0;
}
