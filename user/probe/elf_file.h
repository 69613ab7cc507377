/* Reads the functions that an ELF program or library defines. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_function {
	const char *symbol; /* as in the file */
	uint64_t address, offset, size;
	bool indirect; /* an IFUNC: the code at `address` only chooses an implementation */
};

struct elf_table {
	const Elf64_Sym *symbols;
	size_t count;
	const char *names;
	size_t names_size;
};

struct elf_file {
	Elf *elf;
	const Elf64_Phdr *segments;
	size_t segment_count;
	struct elf_function *functions; /* one that is in both symbol tables is here twice */
	size_t count, capacity;
	struct elf_table *tables;
	size_t table_count, table_capacity;
	bool stripped; /* only its dynamic symbols are known */
	Elf *debug;
	char *debug_image;
};

/*
 * Returns 0, -ENOEXEC or -EBADMSG. Close the file in either case. It is mapped, so a process that
 * reads it gets SIGBUS if it shrinks.
 */
int elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* Returns 0 for a program or library of this machine, else -ENOEXEC or -EBADMSG. */
int elf_file_check(Elf *elf);

/*
 * Adds the symbols of a stripped file's debug file, placed by the stripped file's segments. Returns
 * -ENODATA or -EBADMSG; or 0, and then owns `debug` and the memory that holds it, if any.
 */
int elf_file_adopt(struct elf_file *file, Elf *debug, char *image);

/* Each returns NULL where the file has none. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type); /* the first */
Elf_Scn *elf_section(Elf *elf, const char *name);
const char *elf_file_soname(const struct elf_file *file);
const Elf64_Sym *elf_file_object(const struct elf_file *file, const char *name);

/* Whether `caller` is seen to call or jump to `address`. Calls through pointers are not seen. */
bool elf_file_calls(const struct elf_file *file, const struct elf_function *caller,
		    uint64_t address);
