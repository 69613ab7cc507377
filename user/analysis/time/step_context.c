/* Keeps what a rank's step rows do not say: its lines, its calls by name, and its GPU. */
#include "analysis/time/step_context.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/time/gpu_history.h"
#include "model/alloc.h"
#include "model/clock.h"

/* The limits are for each recording, up to this many. */
#define MOST_RECORDINGS 32
#define TABLE_BYTES (1 << 20)
#define MOMENTS 32768
#define SHORTEST_LONG_CALL_NS (5 * NS_PER_MS)
#define LONGEST_NAME 200

struct process_key {
	const char *recording;
	int64_t key;
};

struct process_context {
	int64_t tid; /* of its latest step row that has one; else 0 */
	bool has_lines;
	struct subject *subjects;
};

/* A line of one thread, or a name of calls. */
struct subject_key {
	const struct process_context *process;
	const void *what; /* a struct site_ref, or text */
	int64_t tid, kind;
};

struct subject {
	const struct subject_key *key;
	double calls, timed, ns;
	struct subject *next; /* of its process */
};

/* A line's time in a step, or the longest call of an interval. */
struct moment {
	const struct subject *subject;
	int64_t ns;
	int64_t at; /* the step, or the interval's end */
	int64_t interval_ns;
};

struct step_context {
	struct interner texts, processes, subjects;
	struct moment *moments;
	size_t moment_count, moment_capacity;
	size_t scale;
	struct gpu_histories gpus;
};

struct step_context *step_context_new(void)
{
	struct step_context *fold = alloc_zeroed(1, sizeof(*fold));

	fold->processes.value_size = sizeof(struct process_context);
	fold->subjects.value_size = sizeof(struct subject);
	return fold;
}

void step_context_free(struct step_context *fold)
{
	if (!fold)
		return;
	interner_clear(&fold->texts);
	interner_clear(&fold->processes);
	interner_clear(&fold->subjects);
	gpu_histories_clear(&fold->gpus);
	free(fold->moments);
	free(fold);
}

static const struct interned *get(const struct step_context *fold, struct interner *table,
				  const void *key, size_t size)
{
	return table->bytes < fold->scale * TABLE_BYTES ? interner_get(table, key, size)
							: interner_find(table, key, size);
}

static const char *keep(struct step_context *fold, const char *text, size_t longest)
{
	const struct interned *item =
		text ? get(fold, &fold->texts, text, strnlen(text, longest)) : NULL;

	return item ? item->key : NULL;
}

static struct process_context *process_of(struct step_context *fold, const struct row *row)
{
	struct process_key key = { keep(fold, row_text(row, COL_RECORDING), TABLE_BYTES),
				   row_integer(row, COL_KEY) };
	const struct interned *item = key.recording && row_has(row, COL_KEY)
					      ? get(fold, &fold->processes, &key, sizeof(key))
					      : NULL;

	return item ? item->value : NULL;
}

static struct subject *subject_of(struct step_context *fold, struct process_context *process,
				  const struct row *row, const void *what)
{
	struct subject_key key = { process, what, row_integer(row, COL_TID), row->kind };
	const struct interned *item = what ? get(fold, &fold->subjects, &key, sizeof(key)) : NULL;
	struct subject *subject = item ? item->value : NULL;

	if (subject && !subject->key) {
		subject->key = item->key;
		subject->next = process->subjects;
		process->subjects = subject;
	}
	return subject;
}

static int longest_first(const void *left, const void *right)
{
	int64_t a = ((const struct moment *)left)->ns, b = ((const struct moment *)right)->ns;

	return (a < b) - (a > b);
}

/* What makes a step slow is long, so the shorter half goes when there is no room. */
static void add_moment(struct step_context *fold, struct moment moment)
{
	if (fold->moment_count >= fold->scale * MOMENTS) {
		qsort(fold->moments, fold->moment_count, sizeof(moment), longest_first);
		fold->moment_count /= 2;
	}
	*ARRAY_PUSH(fold->moments, fold->moment_count, fold->moment_capacity) = moment;
}

static void add_line(struct step_context *fold, const struct totals *totals, const struct row *row)
{
	struct process_context *process = process_of(fold, row);
	int64_t ns = row_integer(row, row->kind == KIND_BLOCKED ? COL_BLOCKED_NS : COL_CPU_NS);

	if (!process)
		return;
	process->has_lines = true;
	if (ns <= 0 || !row_has(row, COL_STEP) ||
	    (process->tid && process->tid != row_integer(row, COL_TID)))
		return;

	struct subject *subject =
		subject_of(fold, process, row, site_table_refer(totals->sites, row));

	if (!subject)
		return;
	subject->ns += (double)ns;
	add_moment(fold, (struct moment){ subject, ns, row_integer(row, COL_STEP), 0 });
}

static const char *name_of(struct step_context *fold, const struct row *row)
{
	const char *name = row_text(row, COL_NAME), *api = row_text(row, COL_API);

	if (row->kind == KIND_LAUNCH)
		return api ? keep(fold, name ? name : "", LONGEST_NAME) : NULL;
	if (row->kind != KIND_IOCTL)
		return keep(fold, name ? name : api, LONGEST_NAME);

	const char *device = row_text(row, COL_DEVICE);
	char text[LONGEST_NAME], command[24];

	snprintf(command, sizeof(command), "%#llx", (unsigned long long)row_hex(row, COL_CMD));
	snprintf(text, sizeof(text), "%s on %s", name ? name : command, device ? device : "?");
	return device && row_has(row, COL_CMD) ? keep(fold, text, LONGEST_NAME) : NULL;
}

static double amount(const struct row *row, enum column_id column)
{
	return fmax((double)row_integer(row, column), 0);
}

static void add_calls(struct step_context *fold, const struct row *row)
{
	struct process_context *process = process_of(fold, row);
	struct subject *subject =
		process ? subject_of(fold, process, row, name_of(fold, row)) : NULL;

	if (!subject)
		return;
	subject->calls += amount(row, COL_CALLS);
	subject->timed += amount(row, COL_RETURNS);
	subject->ns += amount(row, COL_HOST_TOTAL_NS) + amount(row, COL_TOTAL_NS);
	if (row_integer(row, COL_MAX_NS) >= SHORTEST_LONG_CALL_NS)
		add_moment(fold,
			   (struct moment){ subject, row_integer(row, COL_MAX_NS),
					    row->timestamp_ns, row_integer(row, COL_INTERVAL_NS) });
}

void step_context_add(struct step_context *fold, const struct totals *totals, const struct row *row)
{
	struct process_context *process;

	switch (row->kind) {
	case KIND_HEADER:
		fold->scale = MIN(tally_count(&totals->recordings), MOST_RECORDINGS);
		break;
	case KIND_STEP:
		process = row_has(row, COL_TID) ? process_of(fold, row) : NULL;
		if (process)
			process->tid = row_integer(row, COL_TID);
		break;
	case KIND_CPU_SAMPLE:
	case KIND_BLOCKED:
		add_line(fold, totals, row);
		break;
	case KIND_LAUNCH:
	case KIND_COPY:
	case KIND_SYNC:
	case KIND_RANGE:
	case KIND_IOCTL:
		add_calls(fold, row);
		break;
	case KIND_GPU:
	case KIND_GPU_PROCESS:
		gpu_histories_add(&fold->gpus, row, fold->scale);
		break;
	default:
		break;
	}
}

void step_context_finish(struct step_context *fold, const struct totals *totals)
{
	(void)fold, (void)totals;
}

static const struct process_context *find(const struct totals *totals,
					  const struct cluster_rank *rank)
{
	static const struct process_context nothing;
	const struct step_context *fold = totals->step_context;
	const struct interned *item =
		interner_find(&fold->texts, rank->recording, strlen(rank->recording));
	struct process_key key = { item ? item->key : NULL, rank->key };

	item = interner_find(&fold->processes, &key, sizeof(key));
	return item ? item->value : &nothing;
}

bool context_has_lines(const struct totals *totals, const struct cluster_rank *rank)
{
	return find(totals, rank)->has_lines;
}

/* NULL unless it is a line of the stepping thread, which in an older recording is the main one. */
static const struct site_frame *line_of(const struct subject *subject,
					const struct cluster_rank *rank)
{
	const struct subject_key *key = subject->key;

	if ((key->kind != KIND_CPU_SAMPLE && key->kind != KIND_BLOCKED) ||
	    key->tid != (key->process->tid ? key->process->tid : rank->pid))
		return NULL;
	return site_label(site_of(key->what));
}

struct lines {
	struct context_line *items;
	size_t count, capacity;
};

static void lines_add(struct lines *lines, const struct site_frame *frame, double ns)
{
	if (frame)
		*ARRAY_PUSH(lines->items, lines->count, lines->capacity) =
			(struct context_line){ frame, ns };
}

static int compare_lines(const void *left, const void *right)
{
	return site_frame_compare(((const struct context_line *)left)->frame,
				  ((const struct context_line *)right)->frame);
}

/* Sums by line, and frees the list. */
static struct context_line lines_take_heaviest(struct lines *lines)
{
	struct context_line heaviest = { 0 };
	double sum = 0;

	if (lines->count)
		qsort(lines->items, lines->count, sizeof(*lines->items), compare_lines);
	for (size_t i = 0; i < lines->count; i++) {
		sum += lines->items[i].ns;
		if (i + 1 < lines->count && lines->items[i + 1].frame == lines->items[i].frame)
			continue;
		if (sum > heaviest.ns)
			heaviest = (struct context_line){ lines->items[i].frame, sum };
		sum = 0;
	}
	free(lines->items);
	return heaviest;
}

struct context_line context_heaviest_line(const struct totals *totals,
					  const struct cluster_rank *rank)
{
	struct lines lines = { 0 };

	for (const struct subject *each = find(totals, rank)->subjects; each; each = each->next)
		lines_add(&lines, line_of(each, rank), each->ns);
	return lines_take_heaviest(&lines);
}

struct context_line context_line_of_step(const struct totals *totals,
					 const struct cluster_rank *rank,
					 const struct cluster_step *step, double steps)
{
	const struct process_context *process = find(totals, rank);
	const struct step_context *fold = totals->step_context;
	struct lines lines = { 0 };
	double others = fmax(steps - 1, 1);

	for (const struct subject *each = process->subjects; each; each = each->next)
		lines_add(&lines, line_of(each, rank), -each->ns / others);
	for (size_t i = 0; i < fold->moment_count; i++) {
		const struct moment *moment = &fold->moments[i];

		if (moment->at == step->number && moment->subject->key->process == process)
			lines_add(&lines, line_of(moment->subject, rank),
				  (double)moment->ns * (1 + 1 / others));
	}
	return lines_take_heaviest(&lines);
}

struct context_calls context_calls(const struct totals *totals, const struct cluster_rank *rank,
				   enum kind_id kind, struct context_calls *top)
{
	struct context_calls sum = { 0 };

	*top = sum;
	for (const struct subject *each = find(totals, rank)->subjects; each; each = each->next) {
		if (each->key->kind != kind)
			continue;
		sum.calls += each->calls;
		sum.timed += each->timed;
		sum.ns += each->ns;
		if (kind == KIND_LAUNCH ? each->calls > top->calls : each->ns > top->ns)
			*top = (struct context_calls){ each->key->what, each->calls, each->timed,
						       each->ns };
	}
	return sum;
}

struct context_calls context_long_call(const struct totals *totals, const struct cluster_rank *rank,
				       const struct cluster_step *step, enum kind_id kind,
				       double least_ns, double steps)
{
	const struct process_context *process = find(totals, rank);
	const struct step_context *fold = totals->step_context;
	struct context_calls found = { 0 };

	for (size_t i = 0; i < fold->moment_count; i++) {
		const struct moment *moment = &fold->moments[i];
		const struct subject *subject = moment->subject;
		double ns = (double)moment->ns;

		if (subject->key->process != process || subject->key->kind != kind)
			continue;

		double end_ns = (double)cluster_clock_time(rank->clock, moment->at) -
				(double)step->start_ns;
		double usual_ns = (subject->ns - ns) / fmax(fmax(subject->calls, steps) - 1, 1);

		if (end_ns >= ns &&
		    end_ns - (double)moment->interval_ns <= (double)step->duration_ns &&
		    moment->ns <= step->duration_ns && ns - usual_ns >= least_ns &&
		    (!found.name || ns < found.ns))
			found = (struct context_calls){ subject->key->what, 1, 1, ns };
	}
	return found;
}

const struct gpu_history *context_gpu(const struct totals *totals, const struct cluster_rank *rank)
{
	return gpu_histories_find(&totals->step_context->gpus, rank->recording, rank->pid);
}
