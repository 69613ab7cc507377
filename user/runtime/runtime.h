/*
 * A runtime is a table of functions: where each has its arguments, and what a call of it means.
 *
 * Every mapped file is searched for every table's symbols, so a runtime is found wherever it is
 * linked. The kernel reads the values that a recipe names; decode() runs up to a second later, with
 * all threads' calls in order of time.
 */
#pragma once

#include "bpf/recipe.h"
#include "bpf/steps.h"
#include "runtime/subject.h"

/* The values of a recipe. A width is in bytes; read a 32-bit argument as 4. */
#define ARGUMENT(number, width)                        \
	{                                              \
		FROM_ARGUMENT, number, width, false, 0 \
	}
#define AT_ARGUMENT(number, offset, width)                 \
	{                                                  \
		FROM_ARGUMENT, number, width, true, offset \
	}
#define AT_VALUE(index, offset, width)                 \
	{                                              \
		FROM_VALUE, index, width, true, offset \
	}
#define PAST_VALUE(index, offset)                   \
	{                                           \
		FROM_VALUE, index, 8, false, offset \
	}
#define AT_FILE(address, width)                    \
	{                                          \
		FROM_FILE, 0, width, true, address \
	}
#define AT_HANDLE(pool, index, offset, width)                  \
	{                                                      \
		FROM_POOL + (pool), index, width, true, offset \
	}
#define RETURN_ADDRESS                      \
	{                                   \
		FROM_CALLER, 0, 8, false, 0 \
	}
/* An argument's number in a function that returns an object, whose address x86-64 passes first. */
#ifdef __x86_64__
#define PAST_RESULT(number) ((number) + 1)
#else
#define PAST_RESULT(number) (number)
#endif
/* For a recipe's text, text_if and result. */
#define VALUE(index) ((index) + 1)

enum call_role {
	CALL_NONE, /* only teaches the decoder something, such as a handle's name */
	CALL_STEP,
	CALL_LAUNCH,
	CALL_COPY,
	CALL_ALLOCATE,
	CALL_FREE,
	CALL_SYNC,
	CALL_COLLECTIVE,
	CALL_RANGE, /* the call itself is the range */
	CALL_MARK,
	CALL_PUSH, /* opens a range, which the same thread's next CALL_POP in that domain closes */
	CALL_POP,
	CALL_START, /* opens a range, which the CALL_STOP with the same id closes */
	CALL_STOP,
	CALL_ROLE_COUNT
};

/* What the stepping thread is doing during a call or a range. The innermost counts. */
enum step_phase {
	STEP_PHASE_NONE,
	STEP_PHASE_DATA_LOADING,
	STEP_PHASE_FORWARD,
	STEP_PHASE_BACKWARD,
	STEP_PHASE_OPTIMIZER,
	STEP_PHASE_ZERO_GRAD, /* the optimizer's too, but it may stand within an unmarked forward
				 pass */
	STEP_PHASE_COMMUNICATION,
	STEP_PHASE_DEVICE_WAIT,
	STEP_PHASE_COUNT
};

/* A probe on a return is dear. Where a function's exits cannot be proved, it is not timed. */
enum call_timing {
	CALL_UNTIMED,
	CALL_TIMED,
	CALL_TIMED_ON_REQUEST, /* --time-launches */
};

/* One call, as rows tell it. Unknown numbers are negative, and unknown texts NULL. */
struct call {
	/* These start as the function's own. */
	enum call_role role;
	enum step_phase phase;
	const char *op; /* a collective's operation, or a copy's direction */

	const char *name; /* a kernel's, a range's or a marker's; starts as the recipe's text */
	const char *domain;
	uint64_t id;
	int64_t bytes, tokens;
	bool graph, has_grid, has_block, has_stream;
	uint32_t grid[3], block[3];
	uint64_t stream;
	struct group *group;
	const char *datatype;
	int64_t peer;
	int64_t sequence;    /* the runtime's own; without it, calls are numbered per group */
	bool point_to_point; /* takes no number, since other ranks do not make it */
};

#define LAYOUT_WORDS 16

struct arguments {
	const struct runtime_function *function;
	const int64_t *layout; /* from the runtime's survey() */
	uint64_t values[MAX_VALUES];
	uint32_t known;	  /* a bit for each value that could be read */
	const char *text; /* kept for the whole trace; NULL where it was not read */

	/* For returned(). */
	uint64_t return_value, result;
	bool has_result;
};

static inline bool argument_known(const struct arguments *arguments, unsigned int index)
{
	return arguments->known >> index & 1;
}

struct runtime_function {
	const char *symbol; /* as in a SPEC */
	const char *api;    /* for rows; the symbol if NULL */
	enum call_role role;
	enum step_phase phase;
	enum call_timing timing;
	const char *op;
	/*
	 * A call within one of the same role and a lower layer is a part of that, and is not
	 * counted: the driver under the runtime, C under Fortran. So is a symbol within its
	 * namesake.
	 */
	int layer;
	enum step_rank step_rank; /* with CALL_STEP */
	bool opens_range;	 /* its text may name a step; CALL_PUSH and CALL_START imply this */
	bool only_for_operators; /* -s +ops */
	int detail;		 /* for the decoder */
	struct recipe recipe;

	/* Both may be NULL. decode() may change the role, also to CALL_NONE. */
	void (*decode)(struct subject *subject, const struct arguments *arguments,
		       struct call *call);
	/* Makes the function timed. A CALL_START may get its id here. */
	void (*returned)(struct subject *subject, const struct arguments *arguments,
			 struct call *call);
};

/* A file in which some of a runtime's functions were found. */
struct runtime_file {
	const char *path, *soname; /* the latter may be NULL */
	void *context;
	/* A function's code from its probe site on, which is at most a prologue past its entry. */
	bool (*code)(const struct runtime_file *file, const char *symbol, void *buffer,
		     size_t size);
	/* A variable as the file has it, before relocation; `size` may be 0 to test for it. */
	bool (*data)(const struct runtime_file *file, const char *symbol, void *buffer,
		     size_t size);
	/* The address in the file from which code() reads, or 0; and what lies at any address. */
	uint64_t (*site)(const struct runtime_file *file, const char *symbol);
	bool (*bytes)(const struct runtime_file *file, uint64_t address, void *buffer, size_t size);
	/* Says once that something cannot be read in this version. */
	void (*note)(const struct runtime_file *file, const char *text);
};

/* A range whose name starts so begins a step. */
struct step_prefix {
	const char *prefix; /* at most 24 bytes */
	enum step_rank rank;
};

struct runtime {
	const char *name;
	const struct runtime_function *functions;
	size_t function_count;
	const struct step_prefix *step_prefixes; /* optional; ends at a NULL prefix */
	const char *step_hint; /* optional: a SPEC to suggest where no step was found */

	/*
	 * Both optional, and run off the main thread. survey() works out what differs between
	 * builds, once per file; fit() then adjusts each function's recipe. Either returns false to
	 * leave out the file or the function.
	 */
	bool (*survey)(const struct runtime_file *file, int64_t layout[LAYOUT_WORDS]);
	bool (*fit)(const int64_t *layout, const struct runtime_function *function,
		    struct recipe *recipe);
};

/* Ends at NULL. */
extern const struct runtime *const runtimes[];
