/*
 * A FUSE file system that takes statfs requests and answers none until its gate opens; then they
 * give 1,000 blocks of 4 KiB. It prints how many it was holding. Run it in a mount namespace of its
 * own.
 *
 * usage: slow_fuse FOLDER
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/uio.h>
#include <unistd.h>

#include "workload.h"

static int device;

static void reply(uint64_t unique, int error, void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -error, unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { body, size } };

	REQUIRE(writev(device, parts, 2) > 0 || errno == ENOENT);
}

static void reply_statfs(uint64_t unique)
{
	struct fuse_statfs_out out = { { .blocks = 1000, .bsize = 4096, .frsize = 4096 } };

	reply(unique, 0, &out, sizeof(out));
}

int main(int argc, char **argv)
{
	static uint64_t buffer[FUSE_MIN_READ_BUFFER], held[1024];
	const struct fuse_in_header *request = (void *)buffer;
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION, .minor = 31 };
	bool answering = false;
	size_t count = 0;
	char options[80];

	device = open("/dev/fuse", O_RDWR | O_NONBLOCK);
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
	REQUIRE(argc == 2 && mount("slow", argv[1], "fuse.slow", 0, options) == 0);
	announce("ready");
	for (;;) {
		struct pollfd inputs[] = { { device, POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };

		poll(inputs, LENGTH(inputs), -1);
		if (inputs[1].revents) {
			if (answering || !gate("answer"))
				return 0;
			printf("{\"held\": %zu}\n", count);
			fflush(stdout);
			answering = true;
			while (count)
				reply_statfs(held[--count]);
		}
		if (read(device, buffer, sizeof(buffer)) < 0 || request->opcode == FUSE_INTERRUPT)
			continue;
		if (request->opcode == FUSE_INIT)
			reply(request->unique, 0, &init, sizeof(init));
		else if (request->opcode != FUSE_STATFS)
			reply(request->unique, ENOSYS, NULL, 0);
		else if (answering || count == LENGTH(held))
			reply_statfs(request->unique);
		else
			held[count++] = request->unique;
	}
}
