/* Unpacks gzip and zstd. */
#include "model/unpacker.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "model/alloc.h"

#define MAGIC_SIZE 4
#define GZIP_ONLY (16 + MAX_WBITS)

enum packing {
	PACKING_UNKNOWN, /* at the start, and after each archive */
	PACKING_NONE,
	PACKING_GZIP,
	PACKING_ZSTD,
};

struct unpacker {
	struct byte_source packed;
	enum packing packing;
	bool has_ended, was_cut;
	const char *fault;
	uint64_t packed_bytes, unpacked_bytes;
	z_stream gzip;
	ZSTD_DStream *zstd;
	size_t start, end; /* the bytes not yet unpacked */
	unsigned char buffer[65536];
};

struct unpacker *unpacker_new(struct byte_source packed)
{
	struct unpacker *unpacker = alloc_zeroed(1, sizeof(*unpacker));

	unpacker->packed = packed;
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	inflateEnd(&unpacker->gzip);
	ZSTD_freeDStream(unpacker->zstd);
	free(unpacker);
}

/* Until so many bytes are at hand, or there are no more. */
static int gather(struct unpacker *unpacker, size_t wanted)
{
	while (unpacker->end - unpacker->start < wanted && !unpacker->has_ended) {
		unpacker->end -= unpacker->start;
		memmove(unpacker->buffer, unpacker->buffer + unpacker->start, unpacker->end);
		unpacker->start = 0;

		ssize_t count = unpacker->packed.read(unpacker->packed.context,
						      unpacker->buffer + unpacker->end,
						      sizeof(unpacker->buffer) - unpacker->end);

		if (count < 0)
			return (int)count;
		unpacker->end += (size_t)count;
		unpacker->packed_bytes += (size_t)count;
		unpacker->has_ended = !count;
	}
	return 0;
}

static enum packing packing_of(const unsigned char *bytes, size_t count)
{
	if (count >= 2 && !memcmp(bytes, "\x1f\x8b", 2))
		return PACKING_GZIP;
	if (count < MAGIC_SIZE)
		return PACKING_NONE;

	/* pzstd starts with a frame that is to be skipped. */
	bool is_skippable = bytes[0] >> 4 == 5 && !memcmp(bytes + 1, "\x2a\x4d\x18", 3);

	return is_skippable || !memcmp(bytes, "\x28\xb5\x2f\xfd", 4) ? PACKING_ZSTD : PACKING_NONE;
}

static int begin(struct unpacker *unpacker)
{
	unpacker->packing =
		packing_of(unpacker->buffer + unpacker->start, unpacker->end - unpacker->start);
	if (unpacker->packing == PACKING_GZIP) {
		inflateEnd(&unpacker->gzip);
		return inflateInit2(&unpacker->gzip, GZIP_ONLY) == Z_OK ? 0 : -ENOMEM;
	}
	if (unpacker->packing == PACKING_ZSTD && !unpacker->zstd &&
	    !(unpacker->zstd = ZSTD_createDStream()))
		return -ENOMEM;
	return 0;
}

static ssize_t take_plain(struct unpacker *unpacker, void *buffer, size_t size)
{
	size_t count = MIN(size, unpacker->end - unpacker->start);

	memcpy(buffer, unpacker->buffer + unpacker->start, count);
	unpacker->start += count;
	return (ssize_t)count;
}

static ssize_t take_gzip(struct unpacker *unpacker, void *buffer, size_t size)
{
	z_stream *stream = &unpacker->gzip;

	stream->next_in = unpacker->buffer + unpacker->start;
	stream->avail_in = unpacker->end - unpacker->start;
	stream->next_out = buffer;
	stream->avail_out = MIN(size, UINT_MAX);

	int result = inflate(stream, Z_NO_FLUSH);

	unpacker->start = unpacker->end - stream->avail_in;
	if (result == Z_STREAM_END) {
		unpacker->packing = PACKING_UNKNOWN;
	} else if (result != Z_OK && result != Z_BUF_ERROR) {
		unpacker->fault = stream->msg ? stream->msg : zError(result);
		return -EBADMSG;
	}
	return stream->next_out - (Bytef *)buffer;
}

static ssize_t take_zstd(struct unpacker *unpacker, void *buffer, size_t size)
{
	ZSTD_inBuffer in = { unpacker->buffer, unpacker->end, unpacker->start };
	ZSTD_outBuffer out = { buffer, size, 0 };
	size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);

	unpacker->start = in.pos;
	if (ZSTD_isError(result)) {
		unpacker->fault = ZSTD_getErrorName(result);
		return -EBADMSG;
	}
	if (!result)
		unpacker->packing = PACKING_UNKNOWN;
	return (ssize_t)out.pos;
}

static ssize_t read_unpacked(void *context, void *buffer, size_t size)
{
	struct unpacker *unpacker = context;

	for (;;) {
		bool is_new = unpacker->packing == PACKING_UNKNOWN;
		int error = gather(unpacker, is_new ? MAGIC_SIZE : 1);

		if (error || (is_new && (error = begin(unpacker))))
			return error;
		if (unpacker->packing == PACKING_NONE)
			return take_plain(unpacker, buffer, size);

		bool is_drained = unpacker->start == unpacker->end;
		ssize_t count = unpacker->packing == PACKING_GZIP
					? take_gzip(unpacker, buffer, size)
					: take_zstd(unpacker, buffer, size);

		unpacker->unpacked_bytes += (size_t)MAX(count, 0);
		if (unpacker_was_inflated(unpacker))
			return -EFBIG;
		if (count)
			return count;
		if (is_drained && unpacker->packing != PACKING_UNKNOWN) {
			unpacker->was_cut = true;
			return 0;
		}
	}
}

struct byte_source unpacker_bytes(struct unpacker *unpacker)
{
	return (struct byte_source){ read_unpacked, unpacker };
}

const char *unpacker_fault(const struct unpacker *unpacker)
{
	return unpacker->fault;
}

bool unpacker_was_inflated(const struct unpacker *unpacker)
{
	return unpacker->unpacked_bytes > UNPACKER_GRACE_BYTES &&
	       unpacker->unpacked_bytes / UNPACKER_RATIO_LIMIT > unpacker->packed_bytes;
}

bool unpacker_was_cut(const struct unpacker *unpacker)
{
	return unpacker->was_cut;
}
