/* Writes a recording that never ends as parts, each a file that can be read alone. */
#include "cmd/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "cmd/log_file.h"
#include "cmd/safe_path.h"
#include "model/alloc.h"
#include "model/clock.h"
#include "model/descriptors.h"
#include "model/message.h"
#include "model/value.h"
#include "model/writer.h"

#define DEFAULT_ROTATE_BYTES (64 << 20)
#define DEFAULT_ROTATE_NS (24 * 3600 * NS_PER_S)
#define DESCRIPTOR_BYTES (8 << 20)
#define MAX_OPENING_LINES 2048
#define CHECK_EVERY_NS (5 * NS_PER_MS)
#define PRUNE_EVERY_NS (600 * NS_PER_S)
#define SITE_PATIENCE_NS (30 * NS_PER_S)
#define SOURCE "daemon"

/* Times count from the start of the recording. */
struct archive_part {
	struct log_file file;
	int64_t start_ns, end_ns;
	int64_t start_cpu_ns, end_cpu_ns;
	int64_t lost;
	bool has_header, lacks_descriptors;
};

struct archive {
	struct log_folder folder;
	struct archive_limits limits;
	struct row_sink losses;
	char *host;
	bool committed;

	struct row header;
	json_t *header_values; /* what `header` borrows */
	json_t *opening;       /* the lines that follow each header; NULL outside a recording */
	bool is_opening;
	struct descriptors *descriptors;
	int64_t origin_ns; /* the header's timestamp by CLOCK_MONOTONIC */
	int64_t parts;

	struct archive_part current;
	struct archive_part previous; /* still open, while it awaits sites */
	int64_t checked_ns, pruned_ns;
	bool cannot_rotate;

	int error;     /* why rows are being dropped until the interval's end, or 0 */
	bool troubled; /* no whole interval has been written since the last failure */
	int64_t dropped, dropped_since_ns, dropped_in_trouble;
	const char *cause;
};

static int64_t elapsed_ns(const struct archive *archive)
{
	return monotonic_ns() - archive->origin_ns;
}

static bool is_lack_of_room(int error)
{
	return error == ENOSPC || error == EDQUOT;
}

static void fail(struct archive *archive, int error)
{
	if (!archive->troubled)
		message("cannot write in %s: %s; rows are dropped and counted until %s",
			archive->folder.path, log_folder_error(error),
			is_lack_of_room(error) ? "there is room" : "that is mended");
	archive->error = error;
	archive->troubled = true;
	archive->cause = is_lack_of_room(error) ? "disk_full" : "write_failed";
}

static int append_row(struct archive_part *part, const struct row *row)
{
	char *line = row_to_line(row);
	int error = line ? log_file_append(&part->file, line) : -ENOMEM;

	if (!error && row->kind == KIND_LOSS)
		part->lost += row_integer(row, COL_COUNT_LOST);
	free(line);
	return error;
}

static void own_row(const struct archive *archive, struct row *row, enum kind_id kind,
		    int64_t time_ns)
{
	row_init(row, kind);
	row->host = archive->host;
	row->timestamp_ns = archive->header.timestamp_ns + time_ns;
}

/* If this fails, the next part shows that the recording went on. */
static void close_previous(struct archive *archive)
{
	struct archive_part *part = &archive->previous;
	struct rusage usage;
	struct row row;

	if (!part->file.name)
		return;
	getrusage(RUSAGE_SELF, &usage);
	own_row(archive, &row, KIND_END, part->end_ns);
	row_set_text(&row, COL_REASON, "rotated");
	row_set_integer(&row, COL_DURATION_NS, part->end_ns - part->start_ns);
	row_set_integer(&row, COL_LOST, part->lost);
	row_set_integer(&row, COL_CPU_NS, part->end_cpu_ns - part->start_cpu_ns);
	row_set_integer(&row, COL_PEAK_MEMORY_BYTES, usage.ru_maxrss * 1024);
	if (!log_file_check(&part->file))
		append_row(part, &row);
	log_file_close(&part->file);
}

static void prune(struct archive *archive)
{
	const char *in_use[] = { archive->current.file.name, archive->previous.file.name, NULL };

	archive->pruned_ns = monotonic_ns();
	log_folder_prune(&archive->folder, archive->limits.keep, in_use);
}

static int write_opening(struct archive *archive, struct archive_part *part)
{
	struct row header = archive->header;

	header.timestamp_ns += part->start_ns;
	row_set_integer(&header, COL_PART, archive->parts + 1);
	row_set_integer(&header, COL_OFFSET_NS, part->start_ns);

	int error = append_row(part, &header);

	for (size_t i = 0; !error && i < json_array_size(archive->opening); i++)
		error = log_file_append(&part->file,
					json_string_value(json_array_get(archive->opening, i)));
	return error;
}

/* The current part stays so unless the next could be begun. */
static int begin_part(struct archive *archive)
{
	struct archive_part next = { .has_header = true };

	/* The first may have been opened early, to find a bad path. */
	if (!archive->current.has_header) {
		next.file = archive->current.file;
		archive->current.file = (struct log_file){ 0 };
	}
	if (archive->parts || archive->troubled)
		next.start_ns = elapsed_ns(archive);
	if (archive->committed)
		next.start_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	int error = next.file.name ? 0 : log_file_open(&next.file, &archive->folder);

	if (error || (error = write_opening(archive, &next))) {
		log_file_cancel(&next.file, &archive->folder);
		return error;
	}
	close_previous(archive);
	archive->previous = archive->current;
	archive->previous.end_ns = next.start_ns;
	archive->previous.end_cpu_ns = next.start_cpu_ns;
	archive->current = next;
	archive->parts++;
	descriptors_next_file(archive->descriptors);
	if (!descriptors_are_awaited(archive->descriptors))
		close_previous(archive);
	if (archive->committed)
		prune(archive);
	return 0;
}

/* Its file was truncated or removed, so nothing more may go there. */
static int replace_part(struct archive *archive)
{
	log_file_close(&archive->current.file);
	return begin_part(archive);
}

static int ensure_part(struct archive *archive)
{
	archive->checked_ns = monotonic_ns();
	if (archive->current.file.name && !log_file_check(&archive->current.file))
		return 0;
	return replace_part(archive);
}

struct repetition {
	struct log_file *file;
	int error;
};

static bool repeat_line(void *context, const char *line)
{
	struct repetition *repetition = context;

	if (!repetition->error)
		repetition->error = log_file_append(repetition->file, line);
	return !repetition->error;
}

static void note_forgotten(struct archive *archive)
{
	struct row row;

	own_row(archive, &row, KIND_NOTE, elapsed_ns(archive));
	row_set_text(&row, COL_SOURCE, SOURCE);
	row_set_text(&row, COL_MESSAGE,
		     "some processes, regions or sites are described only in earlier files; "
		     "report on the whole folder for their names");
	archive->current.lacks_descriptors = !append_row(&archive->current, &row);
}

/* An end row speaks of the whole recording, and a start_ns counts from its beginning. */
static int write_row(struct archive *archive, const struct row *row)
{
	struct archive_part *part = &archive->current;
	struct repetition repetition = { .file = &part->file };
	struct row own = *row;

	if (!descriptors_supply(archive->descriptors, row,
				(struct line_sink){ repeat_line, &repetition }) &&
	    archive->parts > 1 && !part->lacks_descriptors)
		note_forgotten(archive);
	if (row_has(row, COL_START_NS))
		row_set_integer(&own, COL_START_NS,
				row_integer(row, COL_START_NS) - part->start_ns);
	if (row_has(row, COL_LAUNCH_NS))
		row_set_integer(&own, COL_LAUNCH_NS,
				row_integer(row, COL_LAUNCH_NS) - part->start_ns);
	if (row->kind == KIND_END) {
		row_set_integer(&own, COL_DURATION_NS,
				MAX(row_integer(row, COL_DURATION_NS) - part->start_ns, 0));
		row_set_integer(&own, COL_CPU_NS,
				MAX(row_integer(row, COL_CPU_NS) - part->start_cpu_ns, 0));
		row_set_integer(&own, COL_LOST, part->lost);
	}
	return repetition.error ?: append_row(part, &own);
}

static bool deliver(struct archive *archive, const struct row *row)
{
	int error = 0;

	if (archive->error)
		return false;
	if (monotonic_ns() - archive->checked_ns > CHECK_EVERY_NS)
		error = ensure_part(archive);
	if (!error && (error = write_row(archive, row)) == -ESTALE)
		error = replace_part(archive) ?: write_row(archive, row);
	if (error)
		fail(archive, -error);
	return !error;
}

static void loss_row(const struct archive *archive, struct row *row, int64_t count)
{
	own_row(archive, row, KIND_LOSS, elapsed_ns(archive));
	row_set_text(row, COL_SOURCE, SOURCE);
	row_set_text(row, COL_CAUSE, archive->cause);
	row_set_text(row, COL_UNIT, "rows");
	row_set_integer(row, COL_INTERVAL_NS, monotonic_ns() - archive->dropped_since_ns);
	row_set_integer(row, COL_COUNT_LOST, count);
}

static void count_dropped(struct archive *archive)
{
	struct row row;

	if (!archive->dropped++)
		archive->dropped_since_ns = monotonic_ns();
	archive->dropped_in_trouble++;
	loss_row(archive, &row, 1);
	archive->losses.put(archive->losses.context, &row);
}

static void resume(struct archive *archive)
{
	/* A file that is too large, or damaged, is given up. */
	bool needs_new = archive->folder.suffix && !is_lack_of_room(archive->error);
	int error = needs_new ? begin_part(archive) : ensure_part(archive);
	struct row row;

	archive->error = -error;
	if (error || !archive->dropped)
		return;
	loss_row(archive, &row, archive->dropped);
	if (deliver(archive, &row))
		archive->dropped = 0;
}

static void forget_recording(struct archive *archive)
{
	close_previous(archive);
	log_file_close(&archive->current.file);
	archive->current = (struct archive_part){ 0 };
	descriptors_free(archive->descriptors);
	json_decref(archive->header_values);
	json_decref(archive->opening);
	archive->descriptors = NULL;
	archive->header_values = archive->opening = NULL;
}

static void begin_recording(struct archive *archive, const struct row *header)
{
	const struct kind *kind = &kinds[KIND_HEADER];

	archive->origin_ns = monotonic_ns();
	archive->header = *header;
	archive->header.host = archive->host;
	archive->header_values = json_array();
	for (size_t i = 0; i < kind->field_count; i++) {
		if (!row_has(header, kind->fields[i].column))
			continue;

		json_t *value = value_to_json(header, kind->fields[i].column);

		value_from_json(&archive->header, &kind->fields[i], value, NULL);
		json_array_append_new(archive->header_values, value);
	}
	archive->opening = json_array();
	archive->is_opening = true;
	archive->descriptors = descriptors_new(DESCRIPTOR_BYTES);
	archive->parts = 0;

	int error = begin_part(archive);

	if (error)
		fail(archive, -error);
}

static void end_recording(struct archive *archive, const struct row *end)
{
	if (archive->error)
		resume(archive);
	if (!deliver(archive, end))
		message("%" PRId64 " rows were dropped, and the recording could not be told so",
			archive->dropped);
	forget_recording(archive);
}

static void keep(struct archive *archive, const struct row *row, bool was_written)
{
	if (descriptors_keep(archive->descriptors, row, was_written) && archive->previous.file.name)
		append_row(&archive->previous, row);
	if ((row->kind == KIND_NODE || row->kind == KIND_NOTE) && archive->is_opening &&
	    json_array_size(archive->opening) < MAX_OPENING_LINES) {
		char *line = descriptor_line(row);

		json_array_append_new(archive->opening, json_string(line));
		free(line);
	}
}

void archive_put(struct archive *archive, const struct row *row)
{
	if (row->kind == KIND_HEADER) {
		begin_recording(archive, row);
	} else if (archive->opening && row->kind == KIND_END) {
		end_recording(archive, row);
	} else if (archive->opening) {
		bool was_written = deliver(archive, row);

		if (!was_written)
			count_dropped(archive);
		keep(archive, row, was_written);
	}
}

void archive_commit(struct archive *archive)
{
	archive->committed = true;
	archive->is_opening = false;
	prune(archive);
}

static bool is_due(const struct archive *archive)
{
	const struct archive_part *part = &archive->current;
	/* Intervals end a little early or late, which must not cost a whole further one. */
	int64_t slack_ns = row_integer(&archive->header, COL_INTERVAL_NS) / 2;

	return archive->folder.suffix && !archive->previous.file.name &&
	       ((uint64_t)part->file.size >= archive->limits.rotate_bytes ||
		elapsed_ns(archive) - part->start_ns + slack_ns >= archive->limits.rotate_ns);
}

/* A full disk gets its message when the current file cannot be written either. */
static void rotate(struct archive *archive)
{
	int error = -begin_part(archive);

	if (error && !is_lack_of_room(error) && !archive->cannot_rotate)
		message("cannot begin a new file in %s: %s; the current one grows until that is "
			"mended",
			archive->folder.path, log_folder_error(error));
	archive->cannot_rotate = error;
}

void archive_end_interval(struct archive *archive)
{
	int64_t age_ns = archive->limits.keep.age_ns;

	if (!archive->opening)
		return;
	if (!descriptors_are_awaited(archive->descriptors) ||
	    elapsed_ns(archive) - archive->current.start_ns > SITE_PATIENCE_NS)
		close_previous(archive);
	if (monotonic_ns() - archive->pruned_ns >
	    MIN(age_ns ? age_ns / 4 : INT64_MAX, PRUNE_EVERY_NS))
		prune(archive);
	if (archive->error) {
		resume(archive);
		return;
	}

	int error = ensure_part(archive);

	if (!error && is_due(archive))
		rotate(archive);
	if (error) {
		fail(archive, -error);
	} else if (archive->troubled) {
		message("writing in %s again; %" PRId64 " rows were dropped", archive->folder.path,
			archive->dropped_in_trouble);
		archive->troubled = false;
		archive->dropped_in_trouble = 0;
	}
}

void archive_reopen(struct archive *archive)
{
	const struct log_file *file = &archive->current.file;

	if (!archive->opening || (!archive->folder.suffix && file->name &&
				  log_folder_holds(&archive->folder, file->name, file->fd)))
		return;

	int error = begin_part(archive);

	if (error)
		message("cannot open a new file in %s: %s; mend that, and send SIGHUP again",
			archive->folder.path, log_folder_error(-error));
}

bool archive_is_limited(struct archive_limits limits)
{
	return limits.rotate_bytes || limits.rotate_ns || limits.keep.files || limits.keep.bytes ||
	       limits.keep.age_ns;
}

struct archive *archive_open(const char *pattern, const char *host, struct archive_limits limits,
			     struct row_sink losses)
{
	struct archive *archive = alloc_zeroed(1, sizeof(*archive));

	log_folder_init(&archive->folder, pattern, host, archive_is_limited(limits));
	/* Files go whole, so each must be a small share of what is kept. */
	if (!limits.rotate_bytes)
		limits.rotate_bytes =
			MIN(DEFAULT_ROTATE_BYTES, (limits.keep.bytes ?: UINT64_MAX) / 4);
	if (!limits.rotate_ns)
		limits.rotate_ns = MIN(DEFAULT_ROTATE_NS, limits.keep.age_ns ?: INT64_MAX);
	archive->limits = limits;
	archive->losses = losses;
	archive->host = alloc_string(host);

	int error = -log_file_open(&archive->current.file, &archive->folder);

	if (!error || is_lack_of_room(error))
		return archive;
	message("cannot write %s: %s; %s", pattern, log_folder_error(error),
		safe_path_remedy(
			error, error == EBUSY
				       ? "give -o another path"
				       : "give -o a path in a folder that exists and is writable"));
	archive_close(archive);
	return NULL;
}

void archive_close(struct archive *archive)
{
	if (!archive)
		return;
	if (!archive->committed || archive->is_opening)
		log_file_cancel(&archive->current.file, &archive->folder);
	forget_recording(archive);
	log_folder_clear(&archive->folder);
	free(archive->host);
	free(archive);
}
