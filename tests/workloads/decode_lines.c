/* Prints the line of each code unit, for the tables that python/line_tables.py writes. */
#include <stdio.h>
#include <stdlib.h>

#include "model/alloc.h"
#include "python/lines.h"

int main(void)
{
	struct line_table table;
	long units;

	while (scanf("%u %d %ld %zu:", &table.minor, &table.first_line, &units, &table.size) == 4) {
		table.bytes = alloc_zeroed(table.size + 1, 1);
		table.size = fread(table.bytes, 1, table.size, stdin);
		for (long unit = 0; unit < units; unit++)
			printf("%s%u", unit ? " " : "", line_table_find(&table, 2 * unit));
		putchar('\n');
		free(table.bytes);
	}
	return 0;
}
