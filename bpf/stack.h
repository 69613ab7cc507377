/* Call stacks, as the programs that take them share them with user space. */
#pragma once

#include "bpf/recipe.h"
#include "bpf/tracker.h"

/* Each has its own allowance, so that a storm of one kind leaves the others their stacks. */
enum stack_purpose {
	STACK_FOR_TOUCH,
	STACK_FOR_MAPPING,
	STACK_FOR_LARGE_MAPPING,
	STACK_FOR_ACCESS,
	STACK_FOR_HEAP,
	STACK_FOR_CPU,
	STACK_FOR_BLOCKED,
	STACK_PURPOSES
};

/*
 * A stack is passed around as a __u32 ticket, which stacks_site() turns into a site. 0 is no stack.
 * Whoever lets a ticket stand for a stack that was not checked sets STACK_ESTIMATED in it.
 */
#define STACK_ESTIMATED 0x80000000U
#define STACK_IS_SITE 0x40000000U /* it holds a site's number rather than a copy's */
#define STACK_NUMBER(ticket) ((ticket)&0x3fffffffU)

#define STACK_CHUNK_BYTES 4096
#define STACK_MAX_CHUNKS 16
#define STACK_MAX_FRAMES 128
#define PYTHON_MAX_FRAMES 64

/* A frame of the interpreter, as its thread had it. */
struct python_frame {
	__u64 code;
	__u64 instruction;
	__u64 check;  /* tells the code from a later one at the same address */
	__u64 native; /* an address within the native frame that runs it; 0 if unknown */
};

/*
 * The allocator soon gives a freed code object's address, and those of its parts, to the next one.
 * So a check has two halves: a hash of the object's fields, and one of its name, file and line
 * table. A half is 0 where its page was not present, as while NUMA balancing has it unmapped.
 */
#define PYTHON_CHECK_FIELDS(check) ((__u32)(check))
#define PYTHON_CHECK_TEXTS(check) ((__u32)((check) >> 32))

/* By DWARF number: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15; or x0 to x30 and sp. */
#define STACK_REGISTERS 32

/* In the ring of stacks. The Python frames follow, innermost first, and then the chunks. */
struct stack_record {
	struct record record;
	__u32 number, pid;
	__u32 forked_from; /* the parent's key, or 0 */
	__u32 code_clock;
	__u64 root; /* of its path among the known stacks; 0 if it is not to be learnt */
	__u64 pc, sp;
	__u64 registers[STACK_REGISTERS];
	__u16 python_frames;
	__u16 chunks;	  /* from the one that holds sp */
	__u32 unreadable; /* a bit for each chunk */
};

/* The numbers of copies run from 1 to this, and then begin again. */
#define STACK_LAST_COPY STACK_NUMBER(~0U)
/* How many came after a copy, if `copies` have been taken in all. */
#define STACK_COPY_AGE(copies, copy) (((copies) - (copy)) % STACK_LAST_COPY)

/* The code that a process mapped at one tick of its clock. Later ones take its place in the log. */
struct code_change {
	__u32 key, tick;
	__u64 start, end;
};

#define CODE_CHANGES 8192
#define CODE_CHANGE_PLACE(key, tick) (((__u32)(key)*2654435761U + (__u32)(tick)) % CODE_CHANGES)

struct stack_allowance {
	__u64 spent_until_ns; /* each copy moves this on; a second ahead of now is the limit */
	__u64 padding[7];
};

struct stack_control {
	__u64 spacing_ns;   /* a second, divided by the cap; 0 while no stacks are taken */
	__u64 repeat_bytes; /* the fill level of the ring up to which a stack is copied again */
	__u64 padding[6];
	__u64 copies;
	__u64 more_padding[7];
	struct stack_allowance allowances[STACK_PURPOSES];
};

/*
 * Stacks that have been unwound form a tree, so that the kernel can recognise one again by reading
 * just its return addresses. A node is found by the hash of the path to it, and says where the next
 * return address lies. User space writes it; a torn read fails the test `check ^ value == hash`.
 */
struct known_node {
	__u64 check, value;
};

#define KNOWN_WAYS 4
#define KNOWN_SETS 32768

struct known_set {
	struct known_node ways[KNOWN_WAYS];
};

/* `site` is one whose stack leads through the node; `slot` counts bytes from the stack pointer. */
#define KNOWN_VALUE(site, slot) ((__u64)(slot) << 32 | (site))
#define KNOWN_SITE(value) ((__u32)(value))
#define KNOWN_SLOT(value) ((__u32)((value) >> 32))
#define KNOWN_END 0xffffffffU
#define known_step text_hash_step
