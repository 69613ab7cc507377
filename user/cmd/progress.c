/* Says on standard error how far a long reading has come. */
#include "cmd/progress.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "analysis/words.h"
#include "model/clock.h"
#include "model/message.h"

#define FIRST_NS NS_PER_S
#define SCREEN_NS (200 * NS_PER_MS)
#define LOG_NS (5 * NS_PER_S)
#define WIDTH 66

static bool is_in_foreground(void)
{
	return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

/* The cursor goes back to the start, so that a message is written over the line. */
static void show(struct progress *progress, const char *text)
{
	fprintf(stderr, "%-*.*s\r", WIDTH, WIDTH, text);
	progress->is_on_screen = *text;
}

static void describe(const struct progress *progress, int64_t now_ns, char *text, size_t size)
{
	uint64_t done = MIN(progress->done, progress->total);
	int used = snprintf(text, size, "reading%s: ", progress->pass > 1 ? " again" : "");

	if (!done) {
		snprintf(text + used, size - used, "%s so far", words_bytes(progress->done).text);
		return;
	}

	double left_ns = (double)(now_ns - progress->started_ns) *
			 (double)(progress->total - done) / (double)done;

	snprintf(text + used, size - used, "%s of %s, about %.0f s left",
		 words_share(done, progress->total).text, words_bytes(progress->total).text,
		 left_ns / NS_PER_S);
}

void progress_begin(struct progress *progress, uint64_t total)
{
	progress->pass++;
	progress->done = 0;
	progress->total = total;
	progress->started_ns = monotonic_ns();
	progress->due_ns = progress->started_ns + (progress->is_forced ? 0 : FIRST_NS);
}

void progress_add(struct progress *progress, uint64_t bytes)
{
	int64_t now_ns = monotonic_ns();
	char text[2 * WIDTH] = "stepscope: ", *words = text + sizeof("stepscope: ") - 1;

	progress->done += bytes;
	if (now_ns < progress->due_ns || !bytes)
		return;

	bool is_on_terminal = is_in_foreground();

	progress->due_ns = now_ns + (is_on_terminal ? SCREEN_NS : LOG_NS);
	describe(progress, now_ns, words, sizeof(text) - (words - text));
	if (is_on_terminal)
		show(progress, text);
	else if (progress->is_forced)
		message("%s", words);
}

void progress_end(struct progress *progress)
{
	if (progress->is_on_screen)
		show(progress, "");
}
