/* A code object's first line in four bytes, and then its line table, in either of two formats. */
#include "fuzz.h"
#include "python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int64_t offsets[] = { -1, 0, 2, 30, 500, INT64_MAX };
	struct line_table table;

	if (size < sizeof(table.first_line))
		return 0;
	memcpy(&table.first_line, data, sizeof(table.first_line));
	table.bytes = (uint8_t *)data + sizeof(table.first_line);
	table.size = size - sizeof(table.first_line);
	for (table.minor = 10; table.minor <= 11; table.minor++)
		for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
			REQUIRE(line_table_find(&table, offsets[i]) <= INT32_MAX);
	return 0;
}
