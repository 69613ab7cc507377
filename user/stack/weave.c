/* Makes one list of a stack's native and Python frames. */
#include "stack/weave.h"

#include <stdlib.h>

#include "model/alloc.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; text && *text; text++)
		hash = known_step(hash, (unsigned char)*text);
	return known_step(hash, 0);
}

static void add_python(struct woven_stack *woven, struct python_frames *python, uint32_t key,
		       const struct python_frame *frame)
{
	if (!python_frames_name(python, key, frame, &woven->python))
		return;

	const struct frame *named = &woven->python.items[woven->python.count - 1];

	woven->strands[woven->count++].python = true;
	woven->hash = hash_text(hash_text(known_step(woven->hash, named->line), named->function),
				named->file);
}

static void add_native(struct woven_stack *woven, const struct module_layout *layout,
		       uint64_t address)
{
	struct strand *strand = &woven->strands[woven->count++];

	strand->module = modules_at(layout, address, &strand->offset);
	if (strand->module)
		module_hold(strand->module);
	woven->hash = known_step(known_step(woven->hash, strand->offset),
				 strand->module ? strand->module->number : 0);
}

void weave(struct woven_stack *woven, const struct stack_record *record,
	   const struct native_stack *native, const struct module_layout *layout,
	   struct python_frames *python)
{
	const struct python_frame *next = (const void *)(record + 1);
	const struct python_frame *end = next + record->python_frames;
	uint32_t key = record->record.key;

	*woven = (struct woven_stack){
		.strands =
			alloc_zeroed(native->count + record->python_frames, sizeof(struct strand)),
		.truncated = native->end != UNWIND_COMPLETE ||
			     record->python_frames == PYTHON_MAX_FRAMES,
	};
	woven->hash = known_step(TEXT_HASH_SEED, woven->truncated);
	for (size_t i = 0; i < native->count; i++) {
		const struct native_frame *frame = &native->frames[i];
		uint64_t address = frame->pc - frame->is_return;
		uint64_t frame_end = i + 1 < native->count ? frame[1].sp : 0;
		bool interprets = next < end || woven->python.count
					  ? python_frames_is_interpreter(python, key, address)
					  : false;

		for (; next < end && (next->native ? next->native < frame_end : interprets); next++)
			add_python(woven, python, key, next);
		if (!woven->python.count || !interprets)
			add_native(woven, layout, address);
	}
	for (; next < end; next++)
		add_python(woven, python, key, next);
}

void woven_stack_clear(struct woven_stack *woven)
{
	for (size_t i = 0; i < woven->count; i++)
		if (woven->strands[i].module)
			module_release(woven->strands[i].module);
	free(woven->strands);
	frames_clear(&woven->python);
	*woven = (struct woven_stack){ 0 };
}
