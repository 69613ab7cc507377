/* Finds functions by name in an ELF file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct elf_file;
struct symbols;

struct function {
	char *name;	  /* demangled, without parameters */
	uint64_t address; /* of the entry, as linked */
	uint64_t offset;  /* of the entry, in the file */
	uint64_t size;	  /* 0 where the file does not say */
};

struct function_list {
	struct function *items;
	size_t count, capacity;
	size_t indirect; /* matches left out because they are IFUNC resolvers */
};

#define NEAR_NAMES 3

/* The names closest to one that was not found, best first. Start from zeroes. */
struct near_names {
	char *names[NEAR_NAMES];
	unsigned int distances[NEAR_NAMES];
	size_t count;
};

/*
 * The descriptor stays the caller's, and must outlive the result. Returns NULL with errno set:
 * ENOEXEC for a file that is not a program or library of this machine, EBADMSG for a corrupt one.
 */
struct symbols *symbols_open(int fd);
void symbols_close(struct symbols *symbols);

/* Add a debug file to it before the first look-up. */
struct elf_file *symbols_file(struct symbols *symbols);

/* Appends each function that `name` means, once per address. */
void symbols_find(struct symbols *symbols, const char *name, struct function_list *found);

/* The same for many names, each with its own list, in one pass over the symbols. */
void symbols_find_each(struct symbols *symbols, const char *const *names, size_t count,
		       struct function_list *found);

/* The symbol of the function that starts at or contains a file offset, or NULL. */
const char *symbols_at(struct symbols *symbols, uint64_t offset);

/* Improves `near` with this file's names; call it for one file after another. */
void symbols_near(struct symbols *symbols, const char *name, struct near_names *near);

void function_list_clear(struct function_list *list);
void near_names_offer(struct near_names *near, const char *name, unsigned int distance);
void near_names_clear(struct near_names *near);
