/* One line per stack, outermost frame first, as flamegraph.pl and speedscope read them. */
#include <inttypes.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/exports.h"

struct text {
	char *bytes;
	size_t length, capacity;
};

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

static void append(struct text *line, const char *bytes, size_t length)
{
	line->bytes = alloc_grow(line->bytes, line->length + length, &line->capacity, 1);
	memcpy(line->bytes + line->length, bytes, length);
	line->length += length;
}

/* A semicolon would start a frame, and a last word of digits would be taken for a count. */
static void append_frame(struct text *line, const struct site_frame *frame)
{
	char *name = name_of(frame), escape[sizeof("\\xNN")];
	const char *space = strrchr(name, ' ');
	bool like_count = space && !space[1 + strspn(space + 1, "0123456789.")];

	for (const char *at = name; *at; at++) {
		if (*at == ';' || (at == space && like_count) || (at == name && strchr(" #", *at)))
			append(line, escape,
			       snprintf(escape, sizeof(escape), "\\x%02x", (unsigned char)*at));
		else
			append(line, at, 1);
	}
	free(name);
}

/* Stacks that differ only in their addresses read alike, and are one line. */
static void add_line(struct interner *lines, const struct site *site, const char *leaf,
		     uint64_t amount)
{
	const struct site_frame *frames[EXPORT_MAX_FRAMES];
	struct text line = { 0 };

	if (!amount)
		return;
	for (size_t i = export_frames(site, frames); i--;) {
		append_frame(&line, frames[i]);
		append(&line, ";", i > 0);
	}
	append(&line, leaf, strlen(leaf));

	uint64_t *sum = interner_get(lines, line.bytes, line.length)->value;

	*sum = amount_sum(*sum, amount);
	free(line.bytes);
}

void export_folded(FILE *out, const struct export *export)
{
	const struct profile *profile = &export->totals->profile;
	struct sample *samples = profile_samples(profile);
	struct interner lines = { .value_size = sizeof(uint64_t) };

	for (size_t at = 0; at < profile->samples.count;) {
		struct stack_total stack =
			profile_next_stack(profile, samples, &at, export->measure);

		add_line(&lines, stack.site, "", stack.amount - stack.estimated);
		add_line(&lines, stack.site, ";[estimated]", stack.estimated);
	}
	for (const struct interned *line = lines.items; line; line = line->hh.next)
		fprintf(out, "%s %" PRIu64 "\n", (const char *)line->key,
			*(const uint64_t *)line->value);
	interner_clear(&lines);
	free(samples);
}
