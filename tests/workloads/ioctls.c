/*
 * Makes the ioctl calls that its arguments list, and prints their outcome and time.
 *
 * usage: ioctls [DEVICE REQUEST CALLS]...
 *
 * DEVICE is a path, or pipe, socket, file, anon_inode or invalid. The argument points to zeroes.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

static int open_device(const char *device)
{
	int fd, ends[2];

	if (strcmp(device, "invalid") == 0)
		return 999;
	if (strcmp(device, "pipe") == 0)
		fd = pipe(ends) ? -1 : ends[0];
	else if (strcmp(device, "socket") == 0)
		fd = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -1 : ends[0];
	else if (strcmp(device, "anon_inode") == 0)
		fd = eventfd(0, 0);
	else if (strcmp(device, "file") == 0)
		fd = open("/proc/self/exe", O_RDONLY);
	else
		fd = open(device, O_RDWR);
	REQUIRE(fd >= 0);
	return fd;
}

static void call(const char *device, unsigned long request, long calls)
{
	int fd = open_device(device), errors = 0;
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	for (long i = 0; i < calls; i++) {
		uint64_t argument[64] = { 0 };

		errors += ioctl(fd, request, argument) < 0;
	}
	printf("{\"device\":\"%s\",\"cmd\":\"%#lx\",\"calls\":%ld,\"errors\":%d,"
	       "\"elapsed_ns\":%" PRIu64 "}\n",
	       device, request, calls, errors, clock_ns(CLOCK_MONOTONIC) - start);
	/* The next device gets the same descriptor. */
	close(fd);
}

int main(int argc, char **argv)
{
	REQUIRE(argc % 3 == 1);
	gate("ready");
	for (int i = 1; i < argc; i += 3)
		call(argv[i], number(argv[i + 1]), number(argv[i + 2]));
	gate("done");
	return 0;
}
