/* What the user has chosen to see in top, and the keys that change it. */
#include "output/top/view.h"

#include <string.h>
#include <sys/param.h>

#include "model/alloc.h"

#define LAST_ROW (SIZE_MAX / 2)

const char *const top_help[] = {
	"Left Right < >     sort by the previous or the next column",
	"P K N S T          sort by PID, rank, name, step rate, step time",
	"F M L C I W        first touch, remote share, launches, collectives,",
	"                   ioctls, pending call",
	"r                  reverse the order",
	"Up Down j k        scroll; also PgUp, PgDn, Home and End",
	"Tab                sort and scroll the next table: processes, GPUs, ports",
	"Space p            pause the view; tracing and -o go on",
	"q                  quit",
	"",
	"STEP               the latest complete step, from 0 at the attach",
	"STEP/S TIME        rate and mean time of the latest steps",
	"CPU FAULT/S        CPU time and page faults of all threads in those steps",
	"TOUCH/S            bytes first touched, a second",
	"REMOTE             share of all first touch that landed on another node",
	"LAUNCH/S COLL/S    launches and collectives called, a second",
	"PENDING            a collective or a wait that has not returned",
	"ERRORS             a device's errors since the attach",
	"",
	"- is unknown, ~ an estimate, < and > a bound.",
	NULL,
};

static const struct shortcut {
	int key;
	const char *name;
} shortcuts[] = {
	{ 'P', "pid" },	   { 'K', "rank" },    { 'N', "name" },	       { 'S', "rate" },
	{ 'T', "time" },   { 'F', "touch" },   { 'M', "remote" },      { 'L', "launches" },
	{ 'I', "ioctls" }, { 'W', "pending" }, { 'C', "collectives" },
};

bool top_view_sort_by(struct top_view *view, const char *name)
{
	bool is_reversed = *name == '-', found = false;

	for (size_t id = 0; id < LIVE_TABLES; id++) {
		for (size_t i = 0; i < top_tables[id].count; i++) {
			if (strcmp(name + is_reversed, top_tables[id].columns[i].name) != 0)
				continue;
			view->orders[id] = (struct top_order){ i, is_reversed };
			view->first = 0;
			found = true;
		}
	}
	return found;
}

void top_view_init(struct top_view *view)
{
	*view = (struct top_view){ 0 };
	top_view_sort_by(view, "rate");
}

void top_view_settle(struct top_view *view, const struct live_picture *picture)
{
	for (size_t i = 0; i < LIVE_TABLES && !picture->tables[view->focus].count; i++)
		view->focus = (view->focus + 1) % LIVE_TABLES;
}

static void move_sort(struct top_view *view, int by)
{
	struct top_order *order = &view->orders[view->focus];
	size_t count = top_tables[view->focus].count;

	*order = (struct top_order){ .column = (order->column + (by < 0 ? count - 1 : 1)) % count };
	view->first = 0;
}

bool top_view_press(struct top_view *view, const struct live_picture *picture, int key)
{
	if (view->shows_help) {
		view->shows_help = false;
		return true;
	}
	switch (key) {
	case 'q':
	case 'Q':
		return false;
	case 'h':
	case '?':
		view->shows_help = true;
		break;
	case ' ':
	case 'p':
		view->is_paused = !view->is_paused;
		break;
	case 'r':
	case 'R':
		view->orders[view->focus].is_reversed ^= true;
		view->first = 0;
		break;
	case '\t':
		view->focus = (view->focus + 1) % LIVE_TABLES;
		view->first = 0;
		if (picture)
			top_view_settle(view, picture);
		break;
	case '<':
	case TOP_KEY_LEFT:
		move_sort(view, -1);
		break;
	case '>':
	case TOP_KEY_RIGHT:
		move_sort(view, 1);
		break;
	case 'k':
	case TOP_KEY_UP:
		view->first -= view->first > 0;
		break;
	case 'j':
	case TOP_KEY_DOWN:
		view->first++;
		break;
	case TOP_KEY_PAGE_UP:
		view->first -= MIN(view->first, view->page);
		break;
	case TOP_KEY_PAGE_DOWN:
		view->first += view->page;
		break;
	case TOP_KEY_HOME:
		view->first = 0;
		break;
	case TOP_KEY_END:
		view->first = LAST_ROW;
		break;
	default:
		for (size_t i = 0; i < ARRAY_SIZE(shortcuts); i++)
			if (key == shortcuts[i].key)
				top_view_sort_by(view, shortcuts[i].name);
	}
	return true;
}
