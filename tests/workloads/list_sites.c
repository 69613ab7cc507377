/*
 * Prints where probes would go in each function of a file, or in those named.
 *
 * usage: list_sites FILE [SYMBOL...]
 * Each line is "KIND ADDRESS DETAIL SYMBOL". An entry's DETAIL is its stack bytes.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "probe/sites.h"

static const char *const exit_names[] = {
	[EXIT_RETURN] = "return",
	[EXIT_LEAVE] = "leave",
	[EXIT_REENTER] = "reenter",
	[EXIT_RETURN_SITE] = "return_site",
};

static const char *const refusal_names[SITES_REFUSAL_COUNT] = {
	[SITES_PROVED] = "proved",
	[SITES_UNDECODABLE] = "undecodable",
	[SITES_UNKNOWN_JUMP] = "unknown_jump",
	[SITES_LOOP_AT_ENTRY] = "loop_at_entry",
	[SITES_MOVING_STACK] = "moving_stack",
	[SITES_NO_EXIT] = "no_exit",
	[SITES_TOO_LARGE] = "too_large",
	[SITES_OTHER_MACHINE] = "other_machine",
};

static bool is_wanted(const char *symbol, char **names)
{
	for (char **name = names; *name; name++)
		if (strcmp(symbol, *name) == 0)
			return true;
	return !*names;
}

static void print_sites(struct site_finder *finder, const struct elf_function *function)
{
	uint64_t bias = function->address - function->offset;
	struct function_sites sites;
	const char *entry;

	sites_find(finder, function->address, function->size, true, &sites);
	entry = sites.entry_misread			 ? "misread"
		: sites.entry_offset == function->offset ? "entry"
							 : "moved";
	printf("function %" PRIx64 " %s %s\n", function->address, refusal_names[sites.refusal],
	       function->symbol);
	printf("%s %" PRIx64 " %u %s\n", entry, sites.entry_offset + bias, sites.stack_bytes,
	       function->symbol);
	printf("size %" PRIx64 " %" PRIu64 " %s\n", function->address, function->size,
	       function->symbol);
	for (size_t i = 0; i < sites.exit_count; i++)
		printf("%s %" PRIx64 " - %s\n", exit_names[sites.exits[i].kind],
		       sites.exits[i].offset + bias, function->symbol);
	function_sites_clear(&sites);
}

int main(int argc, char **argv)
{
	struct site_finder *finder;
	struct elf_file file;

	if (argc < 2 || elf_file_open(&file, open(argv[1], O_RDONLY)) != 0) {
		fputs("usage: list_sites ELF_FILE [SYMBOL...]\n", stderr);
		return 2;
	}
	finder = site_finder_new(&file, &file);
	for (size_t i = 0; i < file.count; i++)
		if (is_wanted(file.functions[i].symbol, argv + 2))
			print_sites(finder, &file.functions[i]);
	site_finder_free(finder);
	elf_file_close(&file);
	return 0;
}
