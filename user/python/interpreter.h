/* Finds the CPython in a process, and checks that its layout is a known one. */
#pragma once

#include <sys/types.h>

#include "python/layout.h"
#include "python/pages.h"

enum interpreter_symbol {
	SYMBOL_CODE_TYPE,
	SYMBOL_FUNCTION_TYPE,
	SYMBOL_STRING_TYPE,
	SYMBOL_RUNTIME,
	SYMBOL_VERSION,
	SYMBOL_NEW_IN_3_10,
	SYMBOL_COUNT
};

/* Start from zeroes. */
struct interpreter {
	uint64_t symbols[SYMBOL_COUNT]; /* addresses in the process, or 0 */
	uint32_t version;		/* 0 for one before 3.10 */
	const char *refusal;		/* why it cannot be read, as words that follow "it is" */
	struct cpython_layout layout;
	uint64_t state; /* of the main interpreter */
};

/* Remembers the symbols of the files that it has seen. */
struct interpreter_files;

struct interpreter_files *interpreter_files_new(void);
void interpreter_files_free(struct interpreter_files *files);

/* Looks in the files that are named after Python, and with `embedded` also in the executable. */
bool interpreter_locate(struct interpreter *interpreter, struct interpreter_files *files, pid_t tid,
			bool embedded);

/* Works before it has started, once its file is mapped. Sets the refusal where it never will. */
bool interpreter_learn_layout(struct interpreter *interpreter, struct pages *pages);
/* Where the process keeps the address of the main interpreter. */
uint64_t interpreter_main_pointer(const struct interpreter *interpreter);

/* Whether it is running and can be read now. Sets the refusal where it never can be. */
bool interpreter_is_ready(struct interpreter *interpreter, struct pages *pages);
