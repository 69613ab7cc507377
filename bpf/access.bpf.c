/* The access source: which node's thread uses which node's page, by hinting faults or by a PMU. */
#include "bpf/access.h"
#include "bpf/journal.bpf.h"
#include "bpf/page_table.bpf.h"
#include "bpf/stack.bpf.h"

#include <bpf/bpf_tracing.h>

#define REMEMBERED_PLACES 8
#define REMEMBERED_NS 1000000
#define FAULT_ON_PRESENT 0x1 /* X86_PF_PROT */
#define VM_ACCESSIBLE 0x7
#define SAMPLE_HAS_ADDRESS 0x8	 /* PERF_SAMPLE_ADDR */
#define FLAGS_EXACT 0x8		 /* PERF_EFLAGS_EXACT */
#define INSTRUCTION_AGE_SHIFT 34 /* 17 s, well within the life of a ticket */

const volatile __u32 page_shift;
const volatile __u32 node_shift;
const volatile bool takes_fault;  /* mpol_misplaced() gets the fault rather than its mapping */
const volatile bool samples_skid; /* the event is the hardware's */

__u64 proof_address, proof;

/* The stacks that the thread has had lately, by instruction and stack pointer. */
struct access_state {
	__u64 since_ns, used;
	struct {
		__u32 place, ticket;
	} recent[REMEMBERED_PLACES];
};
_Static_assert(sizeof(struct access_state) <= sizeof(((struct traced_thread *)0)->access), "fits");

/* A loop takes a fault on each page. Its stack is checked once a millisecond, and else assumed. */
__verified_once int ticket_of_fault(struct traced_thread *thread)
{
	if (!thread || !stacks_are_taken())
		return 0;

	struct access_state *state = (struct access_state *)thread->access;
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u32 place = known_step(known_step(0, instruction_pointer(regs)), stack_pointer(regs));
	__u64 now = bpf_ktime_get_ns();

	if (now - state->since_ns > REMEMBERED_NS) {
		state->since_ns = now;
		state->used = 0;
	}
	for (__u32 i = 0; i < REMEMBERED_PLACES && i < state->used; i++)
		if (state->recent[i].place == place)
			return state->recent[i].ticket ? state->recent[i].ticket | STACK_ESTIMATED
						       : 0;

	__u32 ticket = stack_identify(thread, STACK_FOR_ACCESS, 0);
	__u64 way = state->used++ % REMEMBERED_PLACES;

	state->recent[way].place = place;
	state->recent[way].ticket = ticket;
	return ticket;
}

static __always_inline struct journal_entry sample_of(const struct traced_process *process,
						      __u64 address, unsigned long page_flags)
{
	return (struct journal_entry){
		.unit = UNIT_ACCESSES,
		.count = 1,
		.small = TOUCH_NODES(bpf_get_numa_node_id(),
				     node_shift ? page_flags >> node_shift : 0),
		.first = address >> page_shift << page_shift,
		.second = process->layout,
	};
}

static __always_inline void fault_record(struct traced_thread *thread, __u64 address,
					 unsigned long page_flags)
{
	struct traced_process *process = process_for(thread, UNIT_ACCESSES, 1);

	if (!process || process->mm != (__u64)bpf_get_current_task_btf()->mm)
		return;

	struct journal_entry fault = sample_of(process, address, page_flags);

	fault.epoch = ticket_of_fault(thread);

	struct journal_entry *last = journal_last(thread);

	if (last && last->unit == UNIT_ACCESSES && last->small == fault.small &&
	    last->epoch == fault.epoch && last->second == fault.second &&
	    fault.first == last->first + ((__u64)last->count << page_shift))
		journal_extend(thread, last, 1);
	else
		journal_append(thread, &fault);
}

/* The kernel asks this once for each hinting fault, of any page size, before it moves the page. */
SEC("fentry/mpol_misplaced")
int BPF_PROG(fentry_hinting_fault, void *page, void *vma_or_fault, unsigned long address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	/* A process that reads another's memory may fault there. */
	struct vm_area_struct *vma =
		takes_fault ? BPF_CORE_READ((struct vm_fault *)vma_or_fault, vma) : vma_or_fault;

	if (BPF_CORE_READ(vma, vm_mm) == task->mm)
		fault_record(thread, address, page_flags(page));
	return 0;
}

static long note_flags(struct task_struct *task, struct vm_area_struct *vma, __u64 *flags)
{
	*flags = vma->vm_flags;
	return 0;
}

/* No tracepoint has the page, but the entry that balancing has hidden still leads to it. */
SEC("tp_btf/page_fault_user")
int BPF_PROG(tp_hinting_fault, unsigned long address, struct pt_regs *regs, unsigned long error)
{
	if (error & FAULT_ON_PRESENT || (long)address < 0)
		return 0;

	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);
	struct leaf leaf = { 0 };
	__u64 vma_flags = 0;

	if (!thread)
		return 0;
	page_table_walk(address, &leaf);
	if ((leaf.entry & (ENTRY_PRESENT | ENTRY_HIDDEN | ENTRY_SPECIAL)) != ENTRY_HIDDEN)
		return 0;

	/* mprotect(PROT_NONE) makes the same entry. The look-up never waits for the lock. */
	if (bpf_find_vma(task, address, note_flags, &vma_flags, 0) == -EBUSY) {
		if (process_for(thread, UNIT_ACCESSES, 1))
			lose(UNIT_ACCESSES, CAUSE_MAPPING_CHANGED, 1);
	} else if (vma_flags & VM_ACCESSIBLE) {
		fault_record(thread, address, leaf_page_flags(&leaf));
	}
	return 0;
}

/*
 * A precise sample names an instruction that ran some time before the interrupt, perhaps in a
 * function that has returned since. The thread's stack is not that instruction's, so none is taken.
 */
static __always_inline __u32 ticket_of_instruction(struct traced_thread *thread,
						   const struct traced_process *process, __u64 pc)
{
	struct stack_control *control = stack_control_get();
	__u64 hash = known_step(known_step(known_step(thread->identity, process->code_clock), pc),
				bpf_ktime_get_ns() >> INSTRUCTION_AGE_SHIFT);
	__u32 ticket = recent_get(hash);

	if (ticket || !control || !stack_is_allowed(control, STACK_FOR_ACCESS, false))
		return ticket;

	struct stack_record *head = bpf_ringbuf_reserve(&ss_stack_ring, sizeof(*head), 0);

	if (!head)
		return 0;
	__builtin_memset(head, 0, sizeof(*head));
	ticket = stack_record_begin(head, control, thread, process);
	head->pc = pc;
	bpf_ringbuf_submit(head, 0);
	recent_set(hash, ticket);
	return ticket;
}

/* Returns 0, so that perf itself stores nothing. */
SEC("perf_event")
int on_sample(struct bpf_perf_event_data_kern *ctx)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct traced_thread *thread = thread_of(task);

	if (!thread)
		return 0;

	/* The context as programs see it lacks the flags, without which the address may be stale.
	 */
	struct perf_sample_data *data = BPF_CORE_READ(ctx, data);
	struct pt_regs *regs = BPF_CORE_READ(ctx, regs);
	__u64 address = BPF_CORE_READ(data, addr), pc = read_word(&instruction_pointer(regs));

	/* IBS samples the kernel too, and operations that use no memory. */
	if (!(BPF_CORE_READ(data, sample_flags) & SAMPLE_HAS_ADDRESS) || (long)address <= 0 ||
	    (long)pc < 0)
		return 0;

	struct traced_process *process = process_for(thread, UNIT_ACCESSES, 1);
	struct access_record record;
	struct leaf leaf = { 0 };

	if (!process || process->mm != (__u64)task->mm)
		return 0;
	page_table_walk(address, &leaf);
	if (!(leaf.entry & (ENTRY_PRESENT | ENTRY_HIDDEN))) {
		lose(UNIT_ACCESSES, CAUSE_MAPPING_CHANGED, 1);
		return 0;
	}
	if (leaf.entry & ENTRY_SPECIAL)
		return 0;
	record_fill(&record.record, RECORD_ACCESS, thread);
	record.sample = sample_of(process, address, leaf_page_flags(&leaf));
	if (!samples_skid || read_word(&status_flags(regs)) & FLAGS_EXACT)
		record.sample.epoch = ticket_of_instruction(thread, process, pc);
	if (bpf_ringbuf_output(&ss_ring, &record, sizeof(record), ring_wakeup()))
		lose(UNIT_ACCESSES, CAUSE_RING_FULL, 1);
	return 0;
}

SEC("syscall")
int calibrate(void *ctx)
{
	proof = page_table_calibrate(proof_address);
	return 0;
}
