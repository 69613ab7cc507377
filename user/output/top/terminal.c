/* top's screen on standard output, through ncurses. */
#include "output/top/terminal.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <dlfcn.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "model/alloc.h"
#include "model/message.h"
#include "model/text.h"
#include "output/top/rescue.h"

/* Loaded on demand, so that the daemon and every child do without it. */
#define LIBRARY "libncursesw.so.6"
#define WARNING_PAIR 1
#define CONTROL_L 12
#define LARGEST_SIDE 2000

/* term.h declares these too, among hundreds of macros such as `columns`. */
int setupterm(const char *name, int fd, int *error);
struct term *set_curterm(struct term *description);
int del_curterm(struct term *description);

#define FUNCTIONS(X)          \
	X(setupterm)          \
	X(set_curterm)        \
	X(del_curterm)        \
	X(tigetstr)           \
	X(newterm)            \
	X(endwin)             \
	X(cbreak)             \
	X(noecho)             \
	X(keypad)             \
	X(nodelay)            \
	X(typeahead)          \
	X(set_escdelay)       \
	X(curs_set)           \
	X(has_colors)         \
	X(start_color)        \
	X(use_default_colors) \
	X(init_pair)          \
	X(resize_term)        \
	X(getmaxx)            \
	X(getmaxy)            \
	X(clearok)            \
	X(werase)             \
	X(wmove)              \
	X(wattrset)           \
	X(waddnstr)           \
	X(wrefresh)           \
	X(wgetch)

struct terminal {
#define POINTER(name) __typeof__(name) *(name);
	FUNCTIONS(POINTER)
#undef POINTER
	WINDOW **window; /* stdscr */
	FILE *keys;	 /* or NULL */
	attr_t warning;
	bool has_begun, is_entered;
};

static bool load(struct terminal *terminal)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	bool loaded = library && (terminal->window = dlsym(library, "stdscr"));

#define RESOLVE(name) loaded = loaded && (terminal->name = dlsym(library, #name));
	FUNCTIONS(RESOLVE)
#undef RESOLVE
	if (!loaded)
		message("printing plain text: %s; install ncurses (libncursesw6 on Debian)",
			dlerror());
	return loaded;
}

static bool is_in_background(void)
{
	pid_t group = tcgetpgrp(STDOUT_FILENO);

	return group > 0 && group != getpgrp();
}

static bool can_address(struct terminal *terminal, const char *name)
{
	int error;

	if (terminal->setupterm(name, STDOUT_FILENO, &error) == OK && terminal->tigetstr("cup"))
		return true;
	message("printing plain text: terminal '%s' is unknown or cannot move its cursor; set TERM",
		name);
	return false;
}

static void do_nothing(int number)
{
	(void)number;
}

/* ncurses takes over, and at times discards, any of these that has its default action. */
static void keep_signals(void)
{
	static const int kept[] = { SIGWINCH, SIGTSTP, SIGCONT };
	struct sigaction action = { .sa_handler = do_nothing };
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		sigaddset(&signals, kept[i]);
		sigaction(kept[i], &action, NULL);
	}
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

struct terminal *terminal_new(void)
{
	static const char *const leaving[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	const char *name = getenv("TERM");

	if (!isatty(STDOUT_FILENO) || !name || !*name || !strcmp(name, "dumb") ||
	    is_in_background())
		return NULL;

	struct terminal *terminal = alloc_zeroed(1, sizeof(*terminal));

	if (!load(terminal) || !can_address(terminal, name)) {
		free(terminal);
		return NULL;
	}
	setlocale(LC_CTYPE, "");
	terminal->keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	keep_signals();
	rescue_prepare(STDOUT_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(leaving); i++)
		if (terminal->tigetstr(leaving[i]))
			rescue_add_sequence(terminal->tigetstr(leaving[i]));
	/* newterm() reads the description again. */
	terminal->del_curterm(terminal->set_curterm(NULL));
	return terminal;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	rescue_now();
	signal(SIGTSTP, SIG_DFL);
	if (terminal->keys && terminal->keys != stdin)
		fclose(terminal->keys);
	free(terminal);
}

static bool begin(struct terminal *terminal)
{
	const char *no_color = getenv("NO_COLOR");

	if (!terminal->newterm(NULL, stdout, terminal->keys ? terminal->keys : stdin))
		return false;
	terminal->cbreak();
	terminal->noecho();
	terminal->keypad(*terminal->window, true);
	terminal->nodelay(*terminal->window, true);
	terminal->typeahead(-1);
	terminal->set_escdelay(50);
	terminal->curs_set(0);
	terminal->warning = A_BOLD;
	if (!(no_color && *no_color) && terminal->has_colors() && terminal->start_color() == OK &&
	    terminal->use_default_colors() == OK &&
	    terminal->init_pair(WARNING_PAIR, COLOR_RED, -1) == OK)
		terminal->warning |= NCURSES_BITS(WARNING_PAIR, 0);
	return true;
}

/* After endwin(), the next refresh takes the screen again. */
bool terminal_enter(struct terminal *terminal)
{
	if (is_in_background())
		return false;
	rescue_arm(true);
	if (!terminal->has_begun)
		terminal->has_begun = begin(terminal);
	terminal->is_entered = terminal->has_begun;
	return terminal->is_entered;
}

void terminal_leave(struct terminal *terminal)
{
	if (terminal->is_entered && !is_in_background())
		terminal->endwin();
	terminal->is_entered = false;
	rescue_arm(false);
}

void terminal_suspend(struct terminal *terminal)
{
	struct sigaction stop = { .sa_handler = SIG_DFL }, kept;
	sigset_t signals;

	terminal_leave(terminal);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaction(SIGTSTP, &stop, &kept);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	sigaction(SIGTSTP, &kept, NULL);
}

void terminal_repaint(struct terminal *terminal)
{
	if (terminal->has_begun)
		terminal->clearok(*terminal->window, true);
}

void terminal_measure(struct terminal *terminal, struct top_frame *frame)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		terminal->resize_term(MIN(size.ws_row, LARGEST_SIDE),
				      MIN(size.ws_col, LARGEST_SIDE));
	frame->width = (size_t)MAX(terminal->getmaxx(*terminal->window), 1);
	frame->height = (size_t)MAX(terminal->getmaxy(*terminal->window), 1);
}

static attr_t attributes_at(const struct terminal *terminal, const struct top_line *line, size_t x)
{
	switch (line->style) {
	case TOP_TITLE:
		return A_BOLD;
	case TOP_HEADING:
		return x >= line->sorted_from && x < line->sorted_to ? A_BOLD | A_UNDERLINE
								     : A_REVERSE;
	case TOP_WARNING:
		return terminal->warning;
	default:
		return A_NORMAL;
	}
}

/*
 * Each character is put where the layout counted it. One that the locale lacks, or gives more or no
 * room, becomes a question mark.
 */
static void draw_line(struct terminal *terminal, int y, const struct top_line *line, size_t width)
{
	WINDOW *window = *terminal->window;
	const char *rest = line->text;

	for (size_t x = 0, cells; x < width && (*rest || line->style == TOP_HEADING); x += cells) {
		const char *text = *rest ? rest : " ";
		size_t length = text_fit(text, 1);
		mbstate_t state = { 0 };
		wchar_t code = 0;

		cells = length ? 1 : 2;
		length = text_fit(text, cells);
		rest += *rest ? length : 0;
		if (mbrtowc(&code, text, length, &state) != length || wcwidth(code) < 1 ||
		    (size_t)wcwidth(code) > cells) {
			text = "??";
			length = cells;
		}
		terminal->wmove(window, y, (int)x);
		terminal->wattrset(window, (int)attributes_at(terminal, line, x));
		terminal->waddnstr(window, text, (int)length);
	}
}

void terminal_draw(struct terminal *terminal, const struct top_frame *frame)
{
	terminal->werase(*terminal->window);
	for (size_t y = 0; y < frame->count; y++)
		draw_line(terminal, (int)y, &frame->lines[y], frame->width);
	terminal->wrefresh(*terminal->window);
}

int terminal_key_fd(const struct terminal *terminal)
{
	return terminal->keys ? fileno(terminal->keys) : -1;
}

int terminal_key(struct terminal *terminal)
{
	static const int keys[][2] = {
		{ ERR, TOP_KEY_NONE },
		{ KEY_UP, TOP_KEY_UP },
		{ KEY_DOWN, TOP_KEY_DOWN },
		{ KEY_LEFT, TOP_KEY_LEFT },
		{ KEY_RIGHT, TOP_KEY_RIGHT },
		{ KEY_PPAGE, TOP_KEY_PAGE_UP },
		{ KEY_NPAGE, TOP_KEY_PAGE_DOWN },
		{ KEY_HOME, TOP_KEY_HOME },
		{ KEY_END, TOP_KEY_END },
	};
	int key = terminal->wgetch(*terminal->window);

	if (key == CONTROL_L)
		terminal_repaint(terminal);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (key == keys[i][0])
			return keys[i][1];
	return key;
}
