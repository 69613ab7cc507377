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

struct command {
	char **argv;
	pid_t pid;
	int release_fd, error_fd;
	bool held, ended;
	int status;
};

/* The end of the pipe releases it, so that it also runs if stepscope has been killed. */
static _Noreturn void run_child(char **argv, int release_fd, int error_fd)
{
	char unused;

	while (read(release_fd, &unused, 1) < 0 && errno == EINTR)
		;
	execvp(argv[0], argv);

	int error = errno;

	_exit(write(error_fd, &error, sizeof(error)) < 0 ? STATUS_CANNOT_RUN : STATUS_NOT_FOUND);
}

struct command *command_fork(char **argv, const int *streams)
{
	int release[2], errors[2];
	pid_t pid = -1;

	if (pipe2(release, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 || (pid = fork()) < 0) {
		message("cannot start %s: %s; check the limits on processes and open files",
			argv[0], strerror(errno));
		return NULL;
	}
	if (pid == 0) {
		close(release[1]);
		for (int fd = 0; streams && fd <= STDERR_FILENO; fd++)
			if (streams[fd] >= 0)
				dup2(streams[fd], fd);
		run_child(argv, release[0], errors[1]);
	}
	close(release[0]);
	close(errors[1]);
	/* If the caller ignored it, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);

	struct command *command = alloc_zeroed(1, sizeof(*command));

	*command = (struct command){
		.argv = argv, .pid = pid, .release_fd = release[1], .error_fd = errors[0]
	};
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
	free(command);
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
	close(command->release_fd);
	command->release_fd = -1;
	if (on_code) {
		command->held = true;
		follow_start_up(command, on_code, context);
	}
	if (read(command->error_fd, &error, sizeof(error)) != sizeof(error))
		return 0;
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
