/* The named frames of a call stack. */
#include "stack/frame.h"

#include <stdlib.h>

#include "model/alloc.h"

static char *copy_of(const char *text)
{
	return text ? alloc_string(text) : NULL;
}

void frames_add(struct frames *frames, const struct frame *frame)
{
	struct frame *copy = ARRAY_PUSH(frames->items, frames->count, frames->capacity);

	*copy = *frame;
	copy->function = copy_of(frame->function);
	copy->file = copy_of(frame->file);
	copy->module = copy_of(frame->module);
}

void frames_clear(struct frames *frames)
{
	for (size_t i = 0; i < frames->count; i++) {
		free(frames->items[i].function);
		free(frames->items[i].file);
		free(frames->items[i].module);
	}
	free(frames->items);
	*frames = (struct frames){ 0 };
}
