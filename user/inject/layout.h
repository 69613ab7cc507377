/* A process's channel, a sealed memfd, as the library and the tracer both see it. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "inject/records.h"

#define LIBRARY_NAME "libstepscope"
#define CHANNEL_NAME "stepscope-channel"
#define CHANNEL_MAGIC 0x70637373U
#define CHANNEL_VERSION 1 /* of this file, of records.h and of the heap's area */

/* From record --inject: 16 hex digits of the tracer's token, and then the wanted topics in hex. */
#define TRACER_VARIABLE "STEPSCOPE_TRACER"
#define TOKEN_DIGITS 16

#define LEASE_NS 3000000000LL

/*
 * Without a channel, the library maps a page that is only writable, as nothing else is. By that the
 * tracer tells a failure from a process that is still loading.
 */
#define FAILURE_SIGN " -w-p 00000000 00:00 0 "

#define CHANNEL_NOTES 32
#define CHANNEL_NOTE_BYTES 508
#define RING_CELLS (1U << 16)
#define RING_CELL_BYTES 128
#define RING_BYTES ((size_t)RING_CELLS * RING_CELL_BYTES)
#define MAX_RECORD_BYTES 4095

/*
 * A record fills whole cells, and exists once the stamp of its first is written. Stamps lie apart
 * from the cells and name their position, so that a reader can pass a record that is never
 * finished.
 */
#define STAMP_TYPE_SHIFT 12
#define STAMP_TOPIC_SHIFT 19
#define STAMP_TAKEN (1ULL << 23)
#define STAMP_POSITION_SHIFT 24

struct channel_counts {
	uint64_t begun;	   /* calls of inject_put() */
	uint64_t dropped;  /* of those, for a full ring */
	uint64_t reported; /* to inject_count_drops() */
};

struct channel_note {
	uint32_t topic_plus_one; /* 0 until the text is there */
	char text[CHANNEL_NOTE_BYTES];
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each writer has its own cache lines */
struct channel_header {
	uint32_t magic, version; /* these two stay in place in every version */
	int32_t pid;
	int64_t created_ns, created_realtime_ns;
	uint64_t first_owner; /* the tracer for which it has recorded from the start, or 0 */

	_Alignas(128) uint32_t wanted;
	uint64_t owner; /* the tracer's token */
	int64_t lease_until_ns;
	int64_t lapsed_ns; /* when the library gave its tracer up, or 0 */

	_Alignas(128) uint64_t tail; /* in cells, as is the head */
	_Alignas(128) uint64_t head;
	struct channel_counts counts[TOPIC_COUNT];

	uint32_t note_count;
	struct channel_note notes[CHANNEL_NOTES];
};

/* Each part begins on a page of any size. */
struct channel_memory {
	union {
		struct channel_header header;
		char header_bytes[1 << 16];
	};
	char heap_area[INJECT_HEAP_AREA_SIZE];
	uint64_t stamps[RING_CELLS];
	char cells[RING_BYTES];
};

static inline uint64_t stamp_of_position(uint64_t position)
{
	return (position + 1) << STAMP_POSITION_SHIFT;
}

static inline uint64_t cells_of(size_t size)
{
	return size ? (size + RING_CELL_BYTES - 1) / RING_CELL_BYTES : 1;
}

/* A settled time is not an event, and the next one stands in for it. */
static inline int record_is_counted(unsigned int type)
{
	return type != RECORD_DEVICE_SETTLED;
}

/* The abstract socket on which a tracer takes channels for as long as it lives. */
static inline socklen_t tracer_address(struct sockaddr_un *address, uint64_t token)
{
	*address = (struct sockaddr_un){ AF_UNIX, "\0stepscope-" };

	size_t at = sizeof("stepscope-");

	for (int shift = 4 * (TOKEN_DIGITS - 1); shift >= 0; shift -= 4)
		address->sun_path[at++] = "0123456789abcdef"[token >> shift & 15];
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + at);
}
