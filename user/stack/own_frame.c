/* Picks the frame of a stack that ranks highest as the user's own. */
#include "stack/own_frame.h"

#include <string.h>

#include "model/code_rank.h"

/* An allocator that is linked into the program has insides of any name and file. */
static size_t skip_allocator(const struct frames *frames)
{
	size_t first = 0;

	for (size_t i = 0; i + 1 < frames->count && !frames->items[i].python; i++)
		if (code_is_allocator(CODE_OF(&frames->items[i])))
			first = i + 1;
	return first;
}

size_t own_frame(const struct frames *frames)
{
	struct code_environment environment = { 0 };
	size_t best = skip_allocator(frames);
	enum code_rank highest = CODE_RUNTIME;

	for (size_t i = 0; i < frames->count && !environment.path; i++)
		environment = code_environment(CODE_OF(&frames->items[i]));
	for (size_t i = best; i < frames->count && highest != CODE_OWN; i++) {
		enum code_rank rank = code_rank(CODE_OF(&frames->items[i]), environment);

		if (rank > highest) {
			highest = rank;
			best = i;
		}
	}
	return best;
}

size_t sampler_frames(const struct frames *frames)
{
	const char *innermost = frames->count ? frames->items[0].function : NULL;
	size_t count = 0;

	if (!innermost || strcmp(innermost, "stepscope_heap_sampled") != 0)
		return 0;
	while (count + 1 < frames->count && code_is_stepscope(frames->items[count].module))
		count++;
	return count;
}
