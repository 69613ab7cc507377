/* Finds the large writable variables that a program or library defines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_VARIABLES 4096

struct elf_file;

struct variable {
	/* In a process, it is at: any address in the code - that code's file offset + position. */
	uint64_t position, size;
	char *name; /* demangled */
};

/* In rising order, and without overlaps. Start from zeroes. */
struct variables {
	struct variable *items;
	size_t count, capacity;
};

/* Of several names for the same memory, one is kept. */
void variables_find(struct variables *variables, const struct elf_file *file, uint64_t min_size);
void variables_clear(struct variables *variables);
