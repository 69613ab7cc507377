/* Follows one process: finds its interpreter, then its step function, and keeps that watched. */
#pragma once

#include "source/python/candidates.h"
#include "source/python/matches.h"
#include "source/python/watchpoints.h"

#define NEVER INT64_MAX

enum search_fault {
	FAULT_INTERPRETER,
	FAULT_WATCHPOINTS,
	FAULT_NAMESAKES,
	FAULT_COUNT
};

/* A note, or with a key a time during which the function named by `text` was not watched. */
struct search_news {
	char *text;
	uint32_t key;
	int64_t since_ns, until_ns;
};

/* What all searches share. */
struct search_common {
	struct trace *trace;
	struct wishes wishes;
	struct python_bpf *bpf; /* loaded when there is something to watch */
	struct interpreter_files *files;
	struct pages *pages;
	struct candidates candidates;
	char *unreadable; /* a sentence on an interpreter that was refused, or NULL */
	bool has_python, said[FAULT_COUNT];
	_Atomic bool has_steps;
	unsigned int walkers; /* processes whose objects are walked; they share a budget */
	uint64_t last_serial;
	char **names; /* of the bindings that were added */
	size_t name_count, name_capacity;

	void (*tell)(void *context, struct search_news news);
	void *context;
};

struct search {
	uint32_t key;
	pid_t pid;
	int64_t due_ns;
	bool fresh; /* the process has changed since the last look */

	int memory_fd; /* -1 until it has an interpreter */
	struct interpreter interpreter;
	uint64_t modules, calls;
	bool has_vllm, is_walker;
	int64_t pause_ns, walk_due_ns, walk_cost_ns, modules_due_ns;
	unsigned int idle_walks;

	struct python_matches matches;
	struct watchpoints watchpoints;
	bool is_watched;
	int64_t sure_ns; /* no call was missed before this */
	UT_hash_handle hh;
};

/* `parent` is the process that it was forked from, or NULL. */
struct search *search_new(uint32_t key, pid_t pid, int64_t start_ns, const struct search *parent);
/* It has mapped code, or freed a function that was watched. */
void search_wake(struct search *search, bool freed);
/* Does what is due, and sets the next time. */
void search_advance(struct search *search, struct search_common *common);
void search_end(struct search *search, struct search_common *common, int64_t end_ns);
