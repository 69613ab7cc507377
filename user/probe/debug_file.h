/* Gives a stripped file its symbols back, from a debug file that is proved to belong to it. */
#pragma once

#include <elfutils/libdw.h>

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

/* The build ID in hex, to free(), and the path of the file that dwz has split off; or NULL. */
char *debug_file_shared_id(Dwarf *dwarf, const char **link);
/* Returns 0, -ESTALE or -EBADMSG. The descriptor stays the caller's. */
int debug_file_open_shared(int fd, const char *wanted, Elf **shared);

/* Loads the optional liblzma, for a process that is about to lose the right to open files. */
void debug_file_load_decompressor(void);
/* Takes the symbols in .gnu_debugdata, if the file has them and they can be read. */
void debug_file_adopt_embedded(struct elf_file *file);
