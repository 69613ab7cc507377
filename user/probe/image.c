/* Reads an ELF file's bytes by the address at which they are loaded, checking every bound. */
#include "probe/image.h"

#include <stdlib.h>
#include <string.h>

#include "model/alloc.h"

void image_init(struct image *image, const struct elf_file *file)
{
	image->file = file;
	image->contents = alloc_zeroed(file->segment_count + 1, sizeof(*image->contents));
}

void image_clear(struct image *image)
{
	free(image->contents);
}

const Elf64_Phdr *image_segment(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->file->segment_count; i++) {
		const Elf64_Phdr *segment = &image->file->segments[i];

		if (segment->p_type == PT_LOAD && address >= segment->p_vaddr &&
		    address - segment->p_vaddr < segment->p_filesz &&
		    segment->p_filesz <= UINT64_MAX - segment->p_vaddr)
			return segment;
	}
	return NULL;
}

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->file->segment_count; i++)
		if (image->file->segments[i].p_type == type)
			return &image->file->segments[i];
	return NULL;
}

const Elf64_Shdr *image_section(const struct image *image, const char *name)
{
	return elf64_getshdr(elf_section(image->file->elf, name));
}

uint64_t image_offset(const struct image *image, uint64_t address)
{
	const Elf64_Phdr *segment = image_segment(image, address);

	return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

static struct cursor read_segment(struct image *image, uint64_t address, uint32_t flags)
{
	const Elf64_Phdr *segment = image_segment(image, address);
	const uint8_t **contents;
	uint64_t skip;

	if (!segment || (segment->p_flags & flags) != flags)
		return (struct cursor){ .failed = true };
	contents = &image->contents[segment - image->file->segments];
	if (!*contents) {
		const Elf_Data *data =
			elf_getdata_rawchunk(image->file->elf, (int64_t)segment->p_offset,
					     segment->p_filesz, ELF_T_BYTE);

		if (!data)
			return (struct cursor){ .failed = true };
		*contents = data->d_buf;
	}
	skip = address - segment->p_vaddr;
	return (struct cursor){ *contents + skip, address, segment->p_filesz - skip, false };
}

struct cursor image_at(struct image *image, uint64_t address)
{
	return read_segment(image, address, 0);
}

struct cursor image_code(struct image *image, uint64_t address)
{
	return read_segment(image, address, PF_X);
}

struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
	struct cursor part = *cursor;

	if (cursor->failed || size > cursor->left) {
		*cursor = (struct cursor){ .failed = true };
		return *cursor;
	}
	part.left = size;
	cursor->bytes += size;
	cursor->address += size;
	cursor->left -= size;
	return part;
}

uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size)
{
	struct cursor part = cursor_take(cursor, size);
	uint64_t value = 0;

	while (part.left)
		value = value << 8 | part.bytes[--part.left];
	return value;
}

int64_t cursor_signed(struct cursor *cursor, unsigned int size)
{
	unsigned int spare = 64 - 8 * size;

	return (int64_t)(cursor_unsigned(cursor, size) << spare) >> spare;
}

static uint64_t read_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	*cursor = (struct cursor){ .failed = true };
	return 0;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
	return read_leb(cursor, false);
}

int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)read_leb(cursor, true);
}

const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->bytes, cursor->left) : 0;
	struct cursor text = cursor_take(cursor, length + 1);

	return text.failed ? "" : (const char *)text.bytes;
}
