/*
 * A process that does what its arguments say, one verb after another, and prints the calls it made.
 *
 *   gate NAME       wait at a gate, announced as "NAME PID"
 *   call N          call scripted_tick N times
 *   spin            call it, and fork children that do, until the gate "spinning" opens
 *   brood N         fork N children in turn, which each call it
 *   open FILE       dlopen; `close` undoes it
 *   copy FROM TO    overwrite a file in place
 *   use SYMBOL N    call that function of the library opened last N times
 *   allocate N      call malloc N times
 *   fork            go on in a child, and end as it does
 *   reuse PID       the same, in a child with that PID; it writes a sysctl, so for guests only
 *   orphan          go on in a child, and end at once
 *   exec PROGRAM    go on in that program, which gets the remaining arguments
 *   thread          go on in a new thread, while this one waits
 *   leave           go on in a new thread, once this one has ended
 *   drop            give up root
 *   confine         have seccomp kill the process for any system call but the four it needs
 *   exit STATUS
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define NOBODY 65534
#define CHILD_CALLS 50

static char **script;
static void *library;
static pid_t predecessor;

static void *run(void *unused);
unsigned long scripted_tick(unsigned long value);

static unsigned long stir(unsigned long value)
{
	return (value ^ value >> 7) * 0x9e3779b97f4a7c15UL + 1;
}

PROBED static unsigned long stir_apart(unsigned long value)
{
	return stir(value);
}

/* It keeps a value across a call, which gives it a prologue for the probe to move into. */
PROBED unsigned long scripted_tick(unsigned long value)
{
	return stir_apart(value) + value;
}

static const char *argument(void)
{
	REQUIRE(*script);
	return *script++;
}

static void call_and_print(const char *name, unsigned long (*function)(unsigned long), long calls)
{
	unsigned long checksum = 1;

	for (long i = 0; i < calls; i++)
		checksum = function(checksum);
	printf("{\"pid\":%d,\"name\":\"%s\",\"calls\":%ld,\"checksum\":\"%lx\"}\n", getpid(), name,
	       calls, checksum);
}

static void call_and_verify(void)
{
	for (unsigned long i = 0; i < CHILD_CALLS; i++)
		REQUIRE(scripted_tick(i) == stir(i) + i);
}

static void verify_in_child(void)
{
	pid_t child = fork_child();

	if (!child) {
		call_and_verify();
		_exit(0);
	}
	reap_child(child);
}

static void pass_gate(const char *name)
{
	char line[48];

	snprintf(line, sizeof(line), "%s %d", name, getpid());
	gate(line);
}

static void verb_gate(void)
{
	pass_gate(argument());
}

static void verb_call(void)
{
	call_and_print("scripted_tick", scripted_tick, number(argument()));
}

static void verb_spin(void)
{
	announce("spinning");
	for (long round = 1; !gate_is_open(); round++) {
		call_and_verify();
		if (round % 32 == 0)
			verify_in_child();
		/* Leaves the processor to the tracer. */
		sleep_us(2000);
	}
	pass_gate("spun");
}

static void verb_brood(void)
{
	for (long left = number(argument()); left; left--)
		verify_in_child();
}

static void verb_open(void)
{
	library = dlopen(argument(), RTLD_NOW);
	REQUIRE(library);
}

static void verb_close(void)
{
	REQUIRE(library && dlclose(library) == 0);
}

static void verb_copy(void)
{
	int from = open(argument(), O_RDONLY);
	int to = open(argument(), O_WRONLY | O_TRUNC);

	REQUIRE(from >= 0 && to >= 0 && sendfile(to, from, NULL, 16 * MIB) > 0);
	REQUIRE(close(from) == 0 && close(to) == 0);
}

static void verb_use(void)
{
	const char *name = argument();
	unsigned long (*function)(unsigned long) = dlsym(library, name);

	REQUIRE(function);
	call_and_print(name, function, number(argument()));
}

static unsigned long allocate(unsigned long value)
{
	void *volatile block = malloc(value % 256 + 1);

	free(block);
	return value + 1;
}

static void verb_allocate(void)
{
	call_and_print("malloc", allocate, number(argument()));
}

static void end_as(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child);
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static void verb_fork(void)
{
	pid_t child = fork_child();

	if (child)
		end_as(child);
}

static void verb_reuse(void)
{
	pid_t wanted = (pid_t)number(argument());

	/* Another process can take the PID between the write and the fork. */
	for (;;) {
		int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);

		REQUIRE(fd >= 0 && dprintf(fd, "%d", wanted - 1) > 0 && close(fd) == 0);

		pid_t child = fork_child();

		if (!child && getpid() == wanted)
			return;
		if (!child)
			_exit(0);
		if (child == wanted)
			end_as(child);
		reap_child(child);
	}
}

static void verb_orphan(void)
{
	if (fork_child())
		exit(0);
}

static void verb_exec(void)
{
	REQUIRE(*script && execv(*script, script) == 0);
}

static void verb_thread(void)
{
	join_thread(start_thread(run, NULL));
}

/* pthread_join returns before the kernel has taken the address space from the thread. */
static bool has_address_space(pid_t thread)
{
	char path[64], pages = '0';

	snprintf(path, sizeof(path), "/proc/%d/task/%d/statm", getpid(), thread);

	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return false;

	bool has = read(fd, &pages, 1) == 1 && pages != '0';

	close(fd);
	return has;
}

static void *succeed(void *unused)
{
	while (has_address_space(predecessor))
		sched_yield();
	return run(unused);
}

static void verb_leave(void)
{
	predecessor = gettid();
	start_thread(succeed, NULL);
	/* pthread_exit would load libgcc, and with it add a file to the scenario. */
	syscall(SYS_exit, 0);
}

static void verb_drop(void)
{
	REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

#define ALLOW(call)                                      \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void verb_confine(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_read),
		ALLOW(SYS_write),
		ALLOW(SYS_getpid),
		ALLOW(SYS_exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { LENGTH(filter), filter };

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void verb_exit(void)
{
	exit((int)number(argument()));
}

static const struct {
	const char *name;
	void (*act)(void);
} verbs[] = {
	{ "gate", verb_gate },	     { "call", verb_call },	    { "spin", verb_spin },
	{ "brood", verb_brood },     { "open", verb_open },	    { "close", verb_close },
	{ "use", verb_use },	     { "allocate", verb_allocate }, { "fork", verb_fork },
	{ "reuse", verb_reuse },     { "orphan", verb_orphan },	    { "exec", verb_exec },
	{ "thread", verb_thread },   { "leave", verb_leave },	    { "drop", verb_drop },
	{ "confine", verb_confine }, { "exit", verb_exit },	    { "copy", verb_copy },
};

static void *run(void *unused)
{
	(void)unused;
	while (*script) {
		const char *name = argument();
		size_t i = 0;

		while (strcmp(verbs[i].name, name) != 0)
			REQUIRE(++i < LENGTH(verbs));
		verbs[i].act();
	}
	exit(0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	script = argv + 1;
	run(NULL);
}
