/* Checks separate debug files by build ID or CRC, and unpacks the one in .gnu_debugdata. */
#include "probe/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

#define BUILD_ID_LIMIT 64
#define UNPACKED_LIMIT (256 << 20)

/* lzma_stream_buffer_decode(), and the two of its results that matter. */
static int (*xz_decode)(uint64_t *memory_limit, uint32_t flags, const void *allocator,
			const uint8_t *in, size_t *in_at, size_t in_size, uint8_t *out,
			size_t *out_at, size_t out_size);
enum {
	XZ_OK = 0,
	XZ_NO_ROOM = 10
};

static char *in_hex(const uint8_t *bytes, ssize_t size)
{
	char *text = alloc_zeroed(2 * BUILD_ID_LIMIT + 1, 1);

	for (ssize_t i = 0; size <= BUILD_ID_LIMIT && i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return text;
}

static char *build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return in_hex(bytes, size);
}

char *debug_file_build_id(const struct elf_file *file)
{
	return build_id(file->elf);
}

const char *debug_file_link(const struct elf_file *file)
{
	GElf_Word crc;

	return dwelf_elf_gnu_debuglink(file->elf, &crc);
}

/* The CRC-32 of IEEE 802.3, over the whole file. */
static uint32_t file_crc(Elf *elf)
{
	size_t size = 0;
	const uint8_t *bytes = (const uint8_t *)elf_rawfile(elf, &size);
	uint32_t table[256], crc = ~0U;

	for (uint32_t i = 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}

/* Build IDs decide where both have one: tools such as dwz rewrite a debug file after the link. */
static bool belongs_to(Elf *debug, Elf *stripped)
{
	char *wanted = build_id(stripped), *found = build_id(debug);
	GElf_Word crc;
	bool same = *wanted && *found
			    ? strcmp(wanted, found) == 0
			    : dwelf_elf_gnu_debuglink(stripped, &crc) && crc == file_crc(debug);

	free(wanted);
	free(found);
	return same;
}

int debug_file_adopt(struct elf_file *file, int fd)
{
	Elf *debug = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	size_t sections = 0;
	int error;

	/* libelf sees no sections in a file that is cut short. */
	if (elf_file_check(debug) != 0 || elf_getshdrnum(debug, &sections) != 0 || sections == 0)
		error = -EBADMSG;
	else if (!belongs_to(debug, file->elf))
		error = -ESTALE;
	else
		error = elf_file_adopt(file, debug, NULL);
	if (error)
		elf_end(debug);
	else
		elf_cntl(debug, ELF_C_FDDONE);
	return error;
}

char *debug_file_shared_id(Dwarf *dwarf, const char **link)
{
	const void *bytes;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, link, &bytes);

	return size > 0 ? in_hex(bytes, size) : NULL;
}

int debug_file_open_shared(int fd, const char *wanted, Elf **shared)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	char *found = build_id(elf);
	int error = !*found ? -EBADMSG : strcmp(found, wanted) != 0 ? -ESTALE : 0;

	free(found);
	if (error) {
		elf_end(elf);
		return error;
	}
	elf_cntl(elf, ELF_C_FDDONE);
	*shared = elf;
	return 0;
}

void debug_file_load_decompressor(void)
{
	void *library = dlopen("liblzma.so.5", RTLD_NOW);

	if (library)
		xz_decode = dlsym(library, "lzma_stream_buffer_decode");
}

static char *unpack(const Elf_Data *packed, size_t *size)
{
	int result = XZ_NO_ROOM;

	for (size_t room = 1 << 20; result == XZ_NO_ROOM && room <= UNPACKED_LIMIT; room *= 4) {
		uint8_t *image = alloc_zeroed(room, 1);
		uint64_t memory_limit = UNPACKED_LIMIT;
		size_t read = 0;

		*size = 0;
		result = xz_decode(&memory_limit, 0, NULL, packed->d_buf, &read, packed->d_size,
				   image, size, room);
		if (result == XZ_OK)
			return (char *)image;
		free(image);
	}
	return NULL;
}

void debug_file_adopt_embedded(struct elf_file *file)
{
	const Elf_Data *packed = elf_rawdata(elf_section(file->elf, ".gnu_debugdata"), NULL);
	size_t size;
	char *image = packed && xz_decode ? unpack(packed, &size) : NULL;
	Elf *debug;

	if (!image)
		return;
	debug = elf_memory(image, size);
	if (elf_file_check(debug) != 0 || elf_file_adopt(file, debug, image) != 0) {
		elf_end(debug);
		free(image);
	}
}
