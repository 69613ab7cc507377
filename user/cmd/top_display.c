/* Shows top's pictures and messages from a thread, so that a stalled reader never holds the trace.
 */
#include "cmd/top_display.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "output/top/terminal.h"

#define MAX_HELD_BYTES (64 << 10)
#define MAX_NOTE_BYTES 1024
#define PATIENCE_NS (2 * NS_PER_S)
/* No signal tells a running program that it has come to the foreground. */
#define BACKGROUND_POLL_MS 250

struct top_display {
	struct terminal *terminal; /* NULL for plain text */
	int fd, wake_fd, signal_fd;
	pthread_t thread;
	bool is_running;

	/* The thread's own. */
	struct top_view view;
	struct live_picture *shown;
	char printed_note[MAX_NOTE_BYTES];
	bool has_quit, has_no_keys;
	int error;

	pthread_mutex_t lock; /* for the rest; never held during output */
	struct live_picture *offered;
	char held[MAX_HELD_BYTES];
	size_t held_bytes, dropped;
	char note[MAX_NOTE_BYTES];
	bool has_spoken, is_closing;
};

struct top_display *top_display_new(const struct top_view *view, int fd, bool may_draw)
{
	struct top_display *display = alloc_zeroed(1, sizeof(*display));
	sigset_t signals;

	display->view = *view;
	display->fd = fd;
	pthread_mutex_init(&display->lock, NULL);
	display->terminal = may_draw ? terminal_new() : NULL;
	sigemptyset(&signals);
	if (display->terminal) {
		sigaddset(&signals, SIGWINCH);
		sigaddset(&signals, SIGTSTP);
		sigaddset(&signals, SIGCONT);
	}
	display->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	display->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	if (display->signal_fd >= 0 && display->wake_fd >= 0)
		return display;
	message("cannot wait for events: %s; raise the limit on open files", strerror(errno));
	top_display_free(display);
	return NULL;
}

void top_display_free(struct top_display *display)
{
	/* A thread that is stuck in a write still has it. */
	if (!display || display->is_running)
		return;
	terminal_free(display->terminal);
	live_picture_free(display->shown);
	live_picture_free(display->offered);
	close(display->signal_fd);
	close(display->wake_fd);
	free(display);
}

void top_display_offer(struct top_display *display, struct live_picture *picture)
{
	pthread_mutex_lock(&display->lock);
	live_picture_free(display->offered);
	display->offered = picture;
	pthread_mutex_unlock(&display->lock);
	eventfd_write(display->wake_fd, 1);
}

void top_display_note(struct top_display *display, const char *text)
{
	pthread_mutex_lock(&display->lock);
	snprintf(display->note, sizeof(display->note), "%s", text);
	pthread_mutex_unlock(&display->lock);
}

static void hold_message(void *context, const char *text)
{
	struct top_display *display = context;

	pthread_mutex_lock(&display->lock);

	size_t room = sizeof(display->held) - display->held_bytes;
	size_t length = (size_t)snprintf(display->held + display->held_bytes, room,
					 MESSAGE_PREFIX "%s\n", text);

	if (length < room)
		display->held_bytes += length;
	else
		display->dropped++;
	if (display->terminal && display->has_spoken)
		snprintf(display->note, sizeof(display->note), "%s", text);
	display->has_spoken = true;
	pthread_mutex_unlock(&display->lock);
	eventfd_write(display->wake_fd, 1);
}

/* Returns 0 or an errno. */
static int write_all(int fd, const char *text, size_t size)
{
	while (size) {
		ssize_t written = write(fd, text, size);

		if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (written < 0 && errno != EINTR)
			return errno;
		if (written > 0) {
			text += written;
			size -= (size_t)written;
		}
	}
	return 0;
}

static void print_messages(struct top_display *display)
{
	pthread_mutex_lock(&display->lock);

	struct words dropped = words_count(display->dropped);
	char *text = alloc_printf("%.*s%s%s%s", (int)display->held_bytes, display->held,
				  display->dropped ? MESSAGE_PREFIX : "",
				  display->dropped ? dropped.text : "",
				  display->dropped ? " more messages were not kept\n" : "");

	display->held_bytes = display->dropped = 0;
	pthread_mutex_unlock(&display->lock);
	write_all(STDERR_FILENO, text, strlen(text));
	free(text);
}

static void quit(struct top_display *display)
{
	pthread_mutex_lock(&display->lock);
	if (!display->is_closing && !display->has_quit)
		kill(getpid(), SIGTERM);
	pthread_mutex_unlock(&display->lock);
	display->has_quit = true;
}

static void print_block(struct top_display *display, const char *note)
{
	struct top_frame frame = { .width = TOP_UNLIMITED, .height = TOP_UNLIMITED };
	struct winsize window;
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return;
	if (ioctl(display->fd, TIOCGWINSZ, &window) == 0 && window.ws_col)
		frame.width = window.ws_col;
	top_frame_fill(&frame, display->shown, &display->view,
		       strcmp(note, display->printed_note) != 0 ? note : NULL);
	snprintf(display->printed_note, sizeof(display->printed_note), "%s", note);
	for (size_t i = 0; i < frame.count; i++)
		fprintf(out, "%s\n", frame.lines[i].text);
	fputc('\n', out);
	fclose(out);
	top_frame_clear(&frame);
	display->error = write_all(display->fd, text, size);
	free(text);
	if (display->error)
		quit(display);
}

static bool draw(struct top_display *display, const char *note)
{
	struct top_frame frame = { 0 };

	if (display->has_quit || !terminal_enter(display->terminal))
		return false;
	terminal_measure(display->terminal, &frame);
	top_frame_fill(&frame, display->shown, &display->view, note);
	terminal_draw(display->terminal, &frame);
	top_frame_clear(&frame);
	return true;
}

static void read_keys(struct top_display *display, short events)
{
	display->has_no_keys = events & (POLLHUP | POLLERR | POLLNVAL);
	for (int key; !display->has_no_keys && !display->has_quit &&
		      (key = terminal_key(display->terminal)) != TOP_KEY_NONE;) {
		if (top_view_press(&display->view, display->shown, key))
			continue;
		quit(display);
		terminal_leave(display->terminal);
	}
}

static void await_news(struct top_display *display, bool has_screen)
{
	bool wants_keys = has_screen && !display->has_no_keys;
	struct pollfd fds[] = {
		{ .fd = display->wake_fd, .events = POLLIN },
		{ .fd = display->signal_fd, .events = POLLIN },
		{ .fd = wants_keys ? terminal_key_fd(display->terminal) : -1, .events = POLLIN },
		{ .fd = display->has_quit ? -1 : display->fd },
	};
	struct signalfd_siginfo signal;
	eventfd_t unused;

	poll(fds, ARRAY_SIZE(fds), display->terminal && !has_screen ? BACKGROUND_POLL_MS : -1);
	eventfd_read(display->wake_fd, &unused);
	if (fds[3].revents)
		quit(display);
	if (fds[2].revents)
		read_keys(display, fds[2].revents);
	while (read(display->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGTSTP)
			terminal_suspend(display->terminal);
		terminal_repaint(display->terminal);
	}
}

static void *run(void *context)
{
	struct top_display *display = context;
	bool holds_messages = display->terminal && isatty(STDERR_FILENO);

	/* The line that starts "tracing" belongs before the screen. */
	poll(&(struct pollfd){ .fd = display->wake_fd, .events = POLLIN }, 1, -1);
	print_messages(display);
	for (;;) {
		char note[MAX_NOTE_BYTES];

		pthread_mutex_lock(&display->lock);

		bool is_closing = display->is_closing;
		bool is_fresh = display->offered && !(display->view.is_paused && display->shown);

		if (is_fresh) {
			live_picture_free(display->shown);
			display->shown = display->offered;
			display->offered = NULL;
		}
		memcpy(note, display->note, sizeof(note));
		pthread_mutex_unlock(&display->lock);

		if (!holds_messages)
			print_messages(display);
		if (!display->terminal && is_fresh && !display->has_quit)
			print_block(display, note);
		if (is_closing)
			break;
		await_news(display, display->terminal && draw(display, note));
	}
	if (display->terminal)
		terminal_leave(display->terminal);
	print_messages(display);
	return NULL;
}

bool top_display_start(struct top_display *display)
{
	int error = pthread_create(&display->thread, NULL, run, display);

	if (error) {
		message("cannot start a thread: %s; raise the limit on processes", strerror(error));
		return false;
	}
	display->is_running = true;
	message_divert(hold_message, display);
	return true;
}

/* The signal that ended the trace may have come twice; only a later one is to end the program. */
static int join(struct top_display *display, bool is_patient)
{
	struct timespec deadline = timespec_of(clock_ns(CLOCK_REALTIME) + PATIENCE_NS);
	sigset_t stops, before;
	int error = pthread_timedjoin_np(display->thread, NULL, &deadline);

	if (!error)
		return 0;
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	while (sigtimedwait(&stops, NULL, &(struct timespec){ 0 }) > 0)
		is_patient = false;
	pthread_sigmask(SIG_UNBLOCK, &stops, &before);
	if (!is_patient)
		return error;
	error = pthread_join(display->thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

/* The trace may have been ending anyway, and left the signal pending. */
static void withdraw_quit(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigtimedwait(&signals, NULL, &(struct timespec){ 0 });
}

bool top_display_stop(struct top_display *display, bool is_patient)
{
	if (!display->is_running)
		return true;
	pthread_mutex_lock(&display->lock);
	display->is_closing = true;
	pthread_mutex_unlock(&display->lock);
	eventfd_write(display->wake_fd, 1);
	display->is_running = join(display, is_patient) != 0;
	message_divert(NULL, NULL);
	if (display->is_running)
		return true;
	terminal_free(display->terminal);
	display->terminal = NULL;
	if (display->has_quit)
		withdraw_quit();
	print_messages(display);
	if (!display->error || display->error == EPIPE)
		return true;
	message("cannot write the view: %s; send it elsewhere", strerror(display->error));
	return false;
}
