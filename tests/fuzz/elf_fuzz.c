/* A job's ELF file, as the confined child reads it: symbols, variables, unwind tables and code. */
#include "functions.h"
#include "probe/symbols.h"
#include "probe/variables.h"

static void inspect(struct symbols *symbols, size_t size)
{
	const struct elf_file *file = symbols_file(symbols);
	struct site_finder *finder = site_finder_new(file, file);
	struct function_list found = { 0 };
	struct variables variables = { 0 };
	struct near_names near = { 0 };

	elf_file_soname(file);
	elf_file_object(file, "table");
	symbols_find(symbols, "main", &found);
	symbols_near(symbols, "mian", &near);
	variables_find(&variables, file, 1);
	for (size_t i = 0; i < file->count; i++) {
		symbols_at(symbols, file->functions[i].offset);
		place_probes(finder, file, &file->functions[i], size);
	}
	variables_clear(&variables);
	near_names_clear(&near);
	function_list_clear(&found);
	site_finder_free(finder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = fuzz_file(data, size);
	struct symbols *symbols = symbols_open(fd);

	if (symbols)
		inspect(symbols, size);
	symbols_close(symbols);
	close(fd);
	return 0;
}
