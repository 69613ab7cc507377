/*
 * Decides at which faults the stack is checked, and lends that stack to the faults in between.
 *
 * A place is an instruction and a stack pointer, and if possible also the word on top of the stack,
 * which in a leaf such as memset is the return address. A thread remembers a stack for each place.
 * It checks at a new place, after every SITE_PERIOD pages there, and where a run breaks. Breaks
 * are paid from a credit that pages earn, so touching at random costs few checks too.
 */
#pragma once

#include "bpf/memory_state.bpf.h"
#include "bpf/stack.bpf.h"

#define SITE_PERIOD 64
#define TOP_PERIOD 16
#define CHECK_PRICE 32 /* in pages */
#define MAX_DEBT (64 * CHECK_PRICE)
#define TICKET_LIFE_SHIFT 10 /* in jiffies: 10 s at most, well within a ticket's minute */

static __always_inline struct place *place_way(struct memory_state *state, __u64 hash, int way)
{
	__u64 index = (hash >> (16 + 8 * way)) % PLACES;

	opaque(index);
	return &state->places[index % PLACES];
}

static __always_inline struct place *place_find(struct memory_state *state, __u64 hash)
{
	struct place *place = place_way(state, hash, 0);

	if (place->tag == hash >> 32)
		return place;
	place = place_way(state, hash, 1);
	return place->tag == hash >> 32 ? place : NULL;
}

/* A way at random, so that places which evict each other soon stop doing so. */
static __always_inline void place_store(struct memory_state *state, __u64 hash, struct place value)
{
	struct place *place =
		place_find(state, hash) ?: place_way(state, hash, bpf_get_prandom_u32() & 1);

	value.tag = hash >> 32;
	*place = value;
}

/* Six bits for each of the registers that hold a leaf's arguments or its result. */
static __always_inline __u32 hash_registers(struct pt_regs *regs)
{
	__u64 values[REGISTER_ARGUMENTS];
	__u32 hash = 0;

	copy_call_arguments(values, regs);
	values[4] = return_value(regs);
	for (int i = 0; i < 5; i++)
		hash = hash << 6 | values[i] * TEXT_HASH_SEED >> 58;
	return hash;
}

/*
 * Reading the word is the dearest part of a fault here, so one that has stopped changing is read
 * once a period. A loop keeps its bounds in registers, so a change in a calm one may be a new call.
 */
static __always_inline __u32 top_of_stack(struct memory_state *state, struct pt_regs *regs,
					  __u64 rough)
{
	__u64 index = rough >> 16, word = link_register(regs);

	if (word)
		return word;
	opaque(index);

	struct top *top = &state->tops[index % TOPS];
	__u32 registers = hash_registers(regs), changed = top->registers ^ registers;
	bool is_new = top->tag != rough >> 32 || changed & ~top->varying;

	top->varying |= changed;
	top->registers = registers;
	if (++top->faults == 2 * TOP_PERIOD)
		top->faults = TOP_PERIOD;
	if (!is_new && top->faults > TOP_PERIOD)
		return top->word;
	bpf_probe_read_user(&word, sizeof(word), (void *)stack_pointer(regs));
	if (top->word != (__u32)word)
		top->faults = top->varying = 0;
	top->tag = rough >> 32;
	return top->word = word;
}

/* The debt up to which a fault is worth a check: the likelier a new stack, the more. */
static __always_inline __u32 debt_limit(const struct place *place, __u32 page, __u16 stamp)
{
	if (!place)
		return MAX_DEBT;
	if (page && place->next != page)
		return MAX_DEBT * 3 / 4;
	return place->stamp != stamp ? MAX_DEBT / 4 : 0;
}

/* The ticket for `count` pages from page number `page`, which is 0 where it is not known yet. */
__verified_once int touch_ticket(struct traced_thread *thread, __u32 page, __u32 count, __u32 clock)
{
	if (!thread || !stacks_are_taken())
		return 0;

	struct memory_state *state = memory_of(thread);
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 now = bpf_jiffies64();
	__u64 rough = known_step(known_step(thread->identity + (now >> TICKET_LIFE_SHIFT),
					    instruction_pointer(regs)),
				 stack_pointer(regs));
	__u64 exact = known_step(rough, top_of_stack(state, regs, rough));
	struct place *place = place_find(state, exact);
	__u16 stamp = clock + now;
	__u32 limit = debt_limit(place, page, stamp);

	place = place ?: place_find(state, rough);
	state->debt -= count < state->debt ? count : state->debt;
	if (place && place->pages + count < SITE_PERIOD && state->debt >= limit) {
		place->pages += count;
		place->next = page + count;
		return place->ticket ? place->ticket | STACK_ESTIMATED : 0;
	}
	if (place && state->debt < limit)
		state->debt += CHECK_PRICE;

	struct place checked = { .next = page + count, .stamp = stamp };

	checked.ticket = stack_identify(thread, STACK_FOR_TOUCH, 0);
	place_store(state, rough, checked);
	place_store(state, exact, checked);
	return checked.ticket;
}

/* To be called after touch_begin(). */
static __always_inline void touch_add_site(struct journal_entry *touch,
					   struct traced_thread *thread, __u64 page)
{
	__u32 clock = TOUCH_CLOCK(touch->second);

	touch->second = TOUCH_DATE(clock, touch_ticket(thread, page, touch->count, clock));
}
