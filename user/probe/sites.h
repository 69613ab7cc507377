/* Where in a function probes can go, by what its machine code proves. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "probe/elf_file.h"

/* In each case but the last, the stack pointer is what it was at the function's entry. */
enum exit_kind {
	EXIT_RETURN,	  /* a ret, of the function or of one in this file that it tail-calls */
	EXIT_LEAVE,	  /* a tail call that cannot be followed: through the PLT or a pointer */
	EXIT_REENTER,	  /* an unconditional jump to the function's own entry */
	EXIT_RETURN_SITE, /* where a direct call of a function that has EXIT_LEAVE returns to */
};

struct exit_site {
	uint64_t offset; /* in the file */
	enum exit_kind kind;
};

/* Why the exits of a function cannot be proved. */
enum sites_refusal {
	SITES_PROVED,
	SITES_NOT_ASKED,
	SITES_UNDECODABLE,
	SITES_UNKNOWN_JUMP,
	SITES_LOOP_AT_ENTRY,
	SITES_MOVING_STACK, /* Go, or split stacks */
	SITES_NO_EXIT,
	SITES_TOO_LARGE,
	SITES_OTHER_MACHINE,
	SITES_REFUSAL_COUNT
};

struct function_sites {
	/* An instruction that each call passes once, arguments intact; at worst the entry. */
	uint64_t entry_offset;
	uint32_t stack_bytes; /* by which the stack pointer is lower there than at the entry */
	bool entry_repeats;   /* a loop leads back to it, so hits may outnumber calls */
	bool entry_misread;   /* do not probe it: the kernel would run it as another instruction */

	enum sites_refusal refusal;
	struct exit_site *exits;
	size_t exit_count, exit_capacity;
};

struct site_finder;

/* `file` holds the code. `names` is the same file or its debug file, and gives function bounds. */
struct site_finder *site_finder_new(const struct elf_file *file, const struct elf_file *names);
void site_finder_free(struct site_finder *finder);

/* `address` is the function's, as linked; `size` may be 0. Never fails: in doubt, the entry. */
void sites_find(struct site_finder *finder, uint64_t address, uint64_t size, bool with_exits,
		struct function_sites *sites);
/* Whether a return address from a stack, as an offset in the file, is proved fit for a probe. */
bool sites_allow_return(struct site_finder *finder, const struct elf_file *file, uint64_t offset);

void function_sites_clear(struct function_sites *sites);

/* Completes "its exits cannot be proved: ". */
const char *sites_refusal_text(enum sites_refusal refusal);
