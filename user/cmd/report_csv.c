/* report -f csv: a file for each kind that has rows. */
#include <stdlib.h>
#include <string.h>

#include "cmd/deliver_folder.h"
#include "cmd/report_formats.h"
#include "cmd/verbs.h"
#include "model/alloc.h"
#include "model/message.h"
#include "output/csv_rows.h"

struct tables {
	struct folder *folder;
	struct replay replay;
	struct csv files[KIND_COUNT];
};

static void put(void *context, const struct row *row)
{
	struct tables *tables = context;
	struct csv *csv = &tables->files[row->kind];
	struct row scoped;

	if (!csv->out) {
		char *name = alloc_printf("%s.csv", kinds[row->kind].name);

		csv->out = deliver_folder_add(tables->folder, name);
		csv->quotes_all_text = true;
		csv_rows_heading(csv, row->kind);
		free(name);
	}
	replay_scope(&tables->replay, row, &scoped);
	csv_rows_put(csv, &tables->replay, &scoped);
}

int report_csv(const struct report_request *request)
{
	if (!strcmp(request->output, "-")) {
		message("-f csv writes a file for each kind of row; name a folder with -o");
		return EXIT_USAGE;
	}

	struct tables tables = { .folder = deliver_folder_begin(request->output),
				 .replay = { .totals = request->totals } };

	if (!tables.folder)
		return EXIT_FAILURE;

	int error = request->rows.replay(request->rows.context, &(struct row_sink){ put, &tables });

	replay_clear(&tables.replay);
	return deliver_folder_end(tables.folder, !error);
}
