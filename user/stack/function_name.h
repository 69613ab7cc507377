/* In the inspector's child: names functions as their authors would. Each result is to free(). */
#pragma once

#include <elfutils/libdw.h>

/* Clones and pieces have the name of their origin; OpenMP's get " (OpenMP region)" after it. */
char *function_name_of_symbol(const char *symbol);

/* Of a subprogram or an inlined one. `symbol` is that of its code, or NULL. May return NULL. */
char *function_name_of_entry(Dwarf_Die *entry, const char *symbol);
