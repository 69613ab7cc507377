/* One line per stack, outermost frame first, as flamegraph.pl and speedscope read them. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/exports.h"

static char *name_of(const struct site_frame *frame)
{
	char *function = site_frame_function(frame), *place = site_frame_place(frame);
	char *name = place ? alloc_printf("%s (%s)", function, place) : alloc_string(function);
	char *safe = text_for_terminal(name);

	free(name);
	free(place);
	free(function);
	return safe;
}

/* A semicolon would start a frame, and a last word of digits would be taken for a count. */
static void print_frame(FILE *out, const struct site_frame *frame)
{
	char *name = name_of(frame);
	const char *space = strrchr(name, ' ');
	bool like_count = space && !space[1 + strspn(space + 1, "0123456789.")];

	for (const char *at = name; *at; at++) {
		if (*at == ';' || (at == space && like_count) || (at == name && strchr(" #", *at)))
			fprintf(out, "\\x%02x", *at);
		else
			fputc(*at, out);
	}
	free(name);
}

static void print_stack(FILE *out, const struct site *site, const char *leaf, uint64_t amount)
{
	const struct site_frame *frames[EXPORT_MAX_FRAMES];

	if (!amount)
		return;
	for (size_t i = export_frames(site, frames); i--;) {
		print_frame(out, frames[i]);
		fputs(i ? ";" : leaf, out);
	}
	fprintf(out, " %" PRIu64 "\n", amount);
}

void export_folded(FILE *out, const struct export *export)
{
	const struct profile *profile = &export->totals->profile;
	struct sample *samples = profile_samples(profile);

	for (size_t at = 0; at < profile->samples.count;) {
		struct stack_total stack =
			profile_next_stack(profile, samples, &at, export->measure);

		print_stack(out, stack.site, "", stack.amount - stack.estimated);
		print_stack(out, stack.site, ";[estimated]", stack.estimated);
	}
	free(samples);
}
