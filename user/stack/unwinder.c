/* Walks copies of stacks by remembered rules, and by checked guesses where there are none. */
#include "stack/unwinder.h"

#include <stdlib.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/table.h"
#include "stack/module_client.h"
#include "stack/rules.h"

#define TIME_LIMIT_NS (10 * NS_PER_S)
#define KEPT_BYTES (16 << 20)
/* A walk that is cut off confirms a guess only if so many frames with rules came after it. */
#define CONFIRMING_FRAMES 4

#if defined(__x86_64__)
#define ADDRESS_MASK UINT64_MAX
#else
#define ADDRESS_MASK ((1ULL << 48) - 1) /* pointer authentication signs the bits above */
#endif

struct known_rules {
	struct module_place place;
	struct rules rules;
	bool failed;
	UT_hash_handle hh;
};

struct unwinder {
	struct module_client *client;
	struct known_rules *known;
	size_t known_bytes;
};

struct walk {
	struct unwinder *unwinder;
	const struct module_layout *layout;
	struct stack_copy copy;
	struct native_stack *stack;
	struct registers registers; /* of the last frame */
	size_t ruled_frames;	    /* since the last guess */
};

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = alloc_zeroed(1, sizeof(*unwinder));

	unwinder->client = module_client_new("stacks end where they reach it", TIME_LIMIT_NS);
	return unwinder;
}

static void forget_rules(struct unwinder *unwinder)
{
	struct known_rules *known = unwinder->known, *next;

	HASH_CLEAR(hh, unwinder->known);
	for (; known; known = next) {
		next = known->hh.next;
		free(known->rules.steps);
		free(known);
	}
	unwinder->known_bytes = 0;
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	forget_rules(unwinder);
	module_client_free(unwinder->client);
	free(unwinder);
}

char *unwinder_take_warning(struct unwinder *unwinder)
{
	return module_client_take_warning(unwinder->client);
}

static const struct module_range *range_at(const struct module_layout *layout, uint64_t address)
{
	size_t low = 0, high = layout->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address < layout->ranges[middle].start)
			high = middle;
		else if (address >= layout->ranges[middle].end)
			low = middle + 1;
		else
			return &layout->ranges[middle];
	}
	return NULL;
}

static void read_rules(struct packet *results, void *rules)
{
	rules_get(results, rules);
}

static struct known_rules *learn_rules(struct unwinder *unwinder, const struct module *module,
				       struct module_place place)
{
	struct known_rules *known = alloc_zeroed(1, sizeof(*known));
	struct place_question question = { REQUEST_RULES, place.module, place.offset, read_rules,
					   &known->rules };
	enum place_outcome outcome = module_client_ask(unwinder->client, module, &question);

	if (outcome != PLACE_ANSWERED) {
		free(known->rules.steps);
		known->rules = (struct rules){ .kind = RULES_NONE };
		known->failed = outcome != PLACE_FOREIGN;
	}
	known->place = place;
	unwinder->known_bytes += sizeof(*known) + known->rules.count * sizeof(struct rule_step);
	HASH_ADD(hh, unwinder->known, place, sizeof(place), known);
	return known;
}

/* NULL outside the modules. */
static const struct known_rules *rules_at(struct walk *walk, uint64_t address)
{
	const struct module_range *range = range_at(walk->layout, address);
	struct known_rules *known;

	if (!range || !range->module)
		return NULL;

	struct module_place place = { range->module->number,
				      address - range->start + range->offset };

	HASH_FIND(hh, walk->unwinder->known, &place, sizeof(place), known);
	return known ? known : learn_rules(walk->unwinder, range->module, place);
}

static struct native_frame *last_frame(const struct walk *walk)
{
	return &walk->stack->frames[walk->stack->count - 1];
}

/* The registers are the new frame's already. */
static void add_frame(struct walk *walk, struct stack_value pc, bool is_return)
{
	walk->stack->frames[walk->stack->count++] = (struct native_frame){
		.pc = pc.number & ADDRESS_MASK,
		.sp = walk->registers.values[REGISTER_SP].number,
		.slot = pc.slot,
		.is_return = is_return,
	};
#if defined(__x86_64__)
	walk->registers.values[REGISTER_RETURN] = (struct stack_value){ .number = pc.number };
#endif
}

static bool end_walk(struct walk *walk, enum unwind_end end)
{
	walk->stack->end = end;
	return false;
}

static bool end_for_lack(struct walk *walk, enum value_state state)
{
	return end_walk(walk, state == VALUE_TOO_DEEP	  ? UNWIND_TOO_DEEP
			      : state == VALUE_UNREADABLE ? UNWIND_UNREADABLE
							  : UNWIND_NO_RULES);
}

/* Adds the caller of the last frame, or says why the walk ends. */
static bool step_by_rules(struct walk *walk)
{
	struct native_frame *frame = last_frame(walk);
	const struct known_rules *known = rules_at(walk, frame->pc - frame->is_return);
	struct registers caller;

	if (!known)
		return end_walk(walk, UNWIND_NO_MODULE);
	if (known->rules.kind == RULES_NONE)
		return end_walk(walk, known->failed ? UNWIND_FAILED : UNWIND_NO_RULES);
	if (known->rules.kind == RULES_OUTERMOST)
		return end_walk(walk, UNWIND_COMPLETE);

	bool is_call = known->rules.kind == RULES_CALL;
	enum value_state state = rules_apply(&known->rules, &walk->copy, &walk->registers, &caller);
	struct stack_value pc = caller.values[known->rules.return_register];
	struct stack_value sp = caller.values[REGISTER_SP];

	if (state != VALUE_KNOWN)
		return end_for_lack(walk, state);
	if (pc.state != VALUE_KNOWN || sp.state != VALUE_KNOWN)
		return end_for_lack(walk, pc.state != VALUE_KNOWN ? pc.state : sp.state);
	if (is_call && pc.number == 0)
		return end_walk(walk, UNWIND_COMPLETE);
	/* A function that has made a call has a frame. A handler may be on another stack. */
	if (is_call && sp.number < frame->sp + frame->is_return)
		return end_walk(walk, UNWIND_NO_RULES);
	if (walk->stack->count == STACK_MAX_FRAMES)
		return end_walk(walk, UNWIND_TOO_DEEP);
	/* The kernel makes a handler return to the start of the trampoline, which called nothing.
	 */
	frame->is_return &= is_call;
	walk->registers = caller;
	walk->ruled_frames++;
	add_frame(walk, pc, is_call);
	return true;
}

/* What a guess leads to must be the return from a call; in code without a file nobody can tell. */
static bool add_guess(struct walk *walk, struct stack_value pc, uint64_t sp, bool needs_module)
{
	const struct known_rules *known;

	if (pc.state != VALUE_KNOWN || pc.number == 0 || walk->stack->count == STACK_MAX_FRAMES)
		return false;
	known = rules_at(walk, (pc.number & ADDRESS_MASK) - 1);
	if (known ? !known->rules.ends_call : needs_module)
		return false;
	walk->registers.values[REGISTER_SP] = (struct stack_value){ .number = sp };
	walk->ruled_frames = 0;
	add_frame(walk, pc, true);
	return true;
}

/* For code that has pushed nothing, such as a PLT entry or the end of clone(). */
static bool step_out_of_leaf(struct walk *walk)
{
	const struct native_frame *frame = last_frame(walk);

#if defined(__x86_64__)
	return !frame->is_return && add_guess(walk, stack_copy_read(&walk->copy, frame->sp),
					      frame->sp + sizeof(uint64_t), true);
#else
	return !frame->is_return &&
	       add_guess(walk, walk->registers.values[REGISTER_RETURN], frame->sp, true);
#endif
}

static bool step_by_frame_pointer(struct walk *walk)
{
	struct stack_value fp = walk->registers.values[REGISTER_FP];

	if (fp.state != VALUE_KNOWN || fp.number % sizeof(uint64_t) ||
	    fp.number < last_frame(walk)->sp)
		return false;
	/* Where the code has saved the others is not known. */
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		walk->registers.values[i].state = VALUE_INVALID;
	walk->registers.values[REGISTER_FP] = stack_copy_read(&walk->copy, fp.number);
	return add_guess(walk, stack_copy_read(&walk->copy, fp.number + sizeof(uint64_t)),
			 fp.number + 2 * sizeof(uint64_t), false);
}

/* Returns whether the walk has stopped for lack of rules. */
static bool follow_rules(struct walk *walk)
{
	while (step_by_rules(walk))
		;
	return walk->stack->end == UNWIND_NO_MODULE || walk->stack->end == UNWIND_NO_RULES;
}

/* Keeps the frames that a guess leads to only if the rest of the stack bears it out. */
static bool try_guess(struct walk walk, bool (*first_step)(struct walk *))
{
	struct native_stack *stack = walk.stack;
	enum unwind_end end = stack->end;
	size_t count = stack->count;
	bool going = first_step(&walk);

	while (going && follow_rules(&walk))
		going = step_by_frame_pointer(&walk);
	if (going && stack->end == UNWIND_COMPLETE)
		return true;
	if (going && stack->end == UNWIND_TOO_DEEP && walk.ruled_frames >= CONFIRMING_FRAMES)
		return true;
	stack->count = count;
	stack->end = end;
	return false;
}

void unwinder_walk(struct unwinder *unwinder, const struct module_layout *layout,
		   const struct stack_record *record, const void *chunks,
		   struct native_stack *stack)
{
	struct walk walk = { unwinder, layout, { record, chunks }, .stack = stack };

	if (unwinder->known_bytes > KEPT_BYTES)
		forget_rules(unwinder);
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		walk.registers.values[i].number = record->registers[i];
	walk.registers.values[REGISTER_SP].number = record->sp;
	stack->count = 0;
	add_frame(&walk, (struct stack_value){ .number = record->pc }, false);
	if (follow_rules(&walk) && !try_guess(walk, step_out_of_leaf))
		try_guess(walk, step_by_frame_pointer);
}
