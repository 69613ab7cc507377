/* Lays a live picture out as lines of text, for a screen or a pipe. */
#include "output/top/frame.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/text.h"
#include "output/screen.h"
#include "output/top/grid.h"

#define ELLIPSIS "..."
#define TABLE_MARGIN 2 /* a blank line and the heading */
#define LEAST_ROWS 3   /* of the focused table, before others get any */

struct top_line *top_frame_add(struct top_frame *frame, enum top_style style, const char *format,
			       ...)
{
	struct top_line *line = ARRAY_PUSH(frame->lines, frame->count, frame->capacity);
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	*line = (struct top_line){ .text = text_for_terminal(text ? text : ""), .style = style };
	free(text);
	if (text_width(line->text) > frame->width) {
		size_t dots = MIN(strlen(ELLIPSIS), frame->width);

		text = line->text;
		line->text = alloc_printf("%.*s%.*s", (int)text_fit(text, frame->width - dots),
					  text, (int)dots, ELLIPSIS);
		free(text);
	}
	return line;
}

static void add_blank(struct top_frame *frame)
{
	top_frame_add(frame, TOP_PLAIN, "%s", "");
}

static void cut_to(struct top_frame *frame, size_t count)
{
	while (frame->count > count)
		free(frame->lines[--frame->count].text);
}

void top_frame_clear(struct top_frame *frame)
{
	cut_to(frame, 0);
	free(frame->lines);
}

static void add_title(struct top_frame *frame, const struct live_picture *picture)
{
	time_t now = picture->time_ns / NS_PER_S;
	long long seconds = picture->elapsed_ns / NS_PER_S;
	char clock[16] = "";
	struct tm parts;

	if (localtime_r(&now, &parts))
		strftime(clock, sizeof(clock), "%T", &parts);
	top_frame_add(frame, TOP_TITLE, "stepscope top  %s  +%lld:%02lld:%02lld  %s  %s", clock,
		      seconds / 3600, seconds / 60 % 60, seconds % 60, picture->host,
		      picture->target);
}

static void add_host(struct top_frame *frame, const struct live_picture *picture)
{
	double used = picture->memory_total - picture->memory_available;
	char *list = NULL;

	if (isnan(picture->cpu_share))
		screen_list(&list, ", ", "CPU -");
	else
		screen_list(&list, ", ", "CPU %.0f%%", 100 * picture->cpu_share);
	if (used >= 0)
		screen_list(&list, ", ", "memory %s of %s", words_bytes_short((uint64_t)used).text,
			    words_bytes_short((uint64_t)picture->memory_total).text);
	else
		screen_list(&list, ", ", "memory -");
	if (!isnan(picture->overhead_share))
		screen_list(&list, ", ", "overhead ~%.1f%%", 100 * picture->overhead_share);
	top_frame_add(frame, TOP_PLAIN, "Host: %s; rates over %s%s", list,
		      words_duration((uint64_t)picture->interval_ns).text,
		      picture->lossy_intervals ? "" : "; no loss");
	free(list);
}

static void add_pending(struct top_frame *frame, const struct live_table *processes)
{
	const struct live_item *longest = NULL;
	size_t count = 0;

	for (size_t i = 0; i < processes->count; i++) {
		const struct live_item *item = &processes->items[i];

		if (isnan(item->values[LIVE_PENDING_NS]))
			continue;
		count++;
		if (!longest || item->values[LIVE_PENDING_NS] > longest->values[LIVE_PENDING_NS])
			longest = item;
	}
	if (longest)
		top_frame_add(frame, TOP_WARNING,
			      "Pending: %zu of %zu; longest is pid %.0f, in %s for %.1s%s", count,
			      processes->count, longest->values[LIVE_PID],
			      longest->texts[LIVE_STATE], &longest->marks[LIVE_PENDING_NS],
			      words_duration((uint64_t)longest->values[LIVE_PENDING_NS]).text);
}

static void add_caveats(struct top_frame *frame, const struct live_picture *picture)
{
	if (picture->has_lost)
		top_frame_add(frame, TOP_WARNING, "Lost now, so rates may be low: %s",
			      picture->latest_loss);
	else if (picture->lossy_intervals)
		top_frame_add(frame, TOP_PLAIN, "Lost earlier, in %s of the intervals; last: %s",
			      words_count(picture->lossy_intervals).text, picture->latest_loss);
	if (picture->is_thinned)
		top_frame_add(
			frame, TOP_WARNING,
			"Estimates: --max-overhead has probes off for a part of the time (~)");
	if (picture->is_folded)
		top_frame_add(frame, TOP_WARNING,
			      "Folded: some counts have no process, so rates are low; raise "
			      "--max-keys");
}

/* The other tables share up to half of the room, or all that the focused one leaves. */
static void share_rows(const struct live_picture *picture, enum live_table_id focus, size_t room,
		       size_t rows[LIVE_TABLES])
{
	size_t own = picture->tables[focus].count;

	room -= MIN(room, TABLE_MARGIN);

	size_t spare = room - MIN(room, MIN(own, MAX(room / 2, LEAST_ROWS)));

	for (bool grew = true; grew;) {
		grew = false;
		for (size_t id = 0; id < LIVE_TABLES; id++) {
			size_t cost = rows[id] ? 1 : 1 + TABLE_MARGIN;

			if (id == focus || rows[id] == picture->tables[id].count || cost > spare)
				continue;
			rows[id]++;
			spare -= cost;
			room -= cost;
			grew = true;
		}
	}
	rows[focus] = MIN(own, room);
}

static void add_footer(struct top_frame *frame, const struct live_picture *picture,
		       const struct top_view *view, const size_t rows[LIVE_TABLES])
{
	const struct top_table *table = &top_tables[view->focus];
	struct top_order order = view->orders[view->focus];
	char *list = NULL;

	screen_list(&list, "", "%s%s %zu-%zu of %zu by %s%s", view->is_paused ? "PAUSED  " : "",
		    table->plural, view->first + (view->page > 0), view->first + view->page,
		    picture->tables[view->focus].count, order.is_reversed ? "-" : "",
		    table->columns[order.column].name);
	for (size_t id = 0; id < LIVE_TABLES; id++)
		if (id != view->focus && rows[id] < picture->tables[id].count)
			screen_list(&list, ", ", "%zu more %s (Tab)",
				    picture->tables[id].count - rows[id], top_tables[id].plural);
	top_frame_add(frame, TOP_HEADING, "%s | h help  q quit  <> sort  r reverse", list);
	free(list);
}

static void add_tables(struct top_frame *frame, const struct live_picture *picture,
		       struct top_view *view)
{
	size_t rows[LIVE_TABLES] = { 0 }, body = frame->height - 1;

	top_view_settle(view, picture);
	share_rows(picture, view->focus, body - MIN(body, frame->count), rows);
	view->page = rows[view->focus];
	view->first = MIN(view->first, picture->tables[view->focus].count - view->page);
	for (enum live_table_id id = 0; id < LIVE_TABLES; id++) {
		if (!rows[id])
			continue;
		add_blank(frame);
		top_grid_add(frame, picture, id, view->orders[id],
			     id == view->focus ? view->first : 0, rows[id]);
	}
	if (frame->height == TOP_UNLIMITED || !body)
		return;
	cut_to(frame, body);
	while (frame->count < body)
		add_blank(frame);
	add_footer(frame, picture, view, rows);
}

void top_frame_fill(struct top_frame *frame, const struct live_picture *picture,
		    struct top_view *view, const char *message)
{
	if (view->shows_help) {
		top_frame_add(frame, TOP_TITLE, "stepscope top: help. Any key returns.");
		add_blank(frame);
		for (const char *const *line = top_help; *line; line++)
			top_frame_add(frame, TOP_PLAIN, "%s", *line);
	} else if (!picture) {
		top_frame_add(frame, TOP_TITLE, "stepscope top  waiting for the first interval");
	} else {
		add_title(frame, picture);
		add_host(frame, picture);
		add_caveats(frame, picture);
		add_pending(frame, &picture->tables[LIVE_PROCESSES]);
		if (message && *message)
			top_frame_add(frame, TOP_PLAIN, "Note: %s", message);
		add_tables(frame, picture, view);
	}
	cut_to(frame, frame->height);
}
