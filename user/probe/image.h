/* Reads an ELF file's bytes by the address at which they are loaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "probe/elf_file.h"

/* Reads little-endian values. A read past the end yields 0 and sets `failed`, which stays set. */
struct cursor {
	const uint8_t *bytes;
	uint64_t address, left;
	bool failed;
};

struct image {
	const struct elf_file *file;
	const uint8_t **contents; /* of each segment, read at its first use */
};

void image_init(struct image *image, const struct elf_file *file);
void image_clear(struct image *image);

/* The loaded segment that holds `address`, or NULL. */
const Elf64_Phdr *image_segment(const struct image *image, uint64_t address);
const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type);
const Elf64_Shdr *image_section(const struct image *image, const char *name);
/* 0 for an address that is not in the file. */
uint64_t image_offset(const struct image *image, uint64_t address);

/* From `address` to the end of its segment. image_code() fails outside executable segments. */
struct cursor image_at(struct image *image, uint64_t address);
struct cursor image_code(struct image *image, uint64_t address);

/* Splits off the next `size` bytes. */
struct cursor cursor_take(struct cursor *cursor, uint64_t size);
uint64_t cursor_unsigned(struct cursor *cursor, unsigned int size);
int64_t cursor_signed(struct cursor *cursor, unsigned int size);
uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);
/* "" on failure. */
const char *cursor_string(struct cursor *cursor);
