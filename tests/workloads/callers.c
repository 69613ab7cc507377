/*
 * Maps memory through call stacks that only their outer frames tell apart. Each case prints the
 * bytes that it mapped, and the line of its outermost call.
 *
 * usage: callers twins|many|child|reload [LIBRARY...]
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PAGE 4096UL
#define ROUNDS 400
#define BITS 9

static volatile int sink;

static void say(const char *name, size_t bytes, int line)
{
	printf("{\"case\":\"%s\",\"bytes\":%zu,\"line\":%d}\n", name, bytes, line);
}

__attribute__((noinline)) static void map(size_t bytes)
{
	char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		exit(1);
	*memory = 1;
}

__attribute__((noinline)) static void wrapper(size_t bytes)
{
	map(bytes);
	sink++;
}

/* Both calls have the same stack pointer, and the same return addresses but for the outermost. */
static void twins(void)
{
	int first = 0, second = 0;

	for (int round = 0; round < ROUNDS; round++) {
		first = (wrapper(3 * PAGE), __LINE__);
		second = (wrapper(5 * PAGE), __LINE__);
		if (!round)
			gate("learnt");
	}
	say("first", 3 * PAGE, first);
	say("second", 5 * PAGE, second);
}

/* The path spells `number`, a frame for each bit, so that its size says which stack is right. */
/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void spell(unsigned int number, int bit, int lines[2])
{
	if (bit == BITS)
		map((number + 1) * PAGE);
	else if (number >> bit & 1)
		lines[1] = (spell(number, bit + 1, lines), __LINE__);
	else
		lines[0] = (spell(number, bit + 1, lines), __LINE__);
}

static void many(void)
{
	int lines[2] = { 0 };

	for (unsigned int number = 0; number < 1U << BITS; number++)
		spell(number, 0, lines);
	say("zero", 0, lines[0]);
	say("one", 0, lines[1]);
}

static void child(void)
{
	pid_t pid = fork();

	if (pid == 0) {
		say("child", 7 * PAGE, (wrapper(7 * PAGE), __LINE__));
		exit(0);
	}
	waitpid(pid, NULL, 0);
}

/* The loader gives each library the addresses of the one before. */
static void reload(char **paths)
{
	for (size_t bytes = 11 * PAGE; *paths; paths++, bytes += 2 * PAGE) {
		void *library = dlopen(*paths, RTLD_NOW);
		void (*call)(void (*)(size_t), size_t) = library ? dlsym(library, "call") : NULL;

		if (!call)
			exit(1);
		call(map, bytes);
		printf("{\"case\":\"%s\",\"bytes\":%zu,\"address\":\"%p\"}\n", *paths, bytes, call);
		gate("loaded");
		dlclose(library);
	}
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	gate("ready");
	if (strcmp(argv[1], "twins") == 0)
		twins();
	else if (strcmp(argv[1], "many") == 0)
		many();
	else if (strcmp(argv[1], "child") == 0)
		child();
	else
		reload(argv + 2);
	gate("done");
	return 0;
}
