/* Gives the terminal back when stepscope ends without closing its screen. */
#include "output/top/rescue.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "model/alloc.h"

/* A signal handler has no argument to find this by. */
static struct {
	int fd, quick_fd;
	struct termios modes;
	char sequence[256];
	atomic_bool is_armed;
} saved;

void rescue_now(void)
{
	if (!atomic_exchange(&saved.is_armed, false))
		return;
	(void)!write(saved.quick_fd, saved.sequence, strlen(saved.sequence));
	tcsetattr(saved.fd, TCSANOW, &saved.modes);
}

static void on_fatal_signal(int number)
{
	rescue_now();
	raise(number);
}

static void catch_fatal(int number)
{
	struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND }, old;

	if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}

void rescue_prepare(int fd)
{
	static const int fatal[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGILL,	 SIGTRAP,   SIGABRT,
				     SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2,   SIGALRM,
				     SIGTERM, SIGXCPU, SIGSYS,	SIGPROF, SIGVTALRM, SIGPWR };
	char path[32];

	/* Opened anew, because O_NONBLOCK on `fd` would reach all who share it. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	saved.quick_fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (saved.quick_fd < 0)
		saved.quick_fd = open("/dev/tty", O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	saved.fd = fd;
	tcgetattr(fd, &saved.modes);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		catch_fatal(fatal[i]);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		catch_fatal(number);
	atexit(rescue_now);
}

void rescue_add_sequence(const char *sequence)
{
	size_t used = strlen(saved.sequence);

	/* $<N> asks curses for a delay, and is not for the terminal. */
	snprintf(saved.sequence + used, sizeof(saved.sequence) - used, "%.*s",
		 (int)strcspn(sequence, "$"), sequence);
}

void rescue_arm(bool is_armed)
{
	saved.is_armed = is_armed;
}
