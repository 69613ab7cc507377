/* Writes a named site's row. */
#include "source/stacks/site_rows.h"

#include <inttypes.h>

#include "model/clock.h"
#include "model/text.h"
#include "stack/own_frame.h"

/* These keep a row far below the longest line that a reader takes. */
#define MAX_FRAMES 256
#define MAX_TEXT_BYTES 512

static void set_text(json_t *object, const char *key, const char *text)
{
	char cut[MAX_TEXT_BYTES + sizeof("...")];

	if (!text)
		return;
	snprintf(cut, sizeof(cut), "%.*s%s", MAX_TEXT_BYTES, text,
		 strlen(text) > MAX_TEXT_BYTES ? "..." : "");
	json_object_set_new(object, key, text_to_json(cut));
}

static json_t *frame_to_json(const struct frame *frame)
{
	json_t *object = json_object();

	set_text(object, "function", frame->function);
	set_text(object, "file", frame->file);
	if (frame->line)
		json_object_set_new(object, "line", json_integer(frame->line));
	set_text(object, "module", frame->module);
	if (!frame->python)
		json_object_set_new(object, "offset", json_sprintf("0x%" PRIx64, frame->offset));
	if (frame->inlined)
		json_object_set_new(object, "inlined", json_true());
	if (frame->python)
		json_object_set_new(object, "python", json_true());
	return object;
}

void site_row_put_with(struct trace *trace, const struct named_site *site, const struct row *begun)
{
	struct frames kept = site->frames;
	json_t *frames = json_array();
	struct row row = *begun;
	size_t skipped = sampler_frames(&kept);

	kept.items += skipped;
	kept.count -= skipped;
	if (kept.count > MAX_FRAMES)
		kept.count = MAX_FRAMES;
	for (size_t i = 0; i < kept.count; i++)
		json_array_append_new(frames, frame_to_json(&kept.items[i]));

	size_t own = own_frame(&kept);
	const json_t *label = json_array_get(frames, own);

	row_set_integer(&row, COL_SITE, site->number);
	row_set_array(&row, COL_FRAMES, frames);
	row_set_integer(&row, COL_FRAME, (int64_t)own);
	row_set_text(&row, COL_FUNCTION, json_string_value(json_object_get(label, "function")));
	row_set_text(&row, COL_FILE, json_string_value(json_object_get(label, "file")));
	if (kept.items[own].line)
		row_set_integer(&row, COL_LINE, kept.items[own].line);
	row_set_text(&row, COL_MODULE, json_string_value(json_object_get(label, "module")));
	if (site->truncated || skipped + kept.count < site->frames.count)
		row_set_boolean(&row, COL_TRUNCATED, true);
	trace_put_at(trace, &row, monotonic_ns());
	json_decref(frames);
}

void site_row_put(struct trace *trace, const struct named_site *site)
{
	struct row row;

	row_init(&row, KIND_SITE);
	site_row_put_with(trace, site, &row);
}
