/* How to get from the registers at one instruction to those of its caller. */
#pragma once

#include "bpf/stack.h"
#include "probe/packet.h"

/* By DWARF number. */
#if defined(__x86_64__)
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16 /* rip */
#define REGISTER_COUNT 17
#else
#define REGISTER_FP 29
#define REGISTER_RETURN 30
#define REGISTER_SP 31
#define REGISTER_COUNT 32
#endif

#define RULES_MAX_STEPS 256

enum rules_kind {
	RULES_NONE,
	RULES_OUTERMOST,
	RULES_CALL,
	RULES_SIGNAL, /* the "caller" was interrupted */
	RULES_KINDS
};

/* Steps beyond DWARF's operations. Each ends an expression, and uses its result. */
enum {
	STEP_SET_CFA = 0x100,
	STEP_SET_REGISTER,
	STEP_LOAD_REGISTER, /* the result is the address at which it is saved */
	STEP_LIMIT
};

/* DWARF's, but a constant is always DW_OP_constu, a register DW_OP_bregx, and a jump an index. */
struct rule_step {
	uint16_t operation, reg;
	uint64_t number;
};

/* A register that no step sets keeps its value, but for the stack pointer, which is the CFA. */
struct rules {
	enum rules_kind kind;
	bool ends_call; /* the address is that of the last byte of a call */
	unsigned int return_register;
	size_t count;
	struct rule_step *steps;
};

/* Reads what rules_reader_put() wrote. Free the steps; those that were there are replaced. */
void rules_get(struct packet *packet, struct rules *rules);

enum value_state {
	VALUE_KNOWN,
	VALUE_INVALID,
	VALUE_UNREADABLE,
	VALUE_TOO_DEEP, /* it lies beyond the largest copy */
};

struct stack_value {
	uint64_t number;
	uint64_t slot; /* the address that it was read from, or 0 */
	enum value_state state;
};

struct registers {
	struct stack_value values[REGISTER_COUNT];
};

struct stack_copy {
	const struct stack_record *record;
	const char *chunks;
};

struct stack_value stack_copy_read(const struct stack_copy *copy, uint64_t address);

/* Safe with any steps that rules_get() lets through. Sets `caller` if the CFA is VALUE_KNOWN. */
enum value_state rules_apply(const struct rules *rules, const struct stack_copy *copy,
			     const struct registers *callee, struct registers *caller);
