/* Samples the target's threads while they run, and times their sleeps. */
#include "bpf/cpu_state.bpf.h"
#include "bpf/stack.bpf.h"

#include <bpf/bpf_tracing.h>

#define THINNING_FROM_NS (SECOND_NS / 4)
#define HOLD_NS (30 * SECOND_NS) /* a ticket is good for a minute */
#define SLEEPS_FOR_A_JOURNAL 64

__u64 swept_until_ns; /* set by the loader */
__u32 swept_left;     /* threads for which the ring had no room */
__u32 swept_stackless;
__u64 missed_wakeups;

/* A second journal, for a thread that sleeps often. Only its journal and its claim are used. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct traced_thread);
} sleep_journals SEC(".maps");

/*
 * At the cap, first come first served would favour the CPUs whose timers fire first. So the chance
 * of a copy falls as the allowance runs out, and settles where it is the same for all samples.
 */
static __always_inline bool wins_a_copy(__u64 now)
{
	struct stack_control *control = stack_control_get();
	__u64 lot = THINNING_FROM_NS + bpf_get_prandom_u32() % (SECOND_NS - THINNING_FROM_NS);

	return control && control->allowances[STACK_FOR_CPU].spent_until_ns < now + lot;
}

/* A copy also stands for the thread's samples up to the next one, which is its weight. */
static __always_inline __u32 sample_stack(struct traced_thread *thread, struct held_stack *held,
					  __u64 now)
{
	__u32 ticket = wins_a_copy(now) ? stack_take(thread, STACK_FOR_CPU) : 0;
	__u32 key = thread->journal.record.key;

	if (ticket) {
		*held = (struct held_stack){ ticket, key, now };
		return ticket;
	}
	if (held->key != key || now - held->taken_ns > HOLD_NS || !stack_owner(thread))
		return 0;
	return held->ticket | STACK_ESTIMATED;
}

/* The context begins with the registers that the timer interrupted. */
SEC("perf_event")
int on_timer(struct pt_regs *interrupted)
{
	struct traced_thread *thread = thread_of(bpf_get_current_task_btf());

	if (!thread || !process_for(thread, UNIT_CPU_SAMPLES, 1))
		return 0;

	bool in_kernel = (__s64)instruction_pointer(interrupted) < 0;
	struct held_stack *held = in_kernel ? &cpu_of(thread)->held[1] : &cpu_of(thread)->held[0];
	struct journal_entry entry = {
		.unit = UNIT_CPU_SAMPLES,
		.flags = in_kernel ? SAMPLE_IN_KERNEL : 0,
		.count = 1,
		.first = bpf_ktime_get_ns(),
	};

	entry.small = sample_stack(thread, held, entry.first);
	lone_send(thread, &entry);
	return 0;
}

static __always_inline struct journal_entry sleep_entry(__u64 since, __u64 sleep, __u64 until)
{
	return (struct journal_entry){
		.unit = UNIT_WAITS,
		.flags = (sleep & SLEEP_IS_DEEP ? SLEEP_UNINTERRUPTIBLE : 0) |
			 (since & WAS_CUT ? SLEEP_BEGAN_EARLIER : 0),
		.count = 1,
		.small = sleep,
		.first = since,
		.second = until,
	};
}

/*
 * User space trims a sleep to the trace and to the window of steps, since one that ends outside
 * them may have begun within. The run queue's lock keeps the writers of a journal apart.
 */
static __always_inline void sleep_end(struct task_struct *task)
{
	struct traced_thread *thread = thread_of(task);

	if (!thread || READ_ONCE(cpu_of(thread)->since) == AWAKE)
		return;

	__u64 since = __sync_lock_test_and_set(&cpu_of(thread)->since, AWAKE);
	struct traced_process *process = process_at(thread->identity);

	if (!is_asleep(since))
		return;
	if (!process)
		process_for(thread, UNIT_WAITS, 1);
	if (!process || process->window == WINDOW_BEFORE)
		return;

	struct journal_entry entry = sleep_entry(since, cpu_of(thread)->sleep, bpf_ktime_get_ns());
	struct traced_thread *own = bpf_task_storage_get(&sleep_journals, task, NULL, 0);

	if (!own) {
		lone_send(thread, &entry);
		return;
	}
	if (own->journal.record.key != thread->journal.record.key) {
		journal_flush(own);
		own->journal.record = thread->journal.record;
	}
	journal_append(own, &entry);
}

static __always_inline void sleep_begin(struct traced_thread *thread, __u32 state)
{
	struct cpu_state *own = cpu_of(thread);
	__u64 now = bpf_ktime_get_ns(), count = (own->sleep >> SLEEP_COUNT_SHIFT) + 1;
	__u32 ticket = stack_identify(thread, STACK_FOR_BLOCKED, 0);

	if (is_asleep(__sync_lock_test_and_set(&own->since, AWAKE)))
		__sync_fetch_and_add(&missed_wakeups, 1);
	WRITE_ONCE(own->sleep, count << SLEEP_COUNT_SHIFT | sleep_depth(state) | ticket);
	order_memory(&thread->unused);
	WRITE_ONCE(own->since, now & ~WAS_CUT);
}

/* From here on the thread waits for a CPU, which the kernel counts as its run delay. */
SEC("tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	sleep_end(task);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *from, struct task_struct *to,
	     unsigned int state)
{
	/* A pending signal or an early wake-up has made it runnable again, whatever `state` says.
	 */
	bool sleeps = !preempted && state && from->__state && !(from->flags & PF_EXITING);
	struct traced_thread *leaving = sleeps ? thread_of(from) : NULL;

	if (leaving)
		sleep_begin(leaving, state);
	/* In case the wake-up was not seen. */
	sleep_end(to);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	journal_flush(bpf_task_storage_get(&sleep_journals, task, NULL, 0));
	return 0;
}

/* Reports the sleep so far. Returns false where it has to be tried again. */
static __always_inline bool sleep_cut(struct traced_thread *thread)
{
	struct cpu_state *own = cpu_of(thread);
	__u64 since = READ_ONCE(own->since), until = swept_until_ns | WAS_CUT;

	if (!is_asleep(since) || since >= until)
		return true;
	order_memory(&thread->unused);

	struct journal_entry entry = sleep_entry(since, READ_ONCE(own->sleep), until);

	entry.flags |= SLEEP_GOES_ON;

	struct lone_entry *lone = lone_reserve(thread, &entry);

	if (!lone)
		return false;
	/* A failure means that it has woken meanwhile, and so all of the sleep is reported. */
	if (__sync_val_compare_and_swap(&own->since, since, until) == since)
		bpf_ringbuf_submit(lone, BPF_RB_NO_WAKEUP);
	else
		bpf_ringbuf_discard(lone, BPF_RB_NO_WAKEUP);
	return true;
}

/* Collects the sleeps that have ended and those that go on, and finds those that no hook saw. */
SEC("iter/task")
int sweep(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task)
		return 0;

	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	struct cpu_state *own = cpu_of(thread);
	struct traced_thread *journal = bpf_task_storage_get(&sleep_journals, task, NULL, 0);
	__u32 state = task->__state;

	/* Here, because a hook under the run queue's lock must not allocate. */
	if (!journal && own->sleep >> SLEEP_COUNT_SHIFT >= SLEEPS_FOR_A_JOURNAL)
		bpf_task_storage_get(&sleep_journals, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (journal && !journal_sweep(journal))
		swept_left++;
	if (!state || task->flags & PF_EXITING || !process_at(thread->identity))
		return 0;
	if (own->since == NEVER_SEEN && !task->on_cpu) {
		__sync_val_compare_and_swap(&own->sleep, 0, sleep_depth(state));
		__sync_val_compare_and_swap(&own->since, NEVER_SEEN, swept_until_ns | WAS_CUT);
	}
	if (!sleep_cut(thread))
		swept_left++;
	if (lacks_a_stack(own))
		swept_stackless++;
	return 0;
}
