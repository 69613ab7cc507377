/* Lets the inspector's child, which can open nothing, ask its parent for debug files. */
#pragma once

#include "probe/debug_file.h"

/* Returns whether the file has adopted a debug file. */
bool debug_fetch(struct elf_file *file);

/* The file in .gnu_debugaltlink, to elf_end(); or NULL. */
Elf *debug_fetch_shared(Dwarf *dwarf);
