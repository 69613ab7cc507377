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

struct elf_file {
	Elf *elf;
	const Elf64_Phdr *segments;
	size_t segment_count;
	struct elf_function *functions; /* one that is in both symbol tables is here twice */
	size_t count, capacity;
};

/* Returns 0, -ENOEXEC or -EBADMSG. Close the file in either case. */
int elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* Whether `caller` is seen to call or jump to `address`. Calls through pointers are not seen. */
bool elf_file_calls(const struct elf_file *file, const struct elf_function *caller,
		    uint64_t address);
