/* Decodes an x86-64 instruction into what the placement of probes has to know of it. */
#pragma once

#include "probe/image.h"

#define INSTRUCTION_MAX_SIZE 15

/* Numbered as in machine code. A part of a register counts as the whole. */
enum gpr {
	RAX,
	RCX,
	RDX,
	RBX,
	RSP,
	RBP,
	RSI,
	RDI,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	GPR_NONE,
	GPR_OTHER, /* not a general register, or one of ah, bh, ch and dh */
};

#define GPR_BIT(gpr) (1U << (gpr))

/* Those before OP_CALL are always followed by the next instruction. */
enum operation {
	OP_OTHER,
	OP_NOP,	 /* endbr64 too */
	OP_MOVE, /* with or without extension */
	OP_LEA,
	OP_ADD,
	OP_SUB,
	OP_AND,
	OP_SHL,
	OP_SHR,
	OP_CMP,
	OP_TEST,
	OP_PUSH,
	OP_POP,
	OP_LEAVE,
	OP_CALL,
	OP_JUMP,
	OP_BRANCH, /* a conditional jump */
	OP_RETURN,
	OP_TRAP, /* never followed by the next instruction */
	OP_FAR,	 /* leaves in a way that cannot be followed */
};

/* The unsigned comparisons, which are those that guard a jump table. */
enum condition {
	IF_OTHER,
	IF_ABOVE,
	IF_NOT_ABOVE,
	IF_BELOW,
	IF_NOT_BELOW,
};

/* What the kernel does when a uprobe on the instruction is hit. */
enum uprobe_handling {
	UPROBE_STEPPED,
	UPROBE_EMULATED,
	UPROBE_REJECTED,
	UPROBE_MISREAD, /* it takes the instruction for another, which corrupts the process */
};

enum operand_kind {
	OPERAND_NONE,
	OPERAND_REGISTER,
	OPERAND_CONSTANT,
	OPERAND_MEMORY,
};

struct operand {
	uint64_t value; /* a constant or a displacement; one relative to rip is made absolute */
	uint8_t kind, size;
	uint8_t base, index, scale; /* `base` is also the register of OPERAND_REGISTER */
	bool thread_local;
};

struct instruction {
	uint64_t address;
	struct operand first, second; /* in Intel's order: the destination or the target first */
	uint32_t writes;	      /* GPR_BITs; may name too many */
	uint8_t size, operation, condition, uprobe;
	bool keeps_flags; /* may be false although it does */
};

struct decoder;

/* NULL if Capstone was built without x86. */
struct decoder *decoder_new(void);
void decoder_free(struct decoder *decoder);
bool instruction_decode(struct decoder *decoder, struct cursor code, struct instruction *out);

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->size;
}

/* Where a direct call or jump leads, or 0. */
static inline uint64_t instruction_target(const struct instruction *instruction)
{
	bool transfers = instruction->operation == OP_CALL || instruction->operation == OP_JUMP ||
			 instruction->operation == OP_BRANCH;

	return transfers && instruction->first.kind == OPERAND_CONSTANT ? instruction->first.value
									: 0;
}

static inline bool operand_is(const struct operand *operand, enum gpr gpr)
{
	return operand->kind == OPERAND_REGISTER && operand->base == gpr;
}

/* Whether it is memory at an address that no register changes. */
static inline bool operand_is_fixed(const struct operand *operand)
{
	return operand->kind == OPERAND_MEMORY && operand->base == GPR_NONE &&
	       operand->index == GPR_NONE && !operand->thread_local;
}
