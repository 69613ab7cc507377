/* What all workloads share: gates, clocks and plain memory. */
#include "workload.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Left to itself, stdio would call malloc and ioctl at the first printf. */
__attribute__((constructor)) static void buffer_output(void)
{
	static char buffer[BUFSIZ];

	REQUIRE(setvbuf(stdout, buffer, _IOLBF, sizeof(buffer)) == 0);
}

void give_up(const char *file, int line, const char *condition)
{
	(void)fprintf(stderr, "%s:%d: not true: %s (%s)\n", file, line, condition, strerror(errno));
	_exit(99);
}

void announce(const char *name)
{
	char line[64];
	int length = snprintf(line, sizeof(line), "waiting: %s\n", name);

	REQUIRE(write(STDERR_FILENO, line, length) == length);
}

bool gate(const char *name)
{
	char byte = 0;

	announce(name);
	while (byte != '\n')
		if (read(STDIN_FILENO, &byte, 1) != 1)
			return false;
	return true;
}

bool gate_is_open(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };

	return poll(&input, 1, 0) > 0;
}

size_t page_size(void)
{
	return (size_t)getpagesize();
}

size_t huge_page_size(void)
{
	return page_size() / sizeof(uint64_t) * page_size();
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	REQUIRE(clock_gettime(clock, &now) == 0);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void sleep_us(long microseconds)
{
	struct timespec time = { microseconds / 1000000, microseconds % 1000000 * 1000 };

	if (microseconds)
		REQUIRE(nanosleep(&time, NULL) == 0);
}

long number(const char *text)
{
	char *end;
	long value = strtol(text, &end, 0);

	REQUIRE(end != text && !*end);
	return value;
}

char *fresh_address(void)
{
	/* Far from the executable, the heap and the kernel's own choices. */
	static uintptr_t next = 1UL << 36;

	next += 256 * MIB;
	return (char *)next; /* NOLINT(performance-no-int-to-ptr) */
}

char *map_small(char *address, size_t bytes, int flags, int fd)
{
	if (address && !(flags & MAP_FIXED))
		flags |= MAP_FIXED_NOREPLACE;

	char *start = mmap(address, bytes, PROT_READ | PROT_WRITE, flags, fd, 0);

	REQUIRE(start != MAP_FAILED);
	/* EINVAL: the kernel has no transparent huge pages. */
	REQUIRE(madvise(start, bytes, MADV_NOHUGEPAGE) == 0 || errno == EINVAL);
	return start;
}

char *map_private(size_t bytes)
{
	return map_small(fresh_address(), bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void write_pages(char *start, size_t bytes)
{
	for (size_t offset = 0, page = page_size(); offset < bytes; offset += page)
		((volatile char *)start)[offset] = 1;
}

void read_pages(const char *start, size_t bytes)
{
	for (size_t offset = 0, page = page_size(); offset < bytes; offset += page)
		(void)((const volatile char *)start)[offset];
}

void write_scattered(char *start, size_t bytes)
{
	size_t page = page_size();

	REQUIRE((bytes & (bytes - 1)) == 0);
	/* An odd stride visits every residue of a power of two. */
	for (size_t offset = 0; offset < bytes; offset += page)
		((volatile char *)start)[offset * 389 & (bytes - 1)] = 1;
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

void join_thread(pthread_t thread)
{
	REQUIRE(pthread_join(thread, NULL) == 0);
}

pid_t fork_child(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	return child;
}

void reap_child(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}
