/*
 * Prints how many bytes of a process's code differ from the files that it mapped: one for each
 * breakpoint.
 *
 * usage: patched PID
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

static long differences(int memory, off_t start, off_t end, int file, off_t offset)
{
	static char mapped[64 * KIB], stored[sizeof(mapped)];
	long count = 0;

	while (start < end) {
		size_t wanted = (size_t)(end - start);
		ssize_t bytes = pread(file, stored,
				      wanted < sizeof(stored) ? wanted : sizeof(stored), offset);

		REQUIRE(bytes >= 0);
		if (!bytes)
			break;
		REQUIRE(pread(memory, mapped, bytes, start) == bytes);
		if (memcmp(mapped, stored, bytes) != 0)
			for (ssize_t i = 0; i < bytes; i++)
				count += mapped[i] != stored[i];
		start += bytes;
		offset += bytes;
	}
	return count;
}

int main(int argc, char **argv)
{
	char path[64], line[8192];
	long count = 0, files = 0;

	REQUIRE(argc == 2 && chdir("/proc") == 0 && chdir(argv[1]) == 0);

	FILE *maps = fopen("maps", "r");
	int memory = open("mem", O_RDONLY);

	REQUIRE(maps && memory >= 0);
	while (fgets(line, sizeof(line), maps)) {
		unsigned long start, end, offset, inode;
		char rights[5];

		REQUIRE(sscanf(line, "%lx-%lx %4s %lx %*s %lu", &start, &end, rights, &offset,
			       &inode) == 5);
		if (rights[2] != 'x' || !inode)
			continue;
		snprintf(path, sizeof(path), "map_files/%lx-%lx", start, end);

		int file = open(path, O_RDONLY);

		REQUIRE(file >= 0);
		count += differences(memory, (off_t)start, (off_t)end, file, (off_t)offset);
		files++;
		close(file);
	}
	REQUIRE(files > 0 && fclose(maps) == 0);
	printf("%ld\n", count);
	return 0;
}
