/* A table of a tally's entries, from a list of its columns. */
#pragma once

#include "output/html/page.h"

enum cell_format {
	CELL_TEXT,
	CELL_CODE,
	CELL_COUNT,
	CELL_ID, /* a number without separators */
	CELL_BYTES,
	CELL_TIME,
	CELL_SHARE,
	CELL_BYTE_RATE,
	CELL_WATTS,
	CELL_CELSIUS,
	CELL_HERTZ,
};

/* A column that no entry has a value for is left out. */
struct entry_column {
	const char *heading; /* NULL ends the list */
	enum cell_format format;
	enum column_id column;
	bool has_bar;	  /* a share of 1, or else of the column's greatest */
	bool is_rough;	  /* always an estimate */
	bool is_unscaled; /* as it was seen, even where the entry's sums were scaled up */
	/* Either may stand in for reading `column`. They give NAN, or NULL, where it is unknown. */
	double (*number)(const struct totals *totals, const struct entry *entry,
			 enum column_id column);
	char *(*text)(const struct totals *totals, const struct entry *entry); /* to free() */
};

/* Takes over `entries`, which end with NULL. Without any it writes nothing, nor the heading. */
void html_entries(struct html_page *page, const char *id, const char *heading,
		  const struct entry **entries, const struct entry_column *list);

/* NAN where it is absent or negative. */
double entry_number(const struct entry *entry, enum column_id column);

/* For `text`: its host, where there are several. */
char *entry_host(const struct totals *totals, const struct entry *entry);

void html_cell_as(struct html_page *page, enum cell_format format, double value);

/* One of a row of key figures; nothing where it is unknown. */
void html_key_figure_as(struct html_page *page, const char *label, enum cell_format format,
			double value, const char *remark);
