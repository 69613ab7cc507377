/*
 * Puts known numbers of records into the library's channel, and mistreats it.
 *
 * usage: channel_user VERB...
 *
 *   gate NAME      waits at a gate
 *   wanted         waits until a tracer listens
 *   put COUNT      puts so many kernels, from four threads, and prints how many were accepted
 *   fork           plays the other verbs in a child, and waits for it
 *   exec WORD...   becomes that command
 *   expire         lets the lease run out now, and prints whether the tracer is still believed in
 *   renewed        waits until the tracer has renewed the lease
 *   confine HOW    has seccomp "kill" for, "refuse" or "allow" memfd_create and socket
 *   scribble PART  overwrites "all", "ring", "cells" or "lapse" with noise
 *   abandon        begins a record, and never finishes it
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "inject/channel.h"
#include "workload.h"

#define THREADS 4
#define PAUSE_US 2000
#define MAX_PAUSES 50000

static long per_thread, accepted;

/* Names of one to three cells, so that records wrap around the ring's end. */
static void *put_kernels(void *unused)
{
	char name[300] = "";

	memset(name, 'k', sizeof(name) - 1);
	for (long i = 0; i < per_thread; i++) {
		int64_t now = inject_now_ns();
		struct device_work work = { .runtime = DEVICE_OPENCL,
					    .category = DEVICE_KERNEL,
					    .start_ns = now,
					    .end_ns = now + 1000 };

		if (inject_put(TOPIC_DEVICE, RECORD_DEVICE_WORK, &work, sizeof(work),
			       name + i % 3 * 140))
			__atomic_add_fetch(&accepted, 1, __ATOMIC_RELAXED);
	}
	return unused;
}

static void put(long count)
{
	pthread_t threads[THREADS];

	REQUIRE(count % THREADS == 0);
	per_thread = count / THREADS;
	accepted = 0;
	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(put_kernels, NULL);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
	printf("{\"pid\":%d,\"put\":%ld,\"accepted\":%ld}\n", getpid(), count, accepted);
}

static struct channel_memory *channel(void)
{
	REQUIRE(channel_get());
	return channel_get();
}

static void await_tracer(void)
{
	for (int i = 0; !inject_wants(TOPIC_DEVICE); i++) {
		REQUIRE(i < MAX_PAUSES);
		sleep_us(PAUSE_US);
	}
}

static void await_renewal(void)
{
	const volatile int64_t *lease_ns = &channel()->header.lease_until_ns;
	int64_t before_ns = *lease_ns;

	for (int i = 0; *lease_ns == before_ns; i++) {
		REQUIRE(i < MAX_PAUSES);
		sleep_us(PAUSE_US);
	}
}

static void expire(void)
{
	channel()->header.lease_until_ns = 0;
	printf("{\"still_wanted\":%s}\n", inject_still_wants(TOPIC_DEVICE) ? "true" : "false");
}

static void confine(const char *how)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, strcmp(how, "kill") == 0     ? SECCOMP_RET_KILL_PROCESS
					  : strcmp(how, "refuse") == 0 ? SECCOMP_RET_ERRNO | EPERM
								       : SECCOMP_RET_ALLOW),
	};

	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0);
	REQUIRE(prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER,
		      &(struct sock_fprog){ LENGTH(filter), filter }) == 0);
}

static void write_noise(void *start, size_t bytes)
{
	static unsigned short state[3] = { 1, 2, 3 };

	for (size_t i = 0; i < bytes; i++)
		((volatile unsigned char *)start)[i] = (unsigned char)nrand48(state);
}

static void scribble(const char *part)
{
	struct channel_memory *memory = channel();

	if (strcmp(part, "all") == 0) {
		write_noise(memory, sizeof(*memory));
	} else if (strcmp(part, "ring") == 0) {
		write_noise(&memory->header.head, sizeof(memory->header.head));
	} else if (strcmp(part, "cells") == 0) {
		write_noise(memory->cells, sizeof(memory->cells));
	} else {
		REQUIRE(strcmp(part, "lapse") == 0);
		memory->header.lapsed_ns = INT64_MIN / 3;
	}
}

static void abandon(void)
{
	channel()->header.counts[TOPIC_DEVICE].begun++;
	channel()->header.head++;
}

/* Returns whether the verb is one that takes an argument. */
static bool play_with(const char *verb, char **rest)
{
	if (strcmp(verb, "gate") == 0)
		gate(*rest);
	else if (strcmp(verb, "put") == 0)
		put(number(*rest));
	else if (strcmp(verb, "confine") == 0)
		confine(*rest);
	else if (strcmp(verb, "scribble") == 0)
		scribble(*rest);
	else if (strcmp(verb, "exec") == 0)
		REQUIRE(execvp(*rest, rest) == 0);
	else
		return false;
	return true;
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int i = 1; i < argc; i++) {
		if (i + 1 < argc && play_with(argv[i], argv + i + 1)) {
			i++;
		} else if (strcmp(argv[i], "wanted") == 0) {
			await_tracer();
		} else if (strcmp(argv[i], "renewed") == 0) {
			await_renewal();
		} else if (strcmp(argv[i], "expire") == 0) {
			expire();
		} else if (strcmp(argv[i], "abandon") == 0) {
			abandon();
		} else {
			REQUIRE(strcmp(argv[i], "fork") == 0);

			pid_t child = fork_child();

			if (child) {
				reap_child(child);
				break;
			}
		}
	}
	return 0;
}
