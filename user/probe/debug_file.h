/* Gives a stripped file its symbols back, from a debug file that is proved to belong to it. */
#pragma once

#include "probe/elf_file.h"

/* In hex, to free(); "" if the file has none. */
char *debug_file_build_id(const struct elf_file *file);
/* The name in .gnu_debuglink, or NULL. */
const char *debug_file_link(const struct elf_file *file);

/*
 * Returns 0, -ESTALE for the debug file of another build, -EBADMSG, or -ENODATA for one without
 * symbols. The descriptor stays the caller's.
 */
int debug_file_adopt(struct elf_file *file, int fd);

/* Loads the optional liblzma, for a process that is about to lose the right to open files. */
void debug_file_load_decompressor(void);
/* Takes the symbols in .gnu_debugdata, if the file has them and they can be read. */
void debug_file_adopt_embedded(struct elf_file *file);
