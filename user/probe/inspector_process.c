/* Starts the inspector's child with nothing of the parent's state, and ends it. */
#include "probe/inspector_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "probe/confine.h"
#include "probe/inspector.h"

static int spawn(pid_t *pid, int socket)
{
	/* Without this one variable, the same program might not find its libraries. */
	const char *libraries = secure_getenv("LD_LIBRARY_PATH");
	char *environment[] = { libraries ? alloc_printf("LD_LIBRARY_PATH=%s", libraries) : NULL,
				NULL };
	char *arguments[] = { "stepscope", INSPECTOR_VERB, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	posix_spawnattr_init(&attributes);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETPGROUP);
	error = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	free(environment[0]);
	return -error;
}

/* An idle child says nothing, so a readable socket means that it has died or gone astray. */
static bool is_fit(const struct inspector_process *process)
{
	return process->busy_ns < CONFINE_CPU_SECONDS * NS_PER_S / 2 &&
	       poll(&(struct pollfd){ .fd = process->socket, .events = POLLIN }, 1, 0) == 0;
}

int inspector_process_ensure(struct inspector_process *process)
{
	int sockets[2], error;
	pid_t pid;

	if (process->pid && is_fit(process))
		return 0;
	inspector_process_end(process);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
		return -errno;
	error = spawn(&pid, sockets[1]);
	close(sockets[1]);
	if (error)
		close(sockets[0]);
	else
		*process = (struct inspector_process){ .pid = pid, .socket = sockets[0] };
	return error;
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
