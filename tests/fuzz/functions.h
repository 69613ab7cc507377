/* Places probes in the functions of an ELF file, and checks that each lies within the file. */
#pragma once

#include "fuzz.h"
#include "probe/sites.h"

static inline void place_probes(struct site_finder *finder, const struct elf_file *file,
				const struct elf_function *function, size_t file_size)
{
	struct function_sites sites;

	sites_find(finder, function->address, function->size, true, &sites);
	REQUIRE(sites.entry_offset < file_size && sites_refusal_text(sites.refusal));
	for (size_t i = 0; i < sites.exit_count; i++)
		REQUIRE(sites.exits[i].offset < file_size);
	function_sites_clear(&sites);
	sites_allow_return(finder, file, function->offset + 5);
}
