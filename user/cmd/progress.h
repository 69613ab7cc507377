/* Says on standard error how far a long reading has come. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	bool is_forced; /* a setting: also where standard error is no terminal */
	unsigned int pass;
	uint64_t done, total; /* bytes; the total is 0 where a pipe hides it */
	int64_t started_ns, due_ns;
	bool is_on_screen;
};

void progress_begin(struct progress *progress, uint64_t total);
void progress_add(struct progress *progress, uint64_t bytes);
void progress_end(struct progress *progress);
