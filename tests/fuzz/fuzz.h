/* What the harnesses share. Each is called by libFuzzer, or by replay.c. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For what must hold whatever the input is. */
#define REQUIRE(condition)                                                                    \
	((condition) ? (void)0                                                                \
		     : (fprintf(stderr, "fuzz: %s:%d: %s\n", __FILE__, __LINE__, #condition), \
			abort()))

/* A copy with a NUL after it, to free(). */
static inline char *fuzz_text(const void *data, size_t size)
{
	return memcpy(alloc_zeroed(size + 1, 1), data, size);
}

/* A file of these bytes, to close(). */
static inline int fuzz_file(const void *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	REQUIRE(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	return fd;
}
