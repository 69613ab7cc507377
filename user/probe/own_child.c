/* Runs stepscope again as a child, with nothing of the parent's state. */
#include "probe/own_child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/alloc.h"

static int spawn(pid_t *pid, char *const arguments[], int socket)
{
	/* Without this one variable, the same program might not find its libraries. */
	const char *libraries = secure_getenv("LD_LIBRARY_PATH");
	char *environment[] = { libraries ? alloc_printf("LD_LIBRARY_PATH=%s", libraries) : NULL,
				NULL };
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

int own_child_start(pid_t *pid, char *const arguments[], int socket_type)
{
	int sockets[2];

	if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, sockets) != 0)
		return -errno;

	int error = spawn(pid, arguments, sockets[1]);

	close(sockets[1]);
	if (error)
		close(sockets[0]);
	return error ? error : sockets[0];
}
