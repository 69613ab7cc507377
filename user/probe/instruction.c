/* Decodes an x86-64 instruction, and tells how the kernel treats a uprobe on it. */
#include "probe/instruction.h"

#include <capstone/capstone.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

struct decoder {
	csh capstone;
	cs_insn *scratch;
	uint8_t gprs[X86_REG_ENDING];
};

struct prefixes {
	unsigned int size, rex;
	bool rejected; /* lock, cs, ds (notrack), es or ss: is_prefix_bad() in the kernel */
	bool operand_size;
};

#define CLASSIC(x)                                                               \
	{                                                                        \
		X86_REG_R##x##X, X86_REG_E##x##X, X86_REG_##x##X, X86_REG_##x##L \
	}
#define POINTER(x)                                                      \
	{                                                               \
		X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##x##L \
	}
#define NUMBERED(x)                                                             \
	{                                                                       \
		X86_REG_R##x, X86_REG_R##x##D, X86_REG_R##x##W, X86_REG_R##x##B \
	}

static const x86_reg register_parts[GPR_NONE][4] = {
	CLASSIC(A),   CLASSIC(C),   CLASSIC(D),	  CLASSIC(B),	POINTER(SP),  POINTER(BP),
	POINTER(SI),  POINTER(DI),  NUMBERED(8),  NUMBERED(9),	NUMBERED(10), NUMBERED(11),
	NUMBERED(12), NUMBERED(13), NUMBERED(14), NUMBERED(15),
};

struct decoder *decoder_new(void)
{
	struct decoder *decoder = alloc_zeroed(1, sizeof(*decoder));

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->capstone) != CS_ERR_OK) {
		free(decoder);
		return NULL;
	}
	cs_option(decoder->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->scratch = cs_malloc(decoder->capstone);
	memset(decoder->gprs, GPR_OTHER, sizeof(decoder->gprs));
	decoder->gprs[X86_REG_INVALID] = decoder->gprs[X86_REG_RIP] = GPR_NONE;
	for (int gpr = 0; gpr < GPR_NONE; gpr++)
		for (size_t i = 0; i < ARRAY_SIZE(register_parts[0]); i++)
			decoder->gprs[register_parts[gpr][i]] = gpr;
	return decoder;
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	cs_free(decoder->scratch, 1);
	cs_close(&decoder->capstone);
	free(decoder);
}

static bool is_among(unsigned int byte, const char *set)
{
	return byte != 0 && strchr(set, (int)byte);
}

static struct prefixes read_prefixes(struct cursor *code)
{
	struct prefixes prefixes = { 0 };

	for (; code->left; cursor_take(code, 1), prefixes.size++) {
		uint8_t byte = code->bytes[0];

		if ((byte & 0xf0) == 0x40)
			prefixes.rex = byte;
		else if (is_among(byte, "\xf0\x2e\x3e\x26\x36"))
			prefixes.rejected = true;
		else if (byte == 0x66)
			prefixes.operand_size = true;
		else if (!is_among(byte, "\xf2\xf3\x64\x65\x67"))
			break;
	}
	return prefixes;
}

static void skip_modrm(struct cursor *code)
{
	unsigned int modrm = cursor_unsigned(code, 1), mode = modrm >> 6, base = modrm & 7;

	if (mode == 3)
		return;
	if (base == RSP)
		base = cursor_unsigned(code, 1) & 7;
	cursor_take(code, mode == 1 ? 1 : mode == 2 || base == RBP ? 4 : 0);
}

/* Capstone 4 lacks much of AVX-512. All that has a VEX or EVEX prefix is regular, and never jumps.
 */
static bool decode_vector(struct cursor code, struct instruction *out)
{
	unsigned int escape = cursor_unsigned(&code, 1), first = cursor_unsigned(&code, 1);
	unsigned int second = escape == 0xc5 ? first : cursor_unsigned(&code, 1);
	unsigned int map = escape == 0xc5 ? 1 : first & (escape == 0x62 ? 0x07 : 0x1f);
	unsigned int opcode, modrm, reg, rm;

	if (map < 1 || map == 4 || map > (escape == 0x62 ? 6 : 3))
		return false;
	cursor_take(&code, escape == 0x62);
	opcode = cursor_unsigned(&code, 1);
	modrm = code.left ? code.bytes[0] : 0;
	if (map != 1 || opcode != 0x77)
		skip_modrm(&code);
	if (map == 3 || (map == 1 && is_among(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6")))
		cursor_take(&code, 1);

	reg = GPR_BIT((modrm >> 3 & 7) | (first & 0x80 ? 0 : 8));
	rm = modrm < 0xc0 ? 0 : GPR_BIT((modrm & 7) | (escape == 0xc5 || (first & 0x20) ? 0 : 8));
	if (map == 1 || map == 5)
		out->writes = opcode == 0x7e && (second & 3) == 1		     ? rm
			      : is_among(opcode, "\x2c\x2d\x50\x78\x79\x93\xc5\xd7") ? reg
										     : 0;
	else if (map == 2 && opcode >= 0xe0)
		out->writes = (opcode == 0xf3 ? 0 : reg) |
			      (opcode == 0xf3 || opcode == 0xf6 ? GPR_BIT(~second >> 3 & 15) : 0);
	else if (map == 3)
		out->writes = opcode == 0xf0			     ? reg
			      : is_among(opcode, "\x14\x15\x16\x17") ? rm
			      : is_among(opcode, "\x61\x63")	     ? GPR_BIT(RCX)
								     : 0;
	out->keeps_flags = map == 1 && !is_among(opcode, "\x2e\x2f\x98\x99");

	/* The kernel looks at the opcode without its prefix, and sees a jump, a call or a nop. */
	if ((opcode & 0xf0) == 0x70 ||
	    is_among(opcode, "\x90\x9a\x9d\xc2\xc3\xca\xcb\xe8\xe9\xea\xeb\xff"))
		out->uprobe = UPROBE_MISREAD;
	out->size = code.address - out->address;
	return !code.failed;
}

/* Capstone 4 lacks the instructions for shadow stacks and protection keys too. */
static bool decode_recent(struct cursor code, struct instruction *out)
{
	if (cursor_unsigned(&code, 1) != 0x0f ||
	    !is_among(cursor_unsigned(&code, 1), "\x01\x1e\xae"))
		return false;
	skip_modrm(&code);
	out->writes = (GPR_BIT(GPR_NONE) - 1) & ~(GPR_BIT(RSP) | GPR_BIT(RBP));
	out->size = code.address - out->address;
	return !code.failed;
}

/* After arch/x86/kernel/uprobes.c. Emulated calls and long nops are left out: see docs/probes.md.
 */
static enum uprobe_handling handling_of(const struct prefixes *prefixes, struct cursor code)
{
	unsigned int opcode = cursor_unsigned(&code, 1), next = cursor_unsigned(&code, 1);
	bool jumps = opcode == 0xeb || opcode == 0xe9 || (opcode & 0xf0) == 0x70 ||
		     (opcode == 0x0f && (next & 0xf0) == 0x80);

	if (prefixes->rejected || (jumps && prefixes->operand_size) ||
	    is_among(opcode, "\x6c\x6d\x6e\x6f\x8e\xcc\xcd\xcf\xe4\xe5\xe6\xe7\xec\xed\xee\xef\xf1"
			     "\xf4\xfa\xfb"))
		return UPROBE_REJECTED;
	if (opcode == 0x90 && (prefixes->rex & 1)) /* xchg with r8 */
		return UPROBE_MISREAD;
	if (jumps || (opcode == 0x90 && prefixes->size == 0))
		return UPROBE_EMULATED;
	if ((opcode & 0xf8) == 0x50 && prefixes->size == (prefixes->rex == 0x41))
		return UPROBE_EMULATED;
	return UPROBE_STEPPED;
}

static enum operation operation_of(const struct decoder *decoder, const cs_insn *raw)
{
	switch (raw->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return OP_NOP;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
	case X86_INS_CDQE:
		return OP_MOVE;
	case X86_INS_LEA:
		return OP_LEA;
	case X86_INS_ADD:
		return OP_ADD;
	case X86_INS_SUB:
		return OP_SUB;
	case X86_INS_AND:
		return OP_AND;
	case X86_INS_SHL:
		return OP_SHL;
	case X86_INS_SHR:
		return OP_SHR;
	case X86_INS_CMP:
		return OP_CMP;
	case X86_INS_TEST:
		return OP_TEST;
	case X86_INS_PUSH:
	case X86_INS_PUSHFQ:
		return OP_PUSH;
	case X86_INS_POP:
	case X86_INS_POPFQ:
		return OP_POP;
	case X86_INS_LEAVE:
		return OP_LEAVE;
	case X86_INS_CALL:
		return OP_CALL;
	case X86_INS_JMP:
		return OP_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return OP_BRANCH;
	case X86_INS_RET:
		return OP_RETURN;
	case X86_INS_UD0:
	case X86_INS_UD2:
	case X86_INS_UD2B:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return OP_TRAP;
	case X86_INS_LJMP:
	case X86_INS_LCALL:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
		return OP_FAR;
	default:
		if (cs_insn_group(decoder->capstone, raw, CS_GRP_IRET))
			return OP_FAR;
		return cs_insn_group(decoder->capstone, raw, CS_GRP_JUMP) ? OP_BRANCH : OP_OTHER;
	}
}

static enum condition condition_of(const cs_insn *raw)
{
	switch (raw->id) {
	case X86_INS_JA:
		return IF_ABOVE;
	case X86_INS_JBE:
		return IF_NOT_ABOVE;
	case X86_INS_JB:
		return IF_BELOW;
	case X86_INS_JAE:
		return IF_NOT_BELOW;
	default:
		return IF_OTHER;
	}
}

static struct operand operand_of(const struct decoder *decoder, const cs_insn *raw, int number)
{
	const cs_x86_op *from = &raw->detail->x86.operands[number];
	struct operand operand = { .base = GPR_NONE, .index = GPR_NONE };

	if (raw->id == X86_INS_CDQE)
		return (struct operand){ 0,    OPERAND_REGISTER, number ? 4 : 8, RAX, GPR_NONE, 0,
					 false };
	if (number >= raw->detail->x86.op_count)
		return operand;
	operand.size = from->size;
	if (from->type == X86_OP_REG) {
		operand.kind = OPERAND_REGISTER;
		operand.base = decoder->gprs[from->reg];
	} else if (from->type == X86_OP_IMM) {
		operand.kind = OPERAND_CONSTANT;
		operand.value = from->imm;
	} else {
		operand.kind = OPERAND_MEMORY;
		operand.base = decoder->gprs[from->mem.base];
		operand.index = decoder->gprs[from->mem.index];
		operand.scale = from->mem.scale;
		operand.thread_local =
			from->mem.segment == X86_REG_FS || from->mem.segment == X86_REG_GS;
		operand.value = from->mem.disp;
		if (from->mem.base == X86_REG_RIP)
			operand.value += raw->address + raw->size;
	}
	return operand;
}

static uint32_t bit_of(const struct decoder *decoder, unsigned int name)
{
	switch (name) {
	case X86_REG_AH:
		return GPR_BIT(RAX);
	case X86_REG_BH:
		return GPR_BIT(RBX);
	case X86_REG_CH:
		return GPR_BIT(RCX);
	case X86_REG_DH:
		return GPR_BIT(RDX);
	default:
		return decoder->gprs[name] == GPR_NONE ? 0 : GPR_BIT(decoder->gprs[name]);
	}
}

/* Capstone 4's flags for an operand's access have errors, so a first operand counts as written. */
static uint32_t writes_of(const struct decoder *decoder, const cs_insn *raw,
			  enum operation operation)
{
	const cs_detail *detail = raw->detail;
	int written = raw->id == X86_INS_XCHG || raw->id == X86_INS_XADD ? 2 : 1;
	uint32_t writes = 0;

	if (operation == OP_NOP || operation == OP_CMP || operation == OP_TEST ||
	    operation == OP_CALL || operation == OP_JUMP || raw->id == X86_INS_BT)
		return 0;
	if (operation == OP_PUSH)
		return GPR_BIT(RSP);
	for (int i = 0; i < detail->regs_write_count; i++)
		writes |= bit_of(decoder, detail->regs_write[i]);
	for (int i = 0; i < written && i < detail->x86.op_count; i++)
		if (detail->x86.operands[i].type == X86_OP_REG)
			writes |= bit_of(decoder, detail->x86.operands[i].reg);
	if (raw->id == X86_INS_SYSCALL)
		writes |= GPR_BIT(RAX) | GPR_BIT(RCX) | GPR_BIT(R11);
	if (raw->id == X86_INS_CMPXCHG)
		writes |= GPR_BIT(RAX);
	if (raw->id == X86_INS_ENTER)
		writes |= GPR_BIT(RSP) | GPR_BIT(RBP);
	return writes;
}

static bool keeps_flags(const cs_insn *raw, enum operation operation)
{
	static const char *const families[] = { "mov",	"cmov",	  "set",  "lea", "push",
						"pxor", "punpck", "xorp", "cvt" };

	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (raw->mnemonic[0] == families[i][0] &&
		    strncmp(raw->mnemonic, families[i], strlen(families[i])) == 0)
			return true;
	return operation == OP_NOP || operation == OP_MOVE || operation == OP_JUMP ||
	       operation == OP_BRANCH || raw->id == X86_INS_POP;
}

bool instruction_decode(struct decoder *decoder, struct cursor code, struct instruction *out)
{
	struct cursor rest = cursor_take(
		&code, code.left < INSTRUCTION_MAX_SIZE ? code.left : INSTRUCTION_MAX_SIZE);
	const uint8_t *bytes = rest.bytes;
	uint64_t address = rest.address;
	size_t size = rest.left;
	struct prefixes prefixes = read_prefixes(&rest);
	cs_insn *raw = decoder->scratch;

	if (!rest.left)
		return false;
	*out = (struct instruction){ .address = address, .uprobe = handling_of(&prefixes, rest) };
	if (is_among(rest.bytes[0], "\xc4\xc5\x62"))
		return decode_vector(rest, out);
	if (!cs_disasm_iter(decoder->capstone, &bytes, &size, &address, raw))
		return decode_recent(rest, out);

	out->size = raw->size;
	out->operation = operation_of(decoder, raw);
	out->condition = condition_of(raw);
	out->first = operand_of(decoder, raw, 0);
	out->second = operand_of(decoder, raw, 1);
	out->writes = writes_of(decoder, raw, out->operation);
	out->keeps_flags = keeps_flags(raw, out->operation);
	/* Intel and AMD disagree on the length of a jump with a 16-bit operand. REX.W overrides it.
	 */
	return !(instruction_target(out) && prefixes.operand_size && !(prefixes.rex & 8));
}
