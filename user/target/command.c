/*
 * The command of `record -- COMMAND`.
 *
 * Its start-up is followed from one system call to the next, which changes nothing in it: if
 * stepscope is killed at any moment, the kernel lets the command run on.
 */
#include "target/command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/alloc.h"
#include "model/clock.h"
#include "model/message.h"
#include "target/loader.h"

#define STATUS_OWN_FAILURE 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128
#define SYSCALL_STOP (SIGTRAP | 0x80)
#define PATIENCE_NS (50 * NS_PER_MS)

/* Shared with the child, which has been forked long before they are known. */
struct variables {
	size_t size;
	bool are_final;
	char text[1 << 20];
};

struct command {
	struct variables *variables;
	char **argv;
	const struct login *user; /* or NULL */
	pid_t pid;
	int release_fd, error_fd;
	bool held, ended;
	int status;
};

/* What root has opened is a privilege too. */
static bool become(const struct login *user)
{
	return !close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) && login_become(user);
}

/*
 * The end of the pipe releases it, so that it also runs if stepscope has been killed. It reports
 * the errno of its exec, or the negative one of its change of user.
 */
static _Noreturn void run_child(char **argv, const struct login *user, struct variables *variables,
				int release_fd, int error_fd)
{
	char unused;

	while (read(release_fd, &unused, 1) < 0 && errno == EINTR)
		;
	for (size_t at = 0; variables->are_final && at < variables->size;
	     at += strlen(variables->text + at) + 1)
		putenv(variables->text + at);

	bool may_run = !user || become(user);

	if (may_run)
		execvp(argv[0], argv);

	int error = may_run ? errno : -errno;

	_exit(write(error_fd, &error, sizeof(error)) < 0 ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND);
}

struct command *command_fork(char **argv, const int *streams, const struct login *user)
{
	int release[2], errors[2];
	pid_t pid = -1;
	struct variables *variables = mmap(NULL, sizeof(*variables), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (variables == MAP_FAILED || pipe2(release, O_CLOEXEC) < 0 ||
	    pipe2(errors, O_CLOEXEC) < 0 || (pid = fork()) < 0) {
		message("cannot start %s: %s; check the limits on processes and open files",
			argv[0], strerror(errno));
		return NULL;
	}
	if (pid == 0) {
		close(release[1]);
		for (int fd = 0; streams && fd <= STDERR_FILENO; fd++)
			if (streams[fd] >= 0)
				dup2(streams[fd], fd);
		run_child(argv, user, variables, release[0], errors[1]);
	}
	close(release[0]);
	close(errors[1]);
	/* If the caller ignored it, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);

	struct command *command = alloc_zeroed(1, sizeof(*command));

	*command = (struct command){ .variables = variables,
				     .argv = argv,
				     .user = user,
				     .pid = pid,
				     .release_fd = release[1],
				     .error_fd = errors[0] };
	return command;
}

void command_free(struct command *command)
{
	if (!command)
		return;
	if (command->release_fd >= 0) {
		command_cancel(command);
		close(command->release_fd);
	}
	close(command->error_fd);
	munmap(command->variables, sizeof(*command->variables));
	free(command);
}

bool command_set_variable(struct command *command, const char *assignment)
{
	struct variables *variables = command->variables;
	size_t size = strlen(assignment) + 1;

	if (size > sizeof(variables->text) - variables->size) {
		message("the command's %.*s is too long; shorten it", (int)strcspn(assignment, "="),
			assignment);
		return false;
	}
	memcpy(variables->text + variables->size, assignment, size);
	variables->size += size;
	return true;
}

pid_t command_pid(const struct command *command)
{
	return command->pid;
}

static bool note_end(struct command *command, int status)
{
	if (!WIFEXITED(status) && !WIFSIGNALED(status))
		return false;
	command->ended = true;
	command->held = false;
	command->status =
		WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
	return true;
}

bool command_ended(struct command *command, bool wait, int *status)
{
	int raw;

	while (!command->ended) {
		pid_t got = waitpid(command->pid, &raw, wait ? 0 : WNOHANG);

		if (got > 0)
			note_end(command, raw);
		else if (got == 0 || errno != EINTR)
			break;
	}
	*status = command->ended ? command->status : STATUS_OWN_FAILURE;
	return command->ended;
}

/* A program may compute for long before its first system call, and must not stay held for that. */
static int next_stop(struct command *command, bool may_interrupt)
{
	struct timespec patience = { .tv_nsec = PATIENCE_NS };
	sigset_t child;
	int status = 0;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while (may_interrupt && waitpid(command->pid, &status, WNOHANG) == 0) {
		if (sigtimedwait(&child, NULL, &patience) < 0 && errno == EAGAIN) {
			ptrace(PTRACE_INTERRUPT, command->pid, 0, 0);
			may_interrupt = false;
		}
	}
	while (!may_interrupt && waitpid(command->pid, &status, 0) < 0 && errno == EINTR)
		;
	return status;
}

static bool maps_code(const struct __ptrace_syscall_info *call)
{
	return call->entry.nr == SYS_mmap && call->entry.args[2] & PROT_EXEC;
}

static void follow_start_up(struct command *command, void (*on_code)(void *), void *context)
{
	struct loader loader = { 0 };
	bool started = false, in_call = false, mapping = false;

	for (;;) {
		int status = next_stop(command, started && !in_call);
		struct __ptrace_syscall_info call = { 0 };
		int event = status >> 16, signal = 0;

		if (note_end(command, status))
			return;
		ptrace(PTRACE_GET_SYSCALL_INFO, command->pid, sizeof(call), &call);
		if (event == PTRACE_EVENT_EXEC) {
			started = in_call = true;
			on_code(context);
			if (!loader_find(&loader, command->pid, call.instruction_pointer))
				return;
		} else if (event == PTRACE_EVENT_STOP) {
			if (started && !loader_contains(&loader, call.instruction_pointer))
				return;
		} else if (WSTOPSIG(status) != SYSCALL_STOP) {
			signal = WSTOPSIG(status);
		} else if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
			if (!loader_makes_call(&loader, call.instruction_pointer,
					       (long)call.entry.nr))
				return;
			in_call = true;
			mapping = maps_code(&call);
		} else {
			if (mapping)
				on_code(context);
			in_call = mapping = false;
		}
		ptrace(started ? PTRACE_SYSCALL : PTRACE_CONT, command->pid, 0, signal);
	}
}

int command_release(struct command *command, void (*on_code)(void *context), void *context)
{
	int error;

	if (on_code &&
	    ptrace(PTRACE_SEIZE, command->pid, 0, PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD) < 0) {
		message("cannot hold %s while its probes are set (ptrace: %s), so its first calls "
			"may be missed",
			command->argv[0], strerror(errno));
		on_code = NULL;
	}
	command->variables->are_final = true;
	close(command->release_fd);
	command->release_fd = -1;
	if (on_code) {
		command->held = true;
		follow_start_up(command, on_code, context);
	}
	if (read(command->error_fd, &error, sizeof(error)) != sizeof(error))
		return 0;
	if (error < 0) {
		message("cannot become %s: %s; that takes CAP_SETUID and CAP_SETGID, and IDs that "
			"this user namespace has",
			command->user->name, strerror(-error));
		return STATUS_OWN_FAILURE;
	}
	message("cannot run %s: %s; check its name, its permissions and PATH", command->argv[0],
		strerror(error));
	return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

void command_continue(struct command *command)
{
	if (command->held)
		ptrace(PTRACE_DETACH, command->pid, 0, 0);
	command->held = false;
}

void command_cancel(struct command *command)
{
	int status;

	/* One that has begun to run is left to finish. */
	if (!command->ended && (command->held || command->release_fd >= 0))
		kill(command->pid, SIGKILL);
	command_ended(command, true, &status);
}
