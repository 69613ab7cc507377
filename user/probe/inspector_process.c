/* Starts the inspector's child, and ends it. */
#include "probe/inspector_process.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/clock.h"
#include "probe/confine.h"
#include "probe/inspector.h"
#include "probe/own_child.h"

/* An idle child says nothing, so a readable socket means that it has died or gone astray. */
static bool is_fit(const struct inspector_process *process)
{
	return process->busy_ns < CONFINE_CPU_SECONDS * NS_PER_S / 2 &&
	       poll(&(struct pollfd){ .fd = process->socket, .events = POLLIN }, 1, 0) == 0;
}

int inspector_process_ensure(struct inspector_process *process)
{
	char *arguments[] = { "stepscope", INSPECTOR_VERB, NULL };
	pid_t pid;

	if (process->pid && is_fit(process))
		return 0;
	inspector_process_end(process);

	int socket = own_child_start(&pid, arguments, SOCK_STREAM);

	if (socket < 0)
		return socket;
	*process = (struct inspector_process){ .pid = pid, .socket = socket };
	return 0;
}

int inspector_process_end(struct inspector_process *process)
{
	int64_t deadline = monotonic_ns() + NS_PER_S;
	int status = -1;

	if (!process->pid)
		return status;
	close(process->socket);
	/*
	 * Only a child not yet reaped is signalled, since its PID cannot be another's. One that
	 * waits for a dead file server cannot die, and is given up.
	 */
	while (waitpid(process->pid, &status, WNOHANG) == 0 && monotonic_ns() < deadline) {
		kill(process->pid, SIGKILL);
		sleep_ns(NS_PER_MS / 5);
	}
	*process = (struct inspector_process){ 0 };
	return status;
}
