/* The access source's records. */
#pragma once

#include "bpf/memory.h"

/*
 * A journal entry of UNIT_ACCESSES is `count` hinting faults on adjacent base pages: `first` is the
 * address, `second` the process's layout clock, `small` is TOUCH_NODES(), and `epoch` holds the
 * stack's ticket.
 *
 * A PMU's interrupt may come while its thread is writing the journal, so its sample is a record.
 */
struct access_record {
	struct record record;
	struct journal_entry sample;
};
_Static_assert(sizeof(struct access_record) == 48, "shared with BPF");

#define PAGE_TABLE_PROOF 0x5374657053636f70ULL
