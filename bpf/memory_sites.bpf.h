/*
 * Decides at which faults the stack is checked, and lends that stack to the faults in between.
 *
 * A place is an instruction and a stack pointer, and if possible also the word on top of the stack,
 * which in a leaf such as memset is the return address. A thread remembers a stack for each place.
 * It checks at a new place, after every SITE_PERIOD pages there, and where a run breaks. Breaks
 * are paid from a credit that pages earn, so touching at random costs few checks too.
 *
 * Most faults repeat the one before. A streak gives those the same answer without the look-ups.
 */
#pragma once

#include "bpf/memory_state.bpf.h"
#include "bpf/stack.bpf.h"

#define SITE_PERIOD 64
#define TOP_PERIOD 16
#define CHECK_PRICE 32 /* in pages */
#define MAX_DEBT (64 * CHECK_PRICE)
#define BREAK_DEBT (MAX_DEBT * 3 / 4)
#define REGISTER_HASH_BITS 6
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

/* The registers that hold a leaf's arguments or its result. */
static __always_inline void read_registers(__u64 values[REGISTER_ARGUMENTS], struct pt_regs *regs)
{
	copy_call_arguments(values, regs);
	values[TOP_REGISTERS - 1] = return_value(regs);
}

/* Leaves their values in the streak, which has ended. */
static __always_inline __u32 hash_registers(struct streak *streak, struct pt_regs *regs)
{
	__u64 values[REGISTER_ARGUMENTS];
	__u32 hash = 0;

	read_registers(values, regs);
	for (int i = 0; i < TOP_REGISTERS; i++) {
		streak->registers[i] = values[i];
		hash |= values[i] * TEXT_HASH_SEED >> (64 - REGISTER_HASH_BITS)
							      << i * REGISTER_HASH_BITS;
	}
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
	__u32 registers = hash_registers(&state->streak, regs);
	__u32 changed = top->registers ^ registers;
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
		return BREAK_DEBT;
	return place->stamp != stamp ? MAX_DEBT / 4 : 0;
}

static __always_inline __u64 code_of(struct pt_regs *regs)
{
	return instruction_pointer(regs) ^ (__u64)link_register(regs) << 16;
}

/* It lasts until the top of the stack is due to be read, or the stack to be checked. */
static __always_inline void streak_begin(struct memory_state *state, struct pt_regs *regs,
					 __u64 rough, const struct place *place)
{
	struct streak *streak = &state->streak;
	__u64 index = rough >> 16;
	__u32 left = SITE_PERIOD - 1 - place->pages, calm = 0;

	opaque(index);
	if (!link_register(regs)) {
		const struct top *top = &state->tops[index % TOPS];
		const __u32 all = (1 << REGISTER_HASH_BITS) - 1;

		if (top->faults < TOP_PERIOD)
			return;
		if (left > 2 * TOP_PERIOD - 1 - top->faults)
			left = 2 * TOP_PERIOD - 1 - top->faults;
		/* By a carry: branches multiply the verifier's work. */
		for (int i = 0; i < TOP_REGISTERS; i++) {
			__u32 steady_bits = (~top->varying >> i * REGISTER_HASH_BITS & all) + all;

			opaque(steady_bits);
			calm |= steady_bits >> REGISTER_HASH_BITS << i;
		}
	}
	streak->regs = (__u64)regs;
	streak->code = code_of(regs);
	streak->stack = stack_pointer(regs);
	streak->next = place->next;
	streak->calm = calm;
	streak->granted = streak->left = left;
	streak->top = index % TOPS;
	streak->place = (__u64)((const char *)place - (const char *)state->places) / sizeof(*place);
}

static __always_inline void streak_end(struct memory_state *state)
{
	struct streak *streak = &state->streak;
	__u32 faults = streak->granted - streak->left;

	streak->granted = streak->left = 0;
	if (!faults)
		return;

	struct place *place = &state->places[streak->place % PLACES];

	state->tops[streak->top % TOPS].faults += faults;
	place->pages += faults;
	place->next = streak->next;
}

static __always_inline bool registers_are_calm(const struct streak *streak, struct pt_regs *regs)
{
	__u64 values[REGISTER_ARGUMENTS];

	if (link_register(regs))
		return true;
	read_registers(values, regs);
	for (int i = 0; i < TOP_REGISTERS; i++)
		if (values[i] != streak->registers[i] && READ_ONCE(streak->calm) & 1 << i)
			return false;
	return true;
}

/* Whether one more page has the streak's ticket. */
static __always_inline bool streak_continue(struct task_struct *task, struct memory_state *state,
					    __u32 page, __u32 clock)
{
	struct streak *streak = &state->streak;

	if (!with_stacks || !streak->left || streak->clock != clock ||
	    streak->jiffies != bpf_jiffies64())
		return false;

	struct pt_regs *regs = can_load_words()
				       ? bpf_rdonly_cast((void *)streak->regs,
							 bpf_core_type_id_kernel(struct pt_regs))
				       : (void *)bpf_task_pt_regs(task);

	if (streak->code != code_of(regs) || streak->stack != stack_pointer(regs) ||
	    !registers_are_calm(streak, regs))
		return false;

	__u32 debt = state->debt ? state->debt - 1 : 0;

	if (debt < (page != streak->next && page ? BREAK_DEBT : streak->limit))
		return false;
	state->debt = debt;
	streak->next = page + 1;
	streak->left--;
	return true;
}

/* The ticket for `count` pages from page number `page`, which is 0 where it is not known yet. */
__verified_once int touch_ticket(struct traced_thread *thread, __u32 page, __u32 count, __u32 clock)
{
	if (!thread || !stacks_are_taken())
		return 0;

	struct memory_state *state = memory_of(thread);
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct streak *streak = &state->streak;
	__u64 now = bpf_jiffies64();

	streak_end(state);

	__u64 rough = known_step(known_step(thread->identity + (now >> TICKET_LIFE_SHIFT),
					    instruction_pointer(regs)),
				 stack_pointer(regs));
	__u64 exact = known_step(rough, top_of_stack(state, regs, rough));
	struct place *place = place_find(state, exact);
	__u16 stamp = clock + now;
	__u32 limit = debt_limit(place, page, stamp);

	streak->jiffies = now;
	streak->clock = clock;
	streak->limit = debt_limit(place, 0, stamp);
	place = place ?: place_find(state, rough);
	state->debt -= count < state->debt ? count : state->debt;
	if (place && place->pages + count < SITE_PERIOD && state->debt >= limit) {
		place->pages += count;
		place->next = page + count;
		streak->ticket = place->ticket ? place->ticket | STACK_ESTIMATED : 0;
		if (limit != MAX_DEBT)
			streak_begin(state, regs, rough, place);
		return streak->ticket;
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
static __always_inline void touch_add_site(struct journal_entry *touch, struct task_struct *task,
					   struct traced_thread *thread, __u64 page)
{
	struct memory_state *state = memory_of(thread);
	__u32 clock = TOUCH_CLOCK(touch->second);
	__u32 ticket = touch->count == 1 && streak_continue(task, state, page, clock)
			       ? state->streak.ticket
			       : touch_ticket(thread, page, touch->count, clock);

	touch->second = TOUCH_DATE(clock, ticket);
}
