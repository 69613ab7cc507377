/* Starts the child that polls the fabric, and replaces one that ends or hangs. */
#include "source/fabric/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "probe/own_child.h"
#include "source/fabric/poller.h"

#define DEFAULT_RATE 2000

/* Without a sign of life. A query times out long before, but a discovery gives no sign. */
#define PATIENCE_NS (5 * NS_PER_S)
#define DISCOVERY_PATIENCE_NS (300 * NS_PER_S)
#define LONG_DISCOVERY_NS (20 * NS_PER_S)
#define EXIT_PATIENCE_NS (100 * NS_PER_MS)
#define LEAST_PAUSE_NS (NS_PER_S / 4)
#define LONGEST_PAUSE_NS (60 * NS_PER_S)

/* These put a child on a simulated fabric if stepscope is on one, also in a sanitizer's build. */
static const char *const inherited[] = { "LD_PRELOAD",	      "SIM_HOST",	   "IBSIM_SOCKNAME",
					 "IBSIM_SERVER_NAME", "IBSIM_SERVER_PORT", "ASAN_OPTIONS" };

static bool has_ended(pid_t pid, int64_t patience_ns)
{
	int64_t deadline_ns = monotonic_ns() + patience_ns;

	while (!waitpid(pid, NULL, WNOHANG)) {
		if (monotonic_ns() >= deadline_ns)
			return false;
		sleep_ns(NS_PER_MS);
	}
	return true;
}

static void end_child(struct supervisor *supervisor, int64_t grace_ns)
{
	if (!supervisor->pid)
		return;
	close(supervisor->socket);
	if (!has_ended(supervisor->pid, grace_ns)) {
		kill(supervisor->pid, SIGKILL);
		if (!has_ended(supervisor->pid, EXIT_PATIENCE_NS))
			supervisor->unburied = supervisor->pid;
	}
	supervisor->pid = 0;
}

static void fail(struct supervisor *supervisor, const char *why, bool may_pass)
{
	end_child(supervisor, 0);
	snprintf(supervisor->why, sizeof(supervisor->why), "%.*s", FABRIC_WHY_SIZE - 1, why);
	supervisor->may_pass = may_pass;
	supervisor->pause_ns = MIN(MAX(2 * supervisor->pause_ns, LEAST_PAUSE_NS), LONGEST_PAUSE_NS);
	supervisor->restart_ns = monotonic_ns() + supervisor->pause_ns;
}

static void fail_to_start(struct supervisor *supervisor, int error)
{
	char why[FABRIC_WHY_SIZE];

	snprintf(why, sizeof(why),
		 "cannot start a process: %s; raise the limits on processes, memory and open files",
		 strerror(error));
	fail(supervisor, why, false);
}

static void start_child(struct supervisor *supervisor)
{
	const struct trace_settings *settings = supervisor->trace->settings;
	int board_fd = dup(supervisor->board_fd); /* this one outlives an exec */
	char *arguments[7 + ARRAY_SIZE(inherited)] = {
		alloc_string("stepscope"),
		alloc_string(FABRIC_POLLER_VERB),
		alloc_printf("%d", board_fd),
		alloc_string(settings->fabric_port ? settings->fabric_port : ""),
		alloc_printf("%u", settings->fabric_rate ? settings->fabric_rate : DEFAULT_RATE),
		alloc_printf("%lld", (long long)settings->interval_ns),
	};
	size_t count = 6;

	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		if (secure_getenv(inherited[i]))
			arguments[count++] =
				alloc_printf("%s=%s", inherited[i], secure_getenv(inherited[i]));
	supervisor->why[0] = '\0';
	supervisor->board->phase = POLLER_STARTING;
	supervisor->awaited_ns = monotonic_ns();
	supervisor->socket =
		board_fd < 0 ? -EMFILE : own_child_start(&supervisor->pid, arguments, SOCK_STREAM);
	if (board_fd >= 0)
		close(board_fd);
	while (count)
		free(arguments[--count]);
	if (supervisor->socket < 0) {
		supervisor->pid = 0;
		fail_to_start(supervisor, -supervisor->socket);
	}
}

static void examine_child(struct supervisor *supervisor)
{
	struct board *board = supervisor->board;
	char byte;

	if (!supervisor->pid)
		return;

	bool is_dead = recv(supervisor->socket, &byte, 1, MSG_DONTWAIT) >= 0 || errno != EAGAIN;
	enum poller_phase phase = board->phase;
	int64_t silence_ns = monotonic_ns() - MAX(board->alive_ns, supervisor->awaited_ns);

	if (phase >= POLLER_TOO_EARLY) {
		end_child(supervisor, EXIT_PATIENCE_NS);
		fail(supervisor, board->why, phase == POLLER_TOO_EARLY);
	} else if (is_dead) {
		fail(supervisor,
		     "the process that queries the fabric ended; see whether ibnetdiscover works",
		     false);
	} else if (phase == POLLER_POLLING && board->served == board->ordered) {
		return;
	} else if (phase == POLLER_DISCOVERING && silence_ns < DISCOVERY_PATIENCE_NS) {
		supervisor->is_delayed |= silence_ns > LONG_DISCOVERY_NS;
	} else if (silence_ns > PATIENCE_NS) {
		fail(supervisor,
		     "the local adapter does not answer; see whether ibstat works, and look in "
		     "dmesg",
		     false);
	}
}

void supervisor_start(struct supervisor *supervisor, struct trace *trace)
{
	void *board = MAP_FAILED;
	int fd = memfd_create("stepscope-fabric", MFD_CLOEXEC);

	*supervisor = (struct supervisor){ .trace = trace, .board_fd = fd };
	if (fd >= 0 && !ftruncate(fd, sizeof(struct board)))
		board = mmap(NULL, sizeof(struct board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (board == MAP_FAILED) {
		fail_to_start(supervisor, errno);
		return;
	}
	supervisor->board = board;
	start_child(supervisor);
	while (supervisor->pid && supervisor->board->phase == POLLER_STARTING) {
		sleep_ns(NS_PER_MS);
		examine_child(supervisor);
	}
	examine_child(supervisor);
}

void supervisor_stop(struct supervisor *supervisor)
{
	end_child(supervisor, EXIT_PATIENCE_NS);
	if (supervisor->board)
		munmap(supervisor->board, sizeof(struct board));
	if (supervisor->board_fd >= 0)
		close(supervisor->board_fd);
}

void supervisor_order(struct supervisor *supervisor)
{
	struct board *board = supervisor->board;

	if (board->served == board->ordered && board->phase == POLLER_POLLING)
		supervisor->awaited_ns = monotonic_ns();
	board->ordered++;
	if (supervisor->pid)
		send(supervisor->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool supervisor_is_busy(struct supervisor *supervisor)
{
	examine_child(supervisor);
	/* The end does not wait for one more attempt. */
	if (supervisor->is_noted && supervisor->board->phase == POLLER_STARTING)
		return false;
	return supervisor->pid && supervisor->board->served != supervisor->board->ordered;
}

void supervisor_tend(struct supervisor *supervisor)
{
	int64_t now_ns = monotonic_ns();

	examine_child(supervisor);
	if (supervisor->why[0] && !supervisor->is_noted) {
		trace_note(supervisor->trace, "fabric", "the fabric is not read for now: %s",
			   supervisor->why);
		supervisor->is_noted = true;
	}
	if (supervisor->is_delayed && !supervisor->is_delay_noted) {
		trace_note(supervisor->trace, "fabric",
			   "no port is read while the fabric is discovered, which has taken %lld s "
			   "so far; see how long ibnetdiscover takes",
			   LONG_DISCOVERY_NS / NS_PER_S);
		supervisor->is_delay_noted = true;
	}
	/* Only a child that lasts has put an end to the trouble. */
	if (supervisor->pid && now_ns > supervisor->restart_ns + 2 * LONGEST_PAUSE_NS) {
		supervisor->is_noted = false;
		supervisor->pause_ns = 0;
	}
	if (supervisor->unburied && has_ended(supervisor->unburied, 0))
		supervisor->unburied = 0;
	if (!supervisor->pid && !supervisor->unburied && now_ns >= supervisor->restart_ns &&
	    !supervisor->board->is_last_order)
		start_child(supervisor);
}
