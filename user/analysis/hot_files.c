/* The source files that have hot lines, with the figures of all their lines. */
#include "analysis/hot_files.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/top_sites.h"
#include "model/alloc.h"
#include "model/code_rank.h"

#define LEAST_SHARE 0.01

static struct hot_file *find_file(const struct hot_files *files, const char *path)
{
	for (size_t i = 0; i < files->count; i++)
		if (files->items[i].path == path)
			return &files->items[i];
	return NULL;
}

/* The index of the first line at or after this one. */
static size_t place_of(const struct hot_file *file, uint32_t line)
{
	size_t low = 0, high = file->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (file->lines[middle].line < line)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct line_total *hot_file_line(const struct hot_file *file, uint32_t line)
{
	size_t at = place_of(file, line);

	return at < file->count && file->lines[at].line == line ? &file->lines[at] : NULL;
}

bool hot_file_shows(const struct hot_file *file, uint32_t line)
{
	for (size_t at = place_of(file, line > HOT_CONTEXT ? line - HOT_CONTEXT : 0);
	     at < file->count && file->lines[at].line <= line + HOT_CONTEXT; at++)
		if (file->lines[at].hot)
			return true;
	return false;
}

static struct line_total *get_line(struct hot_file *file, uint32_t line)
{
	size_t at = place_of(file, line);

	if (at == file->count || file->lines[at].line != line) {
		(void)ARRAY_PUSH(file->lines, file->count, file->capacity);
		memmove(&file->lines[at + 1], &file->lines[at],
			(file->count - 1 - at) * sizeof(*file->lines));
		file->lines[at] = (struct line_total){ .line = line };
	}
	return &file->lines[at];
}

static struct hot_file *get_file(struct hot_files *files, const struct site_frame *frame)
{
	struct hot_file *file = find_file(files, frame->file);

	if (!file) {
		file = ARRAY_PUSH(files->items, files->count, files->capacity);
		*file = (struct hot_file){ .path = frame->file };
	}
	file->own |= code_rank(CODE_OF(frame), (struct code_environment){ 0 }) == CODE_OWN;
	return file;
}

static void add_hot_lines(struct hot_files *files, const struct profile *profile,
			  enum measure_id measure, size_t limit)
{
	struct top_sites top = top_sites_of(profile, measure, limit);

	for (const struct top_site *site = top.items; site < top.items + top.count; site++) {
		const struct site_frame *frame = site->heaviest->frames[site->heaviest->own];
		double share = (double)site->amount / (double)profile->total.values[measure];

		if (!frame->file || !frame->line || share < LEAST_SHARE)
			continue;

		struct hot_file *file = get_file(files, frame);

		file->measures |= 1U << measure;
		file->share = fmax(file->share, share);
		get_line(file, frame->line)->hot = true;
	}
	free(top.items);
}

bool finding_line(const json_t *detail, struct site_frame *frame)
{
	*frame = (struct site_frame){
		.function = json_string_value(json_object_get(detail, "function")),
		.file = json_string_value(json_object_get(detail, "file")),
		.line = (uint32_t)json_integer_value(json_object_get(detail, "line")),
	};
	return frame->file && frame->line;
}

/* A finding has only a copy of its frame, without the module that says whose code it is. */
static const struct site_frame *recorded_frame(const struct sample *samples, size_t count,
					       const struct site_frame *copy)
{
	for (size_t i = 0; i < count; i++) {
		const struct site *site = site_of(samples[i].key.ref);

		for (size_t depth = 0; site && depth < site->count; depth++) {
			const struct site_frame *frame = site->frames[depth];

			if (frame->line == copy->line && frame->file &&
			    !strcmp(frame->file, copy->file))
				return frame;
		}
	}
	return NULL;
}

static void add_named_lines(struct hot_files *files, const struct finding *finding,
			    const struct sample *samples, size_t count)
{
	const char *name;
	json_t *detail;

	json_object_foreach(finding->details, name, detail) {
		struct site_frame copy;
		const struct site_frame *frame =
			finding_line(detail, &copy) ? recorded_frame(samples, count, &copy) : NULL;

		if (!frame)
			continue;

		struct hot_file *file = get_file(files, frame);
		struct line_total *line = get_line(file, frame->line);

		file->named = line->named = line->hot = true;
	}
}

static void add_sample(struct hot_files *files, const struct sample *sample)
{
	const struct site_frame *label = site_label(site_of(sample->key.ref));
	struct hot_file *file = label ? find_file(files, label->file) : NULL;

	if (!file || !label->line || !hot_file_shows(file, label->line))
		return;

	struct line_total *line = get_line(file, label->line);

	figures_merge(&line->figures, sample->figures);
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		uint32_t measure = sample->figures->values[id] ? 1U << id : 0;

		line->inferred |= sample->key.estimated ? measure : 0;
		file->measures |= line->named ? measure : 0;
	}
}

static int compare_files(const void *left, const void *right)
{
	const struct hot_file *a = left, *b = right;

	if (a->named != b->named)
		return b->named - a->named;
	if (a->own != b->own)
		return b->own - a->own;
	if (a->share != b->share)
		return a->share < b->share ? 1 : -1;
	return strcmp(a->path, b->path);
}

struct hot_files *hot_files_new(const struct profile *profile, const struct findings *findings,
				size_t limit)
{
	struct hot_files *files = alloc_zeroed(1, sizeof(*files));
	struct sample *samples = profile_samples(profile);

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		add_hot_lines(files, profile, id, limit);
	for (size_t i = 0; i < findings->count; i++)
		add_named_lines(files, &findings->items[i], samples, profile->samples.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		add_sample(files, &samples[i]);
	if (files->count)
		qsort(files->items, files->count, sizeof(*files->items), compare_files);
	free(samples);
	return files;
}

void hot_files_free(struct hot_files *files)
{
	if (!files)
		return;
	for (size_t i = 0; i < files->count; i++) {
		struct hot_file *file = &files->items[i];

		while (file->text_count)
			free(file->text[--file->text_count].text);
		free(file->text);
		free(file->found);
		free(file->lines);
	}
	free(files->items);
	free(files);
}
