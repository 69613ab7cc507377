/* What the exports share: the frames that stand for missing ones. */
#include "output/exports.h"

const struct site_frame export_unknown = { .function = "[unknown]" };
const struct site_frame export_truncated = { .function = "[truncated]" };

size_t export_frames(const struct site *site, const struct site_frame *frames[EXPORT_MAX_FRAMES])
{
	size_t count = 0;

	for (; site && count < site->count; count++)
		frames[count] = site->frames[count];
	if (!site || site->truncated)
		frames[count++] = site ? &export_truncated : &export_unknown;
	return count;
}
