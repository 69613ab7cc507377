/*
 * Stands in for a driver whose hardware is missing: a character device, made through CUSE, on which
 * every ioctl succeeds after a delay.
 *
 * usage: fake_driver DELAY_US [NAME MAJOR MINOR]...      major 0 lets the kernel choose
 */
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

struct request {
	struct fuse_in_header header;
	char body[2 * FUSE_MIN_READ_BUFFER];
};

static long delay_us;

static void reply(int fd, const struct request *request, void *body, size_t size)
{
	struct fuse_out_header header = { .len = sizeof(header) + size,
					  .unique = request->header.unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };

	REQUIRE(writev(fd, parts, 2) == header.len);
}

static int create_device(const char *name, long major, long minor)
{
	int fd = open("/dev/cuse", O_RDWR);
	struct request request;
	struct {
		struct cuse_init_out init;
		char info[64];
	} answer = { .init = { .major = FUSE_KERNEL_VERSION,
			       .minor = FUSE_KERNEL_MINOR_VERSION,
			       .flags = CUSE_UNRESTRICTED_IOCTL,
			       .max_read = 4096,
			       .max_write = 4096,
			       .dev_major = major,
			       .dev_minor = minor } };
	int length = snprintf(answer.info, sizeof(answer.info), "DEVNAME=%s", name);

	REQUIRE(fd >= 0 && read(fd, &request, sizeof(request)) > 0);
	reply(fd, &request, &answer, sizeof(answer.init) + length + 1);
	return fd;
}

static void *serve(void *descriptor)
{
	int fd = *(int *)descriptor;
	struct request request;

	while (read(fd, &request, sizeof(request)) > 0) {
		struct fuse_open_out opened = { 0 };
		struct fuse_ioctl_out result = { 0 };

		if (request.header.opcode == FUSE_OPEN) {
			reply(fd, &request, &opened, sizeof(opened));
		} else if (request.header.opcode == FUSE_IOCTL) {
			sleep_us(delay_us);
			reply(fd, &request, &result, sizeof(result));
		} else {
			reply(fd, &request, NULL, 0);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static int devices[16];

	REQUIRE(argc % 3 == 2 && argc / 3 <= (int)LENGTH(devices));
	delay_us = number(argv[1]);
	for (int i = 2; i < argc; i += 3) {
		devices[i / 3] = create_device(argv[i], number(argv[i + 1]), number(argv[i + 2]));
		start_thread(serve, &devices[i / 3]);
	}
	gate("ready");
	return 0;
}
