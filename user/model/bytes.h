/* A stream of bytes, wherever they come from. */
#pragma once

#include <sys/types.h>

/* read() returns a count, 0 at the end, or a negative errno. */
struct byte_source {
	ssize_t (*read)(void *context, void *buffer, size_t size);
	void *context;
};
