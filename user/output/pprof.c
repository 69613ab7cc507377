/*
 * A gzipped pprof profile. Protobuf merges messages that follow each other, so each string,
 * function, location and sample is written as a profile of its own as soon as it is needed.
 */
#include <stdlib.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "model/alloc.h"
#include "model/text.h"
#include "output/exports.h"
#include "proto/pprof.pb-c.h"

#define GZIP_WINDOW (15 + 16)
#define GZIP_MEMORY 8
#define MAX_LABELS 6

struct writer {
	ProtobufCBuffer buffer; /* first, since append() is given its address */
	FILE *out;
	z_stream zip;
	const struct export *export;
	struct interner strings, mappings, functions, locations;
};

static void deflate_all(struct writer *writer, int flush)
{
	unsigned char zipped[4096];

	do {
		writer->zip.next_out = zipped;
		writer->zip.avail_out = sizeof(zipped);
		deflate(&writer->zip, flush);
		fwrite(zipped, 1, sizeof(zipped) - writer->zip.avail_out, writer->out);
	} while (!writer->zip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes)
{
	struct writer *writer = (struct writer *)buffer;

	writer->zip.next_in = bytes;
	writer->zip.avail_in = length;
	deflate_all(writer, Z_NO_FLUSH);
}

/* Writes one item of a repeated field. */
#define PUT(writer, field, item)                                          \
	do {                                                              \
		Pprof__Profile part = PPROF__PROFILE__INIT;               \
		__typeof__(*part.field) only = (item);                    \
		part.n_##field = 1;                                       \
		part.field = &only;                                       \
		pprof__profile__pack_to_buffer(&part, &(writer)->buffer); \
	} while (0)

/* Sets `id` to the key's number from 1, and returns whether the key is new. */
static bool is_new(struct interner *table, const void *key, size_t size, uint64_t *id)
{
	size_t before = table->count;

	*id = interner_get(table, key, size)->number + 1;
	return table->count > before;
}

/* pprof prints names as they are. */
static int64_t put_string(struct writer *writer, const char *text)
{
	uint64_t id;

	if (is_new(&writer->strings, text ? text : "", text ? strlen(text) : 0, &id)) {
		char *safe = text_for_terminal(text ? text : "");

		PUT(writer, string_table, safe);
		free(safe);
	}
	return (int64_t)id - 1;
}

/* It says that all is named already, or pprof would look for the files. */
static uint64_t put_mapping(struct writer *writer, const char *module)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;

	if (module && is_new(&writer->mappings, module, strlen(module), &mapping.id)) {
		mapping.memory_limit = INT64_MAX;
		mapping.filename = put_string(writer, module);
		mapping.has_functions = mapping.has_filenames = true;
		mapping.has_line_numbers = mapping.has_inline_frames = true;
		PUT(writer, mapping, &mapping);
	}
	return mapping.id;
}

static uint64_t put_function(struct writer *writer, const struct site_frame *frame)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	char *name = site_frame_function(frame);

	function.name = put_string(writer, name);
	function.filename = put_string(writer, frame->file);
	free(name);

	int64_t key[] = { function.name, function.filename };

	if (is_new(&writer->functions, key, sizeof(key), &function.id))
		PUT(writer, function, &function);
	return function.id;
}

/* `frames` are a function and, before it, those that were inlined into it. */
static uint64_t put_location(struct writer *writer, const struct site_frame **frames, size_t count)
{
	Pprof__Location location = PPROF__LOCATION__INIT;

	if (!is_new(&writer->locations, (const void *)frames, count * sizeof(void *), &location.id))
		return location.id;

	Pprof__Line *lines = alloc_zeroed(count, sizeof(*lines));

	location.mapping_id = put_mapping(writer, frames[count - 1]->module);
	location.address = frames[count - 1]->offset;
	location.n_line = count;
	location.line = (Pprof__Line **)alloc_zeroed(count, sizeof(void *));
	for (size_t i = 0; i < count; i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = put_function(writer, frames[i]);
		lines[i].line = frames[i]->line;
		location.line[i] = &lines[i];
	}
	PUT(writer, location, &location);
	free((void *)location.line);
	free(lines);
	return location.id;
}

static size_t put_locations(struct writer *writer, const struct site *site, uint64_t *ids)
{
	const struct site_frame *frames[EXPORT_MAX_FRAMES];
	size_t count = export_frames(site, frames), used = 0;

	for (size_t first = 0, last = 0; last < count; last++) {
		if (frames[last]->inlined && last + 1 < site->count)
			continue;
		ids[used++] = put_location(writer, frames + first, last + 1 - first);
		first = last + 1;
	}
	return used;
}

struct labels {
	Pprof__Label items[MAX_LABELS], *list[MAX_LABELS];
	size_t count;
};

static Pprof__Label *add_label(struct writer *writer, struct labels *labels, const char *name)
{
	Pprof__Label *label = &labels->items[labels->count];

	pprof__label__init(label);
	label->key = put_string(writer, name);
	labels->list[labels->count++] = label;
	return label;
}

/* Readers drop a label of 0, such as the first rank, unless it has a unit. */
static void add_number(struct writer *writer, struct labels *labels, const char *name,
		       int64_t number)
{
	if (number == PROFILE_ABSENT)
		return;

	Pprof__Label *label = add_label(writer, labels, name);

	label->num = number;
	label->num_unit = put_string(writer, "count");
}

static void fill_labels(struct writer *writer, struct labels *labels, const struct sample_key *key)
{
	struct row row;

	row_init(&row, KIND_PROCESS);
	row_set_text(&row, COL_RECORDING, key->recording);
	row_set_integer(&row, COL_KEY, key->key);

	const struct entry *process = tally_find(&writer->export->totals->processes, &row);

	add_number(writer, labels, "pid", key->pid);
	add_number(writer, labels, "thread", key->tid);
	add_number(writer, labels, "step", key->step);
	if (process && row_has(&process->row, COL_RANK))
		add_number(writer, labels, "rank", row_integer(&process->row, COL_RANK));
	if (process)
		add_label(writer, labels, "host")->str = put_string(writer, process->row.host);
	if (key->estimated && site_of(key->ref))
		add_label(writer, labels, "site")->str = put_string(writer, "estimated");
}

static void put_sample(struct writer *writer, const struct sample *from)
{
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	uint64_t locations[EXPORT_MAX_FRAMES];
	int64_t values[MEASURE_COUNT];
	struct labels labels = { 0 };
	bool empty = true;

	for (enum measure_id id = 0; id < MEASURE_COUNT; id++) {
		if (writer->export->held >> id & 1) {
			values[sample.n_value++] = (int64_t)from->figures->values[id];
			empty &= !from->figures->values[id];
		}
	}
	if (empty)
		return;
	fill_labels(writer, &labels, &from->key);
	sample.value = values;
	sample.n_location_id = put_locations(writer, site_of(from->key.ref), locations);
	sample.location_id = locations;
	sample.n_label = labels.count;
	sample.label = labels.list;
	PUT(writer, sample, &sample);
}

static void put_sample_type(struct writer *writer, const struct measure *measure)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	const char *unit = columns[measure->column].unit;

	type.type = put_string(writer, measure->name);
	type.unit = put_string(writer, !strcmp(unit, "ns") ? "nanoseconds"
				       : *unit		   ? unit
							   : "count");
	PUT(writer, sample_type, &type);
}

static void put_description(struct writer *writer)
{
	const struct export *export = writer->export;
	const struct entry *first = export->totals->recordings.entries;
	Pprof__Profile profile = PPROF__PROFILE__INIT;

	put_string(writer, ""); /* the format's first */
	for (enum measure_id id = 0; id < MEASURE_COUNT; id++)
		if (export->held >> id & 1)
			put_sample_type(writer, &measures[id]);
	for (size_t i = 0; i < json_array_size(export->caveats); i++)
		PUT(writer, comment,
		    put_string(writer, json_string_value(json_array_get(export->caveats, i))));
	profile.time_nanos = first ? first->row.timestamp_ns : 0;
	profile.duration_nanos =
		(int64_t)MIN(totals_overview(export->totals).duration_ns, INT64_MAX);
	profile.default_sample_type = put_string(writer, measures[export->measure].name);
	pprof__profile__pack_to_buffer(&profile, &writer->buffer);
}

/* pprof names the profile after its first mapping. */
static void put_program(struct writer *writer, const struct sample *samples, size_t count)
{
	const struct site *heaviest = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < count; i++) {
		const struct site *site = site_of(samples[i].key.ref);
		uint64_t amount = samples[i].figures->values[writer->export->measure];

		if (site && site->frames[site->own]->module && amount > most) {
			heaviest = site;
			most = amount;
		}
	}
	if (heaviest)
		put_mapping(writer, heaviest->frames[heaviest->own]->module);
}

static void *allocate(void *context, unsigned int count, unsigned int size)
{
	(void)context;
	return alloc_zeroed(count, size);
}

void export_pprof(FILE *out, const struct export *export)
{
	const struct profile *profile = &export->totals->profile;
	struct writer writer = {
		.buffer = { append }, .out = out, .export = export, .zip.zalloc = allocate
	};
	struct sample *samples = profile_samples(profile);

	/* Only a lack of memory could fail it, and allocate() does not return from that. */
	deflateInit2(&writer.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY,
		     Z_DEFAULT_STRATEGY);
	put_description(&writer);
	put_program(&writer, samples, profile->samples.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		put_sample(&writer, &samples[i]);
	deflate_all(&writer, Z_FINISH);
	deflateEnd(&writer.zip);
	interner_clear(&writer.strings);
	interner_clear(&writer.mappings);
	interner_clear(&writer.functions);
	interner_clear(&writer.locations);
	free(samples);
}
