/*
 * Where the in-process library is the tool of NVTX or mstx, a marker may pass two probes: one on
 * the vendor's function and one in the library, which knows the names. Only the latter counts.
 *
 * That a process is served shows at its first hit in the library. The vendor's hit just before
 * that one is taken back.
 */
#pragma once

#include "bpf/calls_fetch.bpf.h"

struct service {
	__u32 key, family;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 16384);
	__type(key, struct service);
	__type(value, bool);
} served SEC(".maps");

/* Notes a hit in the library. Returns whether this is a vendor's, for which one will follow. */
static __always_inline bool is_superseded(struct traced_thread *thread, __u8 marker)
{
	struct service service = { thread->identity >> 32, marker & MARKER_FAMILY };
	bool yes = true;

	if (bpf_map_lookup_elem(&served, &service))
		return marker & MARKER_OF_VENDOR;
	if (!(marker & MARKER_OF_VENDOR))
		bpf_map_update_elem(&served, &service, &yes, BPF_ANY);
	return false;
}

/* Just after the hit has entered the journal. */
static __always_inline void vendor_hit_recorded(struct traced_thread *thread,
						struct workspace *space)
{
	space->vendor.serial = thread->claim >> 32;
	space->vendor.total = thread->journal.total;
	space->vendor.entry = thread->journal.used - 1 -
			      (space->values.count + VALUES_AN_ENTRY - 1) / VALUES_AN_ENTRY;
}

/* Makes it an exit without an entry, which is ignored. False if user space has it already. */
__verified_once int vendor_hit_take_back(struct traced_thread *thread, struct workspace *space)
{
	if (!thread || !space || !space->vendor.total)
		return true;

	__u64 claim = READ_ONCE(thread->claim), index = space->vendor.entry;

	opaque(index);
	if (claim >> 32 != space->vendor.serial || (__u32)claim >= space->vendor.total ||
	    index >= JOURNAL_ENTRIES)
		return false;

	struct journal_entry *entry = &thread->journal.entries[index];

	entry->flags = HIT_FLAGS(ACTION_RETURN, HIT_GAPS(entry->flags));
	return true;
}
