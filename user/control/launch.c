/* Starts the `record` of an on-demand trace, and lets that tell when it is tracing. */
#include "control/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/safe_path.h"
#include "model/alloc.h"

/* Its value is a folder to make if it is missing, or empty. */
#define MARK "STEPSCOPE_ON_DEMAND"

/* The child's descriptors. */
enum {
	READY_FD = 3,
	PATH_FOLDER_FD = 4, /* as in LAUNCH_PATH_FOLDER */
	FD_COUNT
};

struct plan {
	const char **arguments, **environment;
	char *output, *uid, *gid;
	char *mark;
	int current_folder, fds[FD_COUNT];
	pid_t parent;
};

/* In -o, a percent sign is doubled. */
static char *as_pattern(const char *path)
{
	char *pattern = alloc_zeroed(strlen(path) + 1, 2), *end = pattern;

	for (; *path; path++) {
		*end++ = *path;
		if (*path == '%')
			*end++ = '%';
	}
	return pattern;
}

/* A service has a /tmp of its own and a read-only /home, so the client's folder is used as it is.
 */
static void plan_output(struct plan *plan, const struct request *request, int folder,
			const char *path)
{
	const char *name = strrchr(path, '/');
	char *reached = NULL;

	plan->mark = alloc_printf(MARK "=%.*s", *request->path ? 0 : (int)(name - path), path);
	if (*request->path && request->mount_namespace != request_namespace("mnt")) {
		plan->fds[PATH_FOLDER_FD] = folder;
		reached = alloc_printf(LAUNCH_PATH_FOLDER "%s", name + 1);
	}
	plan->output = as_pattern(reached ? reached : path);
	free(reached);
}

static void plan_arguments(struct plan *plan, const struct request *request)
{
	const char **next = alloc_zeroed(request->argument_count + 5, sizeof(*next));

	plan->arguments = next;
	*next++ = "stepscope";
	*next++ = "record";
	for (size_t i = 0; i < request->argument_count; i++)
		*next++ = request->arguments[i];
	*next++ = "-o";
	*next = plan->output;
}

/* The recording goes to the client's user, and never to the one who started the daemon. */
static void plan_environment(struct plan *plan, const struct request *request)
{
	size_t count = 0;

	while (environ[count])
		count++;

	const char **next = alloc_zeroed(count + 4, sizeof(*next));

	plan->environment = next;
	for (size_t i = 0; i < count; i++)
		if (strncmp(environ[i], "SUDO_", strlen("SUDO_")) != 0)
			*next++ = environ[i];
	*next++ = plan->mark;
	if (*request->sudo_uid && *request->sudo_gid) {
		*next++ = plan->uid = alloc_printf("SUDO_UID=%s", request->sudo_uid);
		*next = plan->gid = alloc_printf("SUDO_GID=%s", request->sudo_gid);
	}
}

static void __attribute__((noreturn)) give_up(const char *line)
{
	(void)!write(STDERR_FILENO, line, strlen(line));
	_exit(EXIT_FAILURE);
}

/* The daemon may have threads, so this makes only system calls. */
static void __attribute__((noreturn)) become_record(struct plan *plan)
{
	sigset_t held;

	/* Held until record reads it, so that even the earliest stop leaves a whole recording. */
	sigemptyset(&held);
	sigaddset(&held, SIGTERM);
	sigprocmask(SIG_BLOCK, &held, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != plan->parent)
		_exit(EXIT_FAILURE);
	setsid();

	int entered = fchdir(plan->current_folder);

	plan->fds[STDIN_FILENO] = plan->fds[STDOUT_FILENO] = open("/dev/null", O_RDWR);
	for (int i = 0; i < FD_COUNT; i++)
		plan->fds[i] = fcntl(plan->fds[i], F_DUPFD, FD_COUNT);
	for (int i = 0; i < FD_COUNT; i++)
		if (dup2(plan->fds[i], i) < 0)
			close(i);
	close_range(FD_COUNT, ~0U, 0);
	if (entered < 0)
		give_up("stepscope: the daemon cannot enter this folder; run ctl in another\n");
	/* This is the running program, also after an upgrade has replaced its file. */
	execve("/proc/self/exe", (char **)plan->arguments, (char **)plan->environment);
	give_up("stepscope: the daemon cannot run itself again; restart it\n");
}

static int fork_record(struct launched *launched, struct plan *plan)
{
	launched->pid = fork();
	if (launched->pid == 0)
		become_record(plan);
	if (launched->pid < 0)
		return -errno;
	launched->pidfd = (int)syscall(SYS_pidfd_open, launched->pid, 0);
	if (launched->pidfd >= 0)
		return 0;

	int error = errno;

	kill(launched->pid, SIGKILL);
	waitpid(launched->pid, NULL, 0);
	return -error;
}

/* Only the daemon's end is without waiting. */
static int open_pipe(int *ours, int *theirs)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	*ours = ends[0];
	*theirs = ends[1];
	return fcntl(*ours, F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
}

int launch_record(struct launched *launched, const struct request *request,
		  const int folders[FOLDER_COUNT], const char *path)
{
	struct plan plan = { .current_folder = folders[FOLDER_CURRENT],
			     .fds = { -1, -1, -1, -1, -1 },
			     .parent = getpid() };

	*launched = (struct launched){ .pidfd = -1, .log = -1, .ready = -1 };
	plan_output(&plan, request, folders[FOLDER_OF_PATH], path);
	plan_arguments(&plan, request);
	plan_environment(&plan, request);

	int error = open_pipe(&launched->log, &plan.fds[STDERR_FILENO]);

	if (!error)
		error = open_pipe(&launched->ready, &plan.fds[READY_FD]);
	if (!error)
		error = fork_record(launched, &plan);
	if (error) {
		close(launched->log);
		close(launched->ready);
	}
	close(plan.fds[STDERR_FILENO]);
	close(plan.fds[READY_FD]);
	free(plan.arguments);
	free(plan.environment);
	free(plan.output);
	free(plan.uid);
	free(plan.gid);
	free(plan.mark);
	return error;
}

bool launch_adopt(void)
{
	const char *new_folder = getenv(MARK);

	if (!new_folder)
		return false;
	/* It was run as "exe". */
	prctl(PR_SET_NAME, "stepscope");
	for (int fd = READY_FD; fd < FD_COUNT; fd++)
		fcntl(fd, F_SETFD, FD_CLOEXEC);

	/* Opening the recording says why, if this fails. */
	int folder = *new_folder == '/' ? safe_path_folder(new_folder, 0755) : -1;

	if (folder >= 0)
		close(folder);
	return true;
}

void launch_report_ready(const char *target, int64_t start_at_ns)
{
	struct launch_ready ready = { .start_at_ns = start_at_ns };

	snprintf(ready.target, sizeof(ready.target), "%s", target);
	(void)!write(READY_FD, &ready, sizeof(ready));
	close(READY_FD);
}
