/* What the tracker shares with every source and with user space: processes, records and losses. */
#pragma once

#include <linux/types.h>

enum target_mode {
	TARGET_NONE,
	TARGET_PIDS,
	TARGET_COMMAND,
	TARGET_CGROUP,
	TARGET_ALL,
};

/* Written by user space and read on every hot path, so nothing here changes often. */
struct control {
	__u32 recording; /* every source counts from when this is set until it is cleared */
	__u32 windowed; /* only the steps from `window_first` to before `window_end` are recorded */
	__u64 wake_bytes; /* the ring's fill level that wakes its reader */
	__u64 window_first, window_end;
	__u64 row_spacing_ns; /* a second, divided by the highest rate of step rows */
	__u32 open_windows;   /* processes within theirs; those without steps are recorded meanwhile
			       */
	__u32 times_threads;  /* context switches are hooked */
	__u32 wakes_at_steps;
	__u32 reports_policies; /* the memory source does so for the numa source */
};

enum window {
	WINDOW_NO_STEPS,
	WINDOW_BEFORE,
	WINDOW_OPEN,
	WINDOW_CLOSED,
};

enum process_state {
	PROCESS_FREE,
	PROCESS_FILLING,
	PROCESS_LIVE,
	PROCESS_ENDING,
	PROCESS_ENDED, /* user space frees the slot */
};

enum process_origin {
	ORIGIN_ATTACH,
	ORIGIN_FORK,
	ORIGIN_EXEC,
	ORIGIN_MOVED,
};

/*
 * A slot of the process table: one program image of one traced process. Every event reads the first
 * cache line, so what mapping calls write is in the second.
 */
struct traced_process {
	__u32 state;
	__u32 key;
	__u32 epoch; /* the open step row, from 1; 0 before the first boundary */
	__u32 window;
	__u64 mm;
	__u32 pid, ns_pid;
	__u32 parent_key, origin;
	__u64 start_ns, end_ns;
	__u64 heap_is_thinned; /* by --max-overhead; set by user space */

	__u64 layout;	    /* ticks at each change to the address space */
	__u32 layout_stale; /* a change to the address space was lost */
	__u32 code_stale;   /* news of its code or threads was lost; a bit for each source */
	__u64 code_clock;   /* ticks each time that it maps code, while stacks are taken */
	__u64 end_faults;   /* at its end, or at the end of the trace */
	char comm[16];
	__u64 has_row;	  /* set by user space; the idle processes of a whole system have none */
	__u64 padding[1]; /* no two processes share a cache line */
};
_Static_assert(sizeof(struct traced_process) == 128, "shared with BPF");

/* What can be counted, and so lost. A journal entry's type is its unit. */
enum unit {
	UNIT_FIRST_TOUCH, /* base pages */
	UNIT_MAPPED_EXISTING,
	UNIT_MAPPINGS,
	UNIT_LAYOUT_CHANGES,
	UNIT_MIGRATED, /* base pages */
	UNIT_POLICY_CHANGES,
	UNIT_ACCESSES,
	UNIT_IOCTLS,
	UNIT_LAUNCHES,
	UNIT_RANGE_CALLS,
	UNIT_RUNTIME_CALLS,
	UNIT_TIMINGS, /* hits that only time a call which is counted otherwise */
	UNIT_STEPS,
	UNIT_CPU_SAMPLES,
	UNIT_WAITS,
	UNIT_ALLOCATIONS,
	UNIT_ALLOCATED_BYTES,
	UNIT_FREES,
	UNIT_HEAP_SAMPLES,
	UNIT_PROCESSES,
	UNIT_THREADS,
	UNIT_COUNT,
	UNIT_VALUES = UNIT_COUNT /* see struct journal_values */
};

enum cause {
	CAUSE_RING_FULL,
	CAUSE_PROCESS_TABLE_FULL,
	CAUSE_NO_MEMORY,
	CAUSE_RETURN_UNSEEN,
	CAUSE_MAPPING_CHANGED,
	CAUSE_COUNT
};

enum record_type {
	RECORD_PROCESS, /* its slot has changed */
	RECORD_JOURNAL,
	RECORD_MAPPING,
	RECORD_ALLOCATION,
	RECORD_THREAD,
	RECORD_RANGE_POLICY,
	RECORD_MIGRATION,
	RECORD_DEVICE,
	RECORD_HEAP,
	RECORD_ACCESS,
	RECORD_STEP,
	RECORD_BOUNDARY,
	RECORD_TEXT,
	RECORD_CODE,
	RECORD_RETURN_SITE,
	RECORD_CODE_FREED, /* a Python function's, which was watched */
};

/* Every record in the ring starts with this. */
struct record {
	__u32 type;
	__u32 slot, key;
	__u32 tid;
};

/* `count` events of one unit, alike but for adjacent addresses. The unit defines the rest. */
struct journal_entry {
	__u16 unit;
	__u16 flags;
	__u32 count;
	__u32 epoch;
	__u32 small;
	__u64 first, second;
};
_Static_assert(sizeof(struct journal_entry) == 32, "shared with BPF");

#define VALUES_AN_ENTRY 3

/* Follows an entry that needs more room. It counts for nothing, so it shares that entry's fate. */
struct journal_values {
	__u16 unit;
	__u16 known; /* a bit for each word */
	__u32 count;
	__u64 words[VALUES_AN_ENTRY];
};
_Static_assert(sizeof(struct journal_values) == sizeof(struct journal_entry),
	       "they share an array");

#define JOURNAL_ENTRIES 24

/*
 * A thread's latest events. Counted through its entries in order, the events from `skip` up to
 * `total` are news; an earlier sweep has reported those before.
 */
struct journal {
	struct record record;
	__u32 skip, total;
	__u32 used;
	__u32 gaps; /* flushes that were lost */
	struct journal_entry entries[JOURNAL_ENTRIES];
};

enum thread_mark {
	MARK_NONE,
	MARK_ROOT,  /* named by -p */
	MARK_ARMED, /* the command, which is traced from its exec */
};

/* A traced thread's task storage. Having one with a key is what the target filter tests. */
struct traced_thread {
	__u64 identity; /* key << 32 | slot; 0 while it is not traced */
	__u64 claim;	/* the journal's serial number << 32 | events that sweeps have taken */
	__u32 mark, unused;
	/* Each source's own state for this thread, so that one look-up serves a probe. */
	__u64 memory[210];
	__u64 access[10];
	__u64 ioctl[4];
	__u64 cpu[6];
	__u64 numa[2];
	__u64 calls[12];
	__u64 python[2];
	__u64 heap[21];
	struct journal journal;
};

#define NO_SLOT 0xffffffffU
