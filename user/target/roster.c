/* The processes that user space knows, kept in step with the slots of the kernel's table. */
#include "target/roster.h"

#include <string.h>

#define TICKS_TO_FORGET 2

struct process *roster_find(const struct roster *roster, uint32_t key)
{
	struct process *process;

	HASH_FIND(hh, roster->processes, &key, sizeof(key), process);
	return process;
}

static void end_process(struct roster *roster, struct process *process, int64_t end_ns)
{
	process->ended = true;
	process->end_ns =
		roster->stopped_ns && roster->stopped_ns < end_ns ? roster->stopped_ns : end_ns;
	process->end_faults = process->shared->end_faults;
	process->window = process->shared->window;
	process->end_epoch = process->shared->epoch;
	process->shared = NULL;
	roster->live--;
	roster->ended_without_slot++;
	roster->listener.ended(roster->listener.context, process);
}

static void free_slot(volatile struct traced_process *slot)
{
	memset((char *)slot + sizeof(slot->state), 0, sizeof(*slot) - sizeof(slot->state));
	__atomic_store_n(&slot->state, PROCESS_FREE, __ATOMIC_RELEASE);
}

struct process *roster_visit(struct roster *roster, volatile struct traced_process *slot,
			     bool in_order)
{
	uint32_t state = __atomic_load_n(&slot->state, __ATOMIC_ACQUIRE);

	if (state < PROCESS_LIVE)
		return NULL;

	struct process *process = roster_find(roster, slot->key);

	if (!process) {
		process = process_new(slot, roster_find(roster, slot->parent_key),
				      roster->identifier);
		process->found_late = !in_order;
		HASH_ADD(hh, roster->processes, key, sizeof(process->key), process);
		roster->live++;
		roster->has_newly_moved |= process->origin == ORIGIN_MOVED;
		roster->listener.began(roster->listener.context, process);
	}
	if (state != PROCESS_ENDED || process->ended)
		return process;
	end_process(roster, process, (int64_t)slot->end_ns);
	if (roster->ended_without_slot > MAX_ENDED_WITHOUT_SLOT) {
		roster->ended_without_slot--;
		process->kept_slot = slot;
	} else {
		free_slot(slot);
	}
	return process;
}

static void forget(struct roster *roster, struct process *process)
{
	HASH_REMOVE(roster->processes, process);
	roster->listener.forgotten(roster->listener.context, process);
	if (process->kept_slot)
		free_slot(process->kept_slot);
	else if (process->ended)
		roster->ended_without_slot--;
	process_free(process);
}

void roster_tick(struct roster *roster)
{
	struct process *process, *next;

	HASH_ITER(hh, roster->processes, process, next)
		if (process->ended && ++process->ticks_since_end > TICKS_TO_FORGET)
			forget(roster, process);
}

void roster_end_all(struct roster *roster)
{
	for (struct process *process = roster->processes; process; process = process->hh.next)
		if (!process->ended)
			end_process(roster, process, roster->stopped_ns);
}

void roster_forget_all(struct roster *roster)
{
	while (roster->processes)
		forget(roster, roster->processes);
}
