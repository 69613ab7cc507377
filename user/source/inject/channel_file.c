/* Finds a process's channel, and maps it only if that is safe. */
#include "source/inject/channel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "model/clock.h"
#include "source/inject/channels.h"
#include "target/procfs.h"
#include "target/threads.h"

#define PATH_BYTES 96
/* Less than this is taken for a correction of the wall clock, and not for a time namespace. */
#define LEAST_OFFSET_NS (50 * NS_PER_MS)

struct sighting {
	bool has_library, has_failed, has_loader, has_libc;
	unsigned long start, end; /* of the channel, or 0 */
};

static bool read_maps(void *context, pid_t tid)
{
	struct sighting *sighting = context;
	char path[PATH_BYTES], *line = NULL, *rest;
	size_t capacity = 0;
	bool has_lines = false;

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	FILE *maps = fopen(path, "re");

	while (maps && getline(&line, &capacity, maps) > 0) {
		const char *name = strrchr(line, '/');

		has_lines = true;
		sighting->has_failed |= !name && strstr(line, FAILURE_SIGN);
		if (!name)
			continue;
		sighting->has_library |= !strncmp(name + 1, LIBRARY_NAME, strlen(LIBRARY_NAME));
		sighting->has_loader |= !strncmp(name, "/ld-linux", strlen("/ld-linux"));
		sighting->has_libc |= !strncmp(name, "/libc.so", strlen("/libc.so"));
		if (!sighting->start && !strcmp(name, "/memfd:" CHANNEL_NAME " (deleted)\n")) {
			sighting->start = strtoul(line, &rest, 16);
			sighting->end = strtoul(rest + 1, NULL, 16);
		}
	}
	if (maps)
		fclose(maps);
	free(line);
	return has_lines;
}

bool process_has_library(pid_t pid)
{
	struct sighting sighting = { 0 };

	threads_try(pid, read_maps, &sighting);
	return sighting.has_library || sighting.start;
}

/* A runtime may load it much later. */
static bool names_library(pid_t tid)
{
	size_t size = 0;
	char *variables = procfs_read(&size, "/proc/%d/environ", tid);
	bool is_named = variables && memmem(variables, size, LIBRARY_NAME, strlen(LIBRARY_NAME));

	free(variables);
	return is_named;
}

enum channel_fault channel_file_find(pid_t pid, int *fd)
{
	struct sighting sighting = { 0 };
	pid_t tid = threads_try(pid, read_maps, &sighting);
	char path[PATH_BYTES];

	if (!tid)
		return CHANNEL_NO_LIBRARY;
	if (!sighting.start && sighting.has_library)
		return sighting.has_failed ? CHANNEL_NOT_MADE : CHANNEL_LOADING;
	if (!sighting.start && !names_library(tid))
		return CHANNEL_NO_LIBRARY;
	/* The loader maps what is preloaded before it maps libc. */
	if (!sighting.start)
		return sighting.has_loader && !sighting.has_libc ? CHANNEL_LOADING
								 : CHANNEL_NOT_READY;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", tid, sighting.start,
		 sighting.end);
	*fd = open(path, O_PATH | O_CLOEXEC);
	if (*fd >= 0)
		return CHANNEL_FINE;
	return errno == ENOENT || errno == ESRCH ? CHANNEL_NOT_READY : CHANNEL_FORBIDDEN;
}

/* Anything else might block us or have effects when it is opened, or raise SIGBUS. */
static bool is_plain_memfd(int fd)
{
	struct statx file;
	struct stat model;
	int own = memfd_create("stepscope-model", MFD_CLOEXEC);
	bool is_plain = own >= 0 && fstat(own, &model) == 0 &&
			statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 &&
			S_ISREG(file.stx_mode) &&
			makedev(file.stx_dev_major, file.stx_dev_minor) == model.st_dev;

	if (own >= 0)
		close(own);
	return is_plain;
}

/* A description of our own, since a lock belongs to one. */
static int reopen(int fd)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static enum channel_fault examine(int fd, pid_t ns_pid, struct channel_header *header)
{
	const ssize_t size = offsetof(struct channel_header, wanted);
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
	    pread(fd, header, size, 0) != size)
		return CHANNEL_NOT_READY;
	if (header->magic != CHANNEL_MAGIC)
		return header->magic ? CHANNEL_NOT_READY : CHANNEL_LOADING;
	if (header->version != CHANNEL_VERSION || file.st_size != sizeof(struct channel_memory))
		return CHANNEL_OTHER_VERSION;
	/* A child has its parent's until it makes its own. */
	return ns_pid && header->pid != ns_pid ? CHANNEL_NOT_READY : CHANNEL_FINE;
}

enum channel_fault channel_file_examine(int fd, pid_t ns_pid, struct channel_header *header)
{
	int own = is_plain_memfd(fd) ? reopen(fd) : -1;

	if (own < 0)
		return CHANNEL_FORBIDDEN;

	enum channel_fault fault = examine(own, ns_pid, header);

	close(own);
	return fault;
}

enum channel_fault channel_file_map(int fd, struct channel_memory **memory)
{
	int own = reopen(fd);

	if (own < 0)
		return CHANNEL_FORBIDDEN;
	if (flock(own, LOCK_EX | LOCK_NB) < 0) {
		close(own);
		return CHANNEL_TAKEN;
	}

	void *address = mmap(NULL, sizeof(**memory), PROT_READ | PROT_WRITE, MAP_SHARED, own, 0);

	close(own);
	if (address == MAP_FAILED)
		return CHANNEL_FORBIDDEN;
	madvise(address, sizeof(**memory), MADV_DONTFORK);
	*memory = address;
	return CHANNEL_FINE;
}

/* The job gets back the pages that the ring has touched. */
void channel_file_unmap(struct channel_memory *memory)
{
	madvise(memory->stamps, sizeof(memory->stamps) + sizeof(memory->cells), MADV_REMOVE);
	munmap(memory, sizeof(*memory));
}

static ino_t namespace_of(pid_t pid, const char *name)
{
	char path[PATH_BYTES];
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%d/ns/%s", pid, name);
	return stat(path, &file) == 0 ? file.st_ino : 0;
}

bool channel_can_be_handed_over(pid_t pid)
{
	ino_t theirs = namespace_of(pid, "net");

	return !theirs || theirs == namespace_of(getpid(), "net");
}

/* The file speaks of the namespace that children get. */
static bool read_offset(pid_t pid, int64_t *offset_ns)
{
	ino_t own = namespace_of(pid, "time");
	char *text = own && own == namespace_of(pid, "time_for_children")
			     ? procfs_read(NULL, "/proc/%d/timens_offsets", pid)
			     : NULL;
	char *at = text ? strstr(text, "monotonic") : NULL;

	if (at) {
		*offset_ns = strtoll(at + strlen("monotonic"), &at, 10) * NS_PER_S;
		*offset_ns += strtoll(at, NULL, 10);
	}
	free(text);
	return at;
}

int64_t channel_clock_offset_ns(pid_t pid, const struct channel_header *header)
{
	int64_t ours, theirs, apart_ns = INT64_MAX, offset = 0;

	if (pid && read_offset(pid, &theirs) && read_offset(getpid(), &ours))
		return ours - theirs;
	for (int i = 0; i < 4; i++) {
		int64_t before_ns = monotonic_ns(), real_ns = clock_ns(CLOCK_REALTIME);
		int64_t after_ns = monotonic_ns();

		if (after_ns - before_ns >= apart_ns)
			continue;
		apart_ns = after_ns - before_ns;
		offset = (int64_t)((uint64_t)(after_ns - real_ns) - (uint64_t)header->created_ns +
				   (uint64_t)header->created_realtime_ns);
	}
	return offset > LEAST_OFFSET_NS || offset < -LEAST_OFFSET_NS ? offset : 0;
}
