/* Applies rules to a copy of a stack, trusting neither. */
#include "stack/rules.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define DEPTH 16
#define STEP_BUDGET (2 * RULES_MAX_STEPS)

struct machine {
	const struct stack_copy *copy;
	const struct registers *callee;
	uint64_t cfa;
	uint64_t stack[DEPTH];
	size_t depth, next;
	enum value_state state; /* of the expression so far */
};

void rules_get(struct packet *packet, struct rules *rules)
{
	rules->kind = packet_get_below(packet, RULES_KINDS);
	rules->ends_call = packet_get(packet);
	rules->return_register = packet_get_below(packet, REGISTER_COUNT);
	rules->count = packet_get_below(packet, RULES_MAX_STEPS + 1);
	free(rules->steps);
	rules->steps = rules->count ? alloc_zeroed(rules->count, sizeof(*rules->steps)) : NULL;
	for (size_t i = 0; i < rules->count; i++) {
		rules->steps[i].operation = packet_get_below(packet, STEP_LIMIT);
		rules->steps[i].reg = packet_get_below(packet, REGISTER_COUNT);
		rules->steps[i].number = packet_get(packet);
	}
}

static uint64_t copy_start(const struct stack_copy *copy)
{
	return copy->record->sp & ~(STACK_CHUNK_BYTES - 1ULL);
}

struct stack_value stack_copy_read(const struct stack_copy *copy, uint64_t address)
{
	const struct stack_record *record = copy->record;
	struct stack_value value = { .slot = address, .state = VALUE_UNREADABLE };
	uint64_t first = address - copy_start(copy), last = first + sizeof(value.number) - 1;

	if (address < copy_start(copy) || last < first || record->chunks > STACK_MAX_CHUNKS)
		return value;
	if (last / STACK_CHUNK_BYTES >= record->chunks) {
		if (record->chunks == STACK_MAX_CHUNKS)
			value.state = VALUE_TOO_DEEP;
	} else if (!(record->unreadable &
		     (1U << first / STACK_CHUNK_BYTES | 1U << last / STACK_CHUNK_BYTES))) {
		memcpy(&value.number, copy->chunks + first, sizeof(value.number));
		value.state = VALUE_KNOWN;
	}
	return value;
}

/* The first fault is the cause of any later one. */
static void taint(struct machine *machine, enum value_state state)
{
	if (machine->state == VALUE_KNOWN)
		machine->state = state;
}

static void push(struct machine *machine, uint64_t number)
{
	if (machine->depth < DEPTH)
		machine->stack[machine->depth++] = number;
	else
		taint(machine, VALUE_INVALID);
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
	if (below < machine->depth)
		return machine->stack[machine->depth - 1 - below];
	taint(machine, VALUE_INVALID);
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t top = peek(machine, 0);

	machine->depth -= machine->depth > 0;
	return top;
}

static uint64_t use(struct machine *machine, struct stack_value value)
{
	taint(machine, value.state);
	return value.number;
}

static uint64_t combine(struct machine *machine, unsigned int operation)
{
	uint64_t b = pop(machine), a = pop(machine);

	switch (operation) {
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return (int64_t)a >> (b < 64 ? b : 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return (int64_t)a >= (int64_t)b;
	case DW_OP_gt:
		return (int64_t)a > (int64_t)b;
	case DW_OP_le:
		return (int64_t)a <= (int64_t)b;
	case DW_OP_lt:
		return (int64_t)a < (int64_t)b;
	default:
		taint(machine, VALUE_INVALID);
		return 0;
	}
}

/* Moves the top of the stack below the next `count` - 1 entries. */
static void rotate(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0), *first;

	peek(machine, count - 1);
	if (machine->depth < count)
		return;
	first = &machine->stack[machine->depth - count];
	memmove(first + 1, first, (count - 1) * sizeof(*first));
	*first = top;
}

static void operate(struct machine *machine, const struct rule_step *step)
{
	switch (step->operation) {
	case DW_OP_nop:
		break;
	case DW_OP_call_frame_cfa:
		push(machine, machine->cfa);
		break;
	case DW_OP_constu:
		push(machine, step->number);
		break;
	case DW_OP_bregx:
		push(machine, use(machine, machine->callee->values[step->reg]) + step->number);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + step->number);
		break;
	case DW_OP_deref: /* `number` is a mask, for DW_OP_deref_size */
		push(machine,
		     use(machine, stack_copy_read(machine->copy, pop(machine))) & step->number);
		break;
	case DW_OP_neg:
		push(machine, -pop(machine));
		break;
	case DW_OP_not:
		push(machine, ~pop(machine));
		break;
	case DW_OP_pick:
		push(machine, peek(machine, step->number));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(machine, step->operation == DW_OP_swap ? 2 : 3);
		break;
	case DW_OP_bra:
	case DW_OP_skip:
		if (step->operation == DW_OP_skip || pop(machine))
			machine->next = step->number;
		break;
	default:
		push(machine, combine(machine, step->operation));
	}
}

static struct stack_value take_result(struct machine *machine, const struct rule_step *step)
{
	struct stack_value result = { .number = pop(machine) };

	result.state = machine->state;
	machine->state = VALUE_KNOWN;
	machine->depth = 0;
	if (step->operation != STEP_LOAD_REGISTER || result.state != VALUE_KNOWN)
		return result;
	/* An epilogue's rules still name the slots that it has popped, which may not be copied. */
	if (result.number < copy_start(machine->copy) && step->reg != REGISTER_RETURN &&
	    step->reg != REGISTER_SP && machine->cfa >= machine->copy->record->sp)
		return machine->callee->values[step->reg];
	return stack_copy_read(machine->copy, result.number);
}

enum value_state rules_apply(const struct rules *rules, const struct stack_copy *copy,
			     const struct registers *callee, struct registers *caller)
{
	struct machine machine = { .copy = copy, .callee = callee };
	enum value_state cfa_state = VALUE_INVALID;

	*caller = *callee;
	for (int budget = STEP_BUDGET; machine.next < rules->count; budget--) {
		const struct rule_step *step = &rules->steps[machine.next++];

		if (budget == 0)
			return VALUE_INVALID;
		if (step->operation < STEP_SET_CFA) {
			operate(&machine, step);
		} else if (step->operation == STEP_SET_CFA) {
			caller->values[REGISTER_SP] = take_result(&machine, step);
			machine.cfa = caller->values[REGISTER_SP].number;
			cfa_state = caller->values[REGISTER_SP].state;
		} else {
			caller->values[step->reg] = take_result(&machine, step);
		}
	}
	return cfa_state;
}
